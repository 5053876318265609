import json
import subprocess
import sys

import pytest
import sacrebleu

from dialdoc_agents.agents.metrics import CorpusBleuMetric
from dialdoc_agents.data.dialogue import examples_of
from dialdoc_agents.data.doc2dial import Doc2Dial
from dialdoc_agents.data.scores.bleu import statistics
from dialdoc_agents.data.scores.estimates import bleu_estimate, span_estimates
from dialdoc_agents.data.scores.intervals import mean
from dialdoc_agents.data.scores.squad import exact_match, f1


def test_the_metrics_are_squads():
    assert exact_match("The $1,000 fee.", "1000 fee") == f1("The $1,000 fee.", "1000 fee") == 1
    assert f1("pay pay now", "pay later") == pytest.approx(0.4)
    assert (f1("the", "a"), f1("", "fee")) == (1, 0)


def test_summed_counts_give_corpus_bleu(validation):
    replies, references = [e.span.text for e in validation], [e.reply for e in validation]
    expected = sacrebleu.corpus_bleu(replies, [references]).score / 100
    metrics = [CorpusBleuMetric(statistics(*pair)) for pair in zip(replies, references, strict=True)]
    assert sum(metrics, None).value() == pytest.approx(expected)
    assert bleu_estimate(validation, replies).value == pytest.approx(expected)
    assert bleu_estimate(validation, references, replies).value == pytest.approx(1 - expected)


def test_intervals_resample_whole_dialogues():
    values = [0] * 50 + [1] * 50
    clustered, independent = mean(values, [str(n // 25) for n in range(100)]), mean(values, list(map(str, range(100))))
    assert clustered.low < independent.low < 0.5 < independent.high < clustered.high
    assert independent.high - independent.low == pytest.approx(0.196, abs=0.02)


@pytest.mark.parametrize("name", ["caire_ensemble", "caire_single"])
def test_scores_equal_the_independent_scorers(reference, name):
    path = reference / f"peers/{name}.json"
    theirs = json.loads(subprocess.check_output([sys.executable, reference / "score.py", reference / "doc2dial", path]))
    examples = examples_of(Doc2Dial(reference / "doc2dial").dialogues("validation"))
    texts = {entry["id"]: entry["prediction_text"] for entry in json.loads(path.read_text())}
    ours = span_estimates(examples, [texts[example.id] for example in examples])
    assert [round(100 * ours[key].value, 2) for key in ("EM", "F1")] == [theirs["em"], theirs["f1"]]
