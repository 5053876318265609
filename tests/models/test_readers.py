from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers

from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.data.dialogue import Example, Query, Utterance, examples_of
from dialdoc_agents.data.scores.squad import normalise
from dialdoc_agents.documents.document import Document
from dialdoc_agents.models.device import Hardware
from dialdoc_agents.models.extractor_settings import ExtractorSettings
from dialdoc_agents.models.folders import load_extractor
from dialdoc_agents.models.paper.reader import PaperReader
from dialdoc_agents.models.readers import READERS
from dialdoc_agents.training.shortlist import fit_shortlist, prepare
from dialdoc_agents.training.trainer import Budget, Trainer

SMALL = {"input_tokens": 96, "history_tokens": 20, "span_words": 20}


def ask(units, text="What does a card cost?"):
    return Query(Document.from_units("d", units), (Utterance("user", text),))


@pytest.fixture(scope="module", params=["focused", "paper"])
def reader(request, models, cpu):
    return READERS[request.param](str(models[request.param]), ExtractorSettings(reader=request.param, **SMALL), cpu)


@pytest.mark.parametrize(
    "units",
    [
        ["Cards are free today."],
        ["A card ", "\u2003 ", "[1] ", "costs \U0001f600 e\u0301\r\n"],
        ["word " * 900, "A card costs $3."],
        [f"Rule {number} is about a card. " for number in range(300)],
    ],
    ids=["four words", "odd characters", "a huge unit", "a long document"],
)
def test_any_document_gives_distinct_ranked_spans(reader, units):
    (ranking,) = reader.rank([ask(units)])
    assert 1 <= len(ranking) <= 20
    assert len({normalise(candidate.span.text) for candidate in ranking}) == len(ranking)
    assert [c.score for c in ranking] == sorted((c.score for c in ranking), reverse=True)
    assert all(c.span.start < c.span.end and -np.inf < c.score <= 0 for c in ranking)


def test_lists_are_merged_before_they_are_cut(models, cpu, validation):
    assert {len(r) for r in load_extractor(models["paper"], cpu).rank([e.query for e in validation])} == {20}


def test_results_depend_on_neither_batch_nor_order(reader, validation):
    queries = [example.query for example in validation]
    assert reader.rank(queries) == reader.rank(queries[::-1])[::-1] == [reader.rank([query])[0] for query in queries]


def test_padding_changes_no_score(reader, validation, monkeypatch):
    queries = [example.query for example in validation]
    alone = reader.rank(queries)
    monkeypatch.setattr(Hardware, "inference_tokens", 32768)
    for batched, single in zip(reader.rank(queries), alone, strict=True):
        assert [c.score for c in batched] == pytest.approx([c.score for c in single], abs=1e-4)


def test_a_long_history_keeps_its_newest_turn(reader):
    query = ask(["A card is free."])
    query = replace(query, history=(Utterance("agent", "old " * 5000), Utterance("user", "free card")))
    turns = reader.extractor.pairs.history(query)
    assert sum(map(len, turns)) == 20
    assert "free card" in reader.tokenizer.decode(turns[0])


def test_labels_reach_only_the_loss(reader, validation):
    reader.settings = replace(reader.settings, history_dropout=0, answerless_windows=0)
    query = ask(["A card is free. ", "Tools cost $2. "])
    one, other = (
        reader.items([Example("d_1", query, query.document.run(unit, unit), reply, act)], np.random.default_rng(0))[0]
        for unit, reply, act in ((0, "Free.", "respond_solution"), (1, "Two?", "query_condition"))
    )
    with torch.no_grad():
        assert torch.equal(reader.outputs([one])[0], reader.outputs([other])[0])
        assert reader([one]) != reader([other])


def test_long_spans_stay_reachable(models, cpu):
    reader = load_extractor(models["focused"], cpu)
    reader.settings = replace(reader.settings, top_n=100)
    (ranking,) = reader.rank([ask([f"card {n}, " for n in range(6)])])
    assert (0, 5) in [candidate.span.units for candidate in ranking]


@pytest.mark.parametrize(("units", "best", "shrinks"), [(60, 0.8, True), (60, 0.3, False), (12, 0.8, False)])
def test_a_hurried_turn_reads_less_only_of_a_long_document_and_when_sure(models, cpu, units, best, shrinks):
    extractor, query = load_extractor(models["focused"], cpu), ask([f"Rule {n} holds. " for n in range(units)], "?")
    scored = extractor.shortlist.score(query)
    chances = np.full(len(scored.scores), (1 - best) / len(scored.scores) / 8)
    chances[5] = best
    scored = replace(scored, scores=np.log(chances).astype(np.float32))
    full, hurried = (set(extractor.focus.window(query, scored, hurry=hurry).units) for hurry in (False, True))
    assert 5 in hurried
    assert hurried < full if shrinks else hurried == full


def test_the_papers_loss(encoders, cpu, validation):
    reader = PaperReader(encoders["roberta"], ExtractorSettings(reader="paper"), cpu)
    (item,) = reader.items(validation[:1], np.random.default_rng(0))
    start, end = item.answer
    assert reader.tokenizer.decode(item.pair.ids[start : end + 1]).strip() == validation[0].span.text.strip()
    with torch.no_grad():
        output, hidden = reader.transformer(torch.tensor(item.pair.ids)[None]), torch.tensor(~item.allowed)
        starts, ends = (x[0].masked_fill(hidden, -torch.inf).log_softmax(0) for x in output.to_tuple())
        assert float(reader([item])) == pytest.approx(float(-starts[start] - ends[end]), abs=1e-4)


def test_electra_gets_the_inputs_it_was_trained_on(tmp_path, cpu):
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained("google-bert/bert-base-uncased")
    except OSError:
        pytest.skip("BERT's vocabulary can't be downloaded")
    config = transformers.ElectraConfig(embedding_size=8, hidden_size=16, num_hidden_layers=1, intermediate_size=16)
    transformers.ElectraForPreTraining(config).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    reader = PaperReader(str(tmp_path), ExtractorSettings(reader="paper"), cpu)
    inputs = tokenizer("user: How much?", "A card is free.", return_tensors="pt", return_token_type_ids=True)
    arrays = reader.extractor.inputs(reader.extractor.windows(ask(["A card is free."], "How much?")))
    ours = reader.graph.encode(torch.tensor(arrays["ids"]), torch.tensor(arrays["segments"]), None)
    torch.testing.assert_close(ours.start_logits, reader.transformer(**inputs).start_logits)


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_reader_learns_spans_and_acts_and_reloads(name, device, encoders, sample, tmp_path):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    hardware, examples = Hardware.detect(cuda=device == "cuda"), examples_of(sample.dialogues("train"))[:6]
    settings = ExtractorSettings(reader=name, act_weight=0.5, history_dropout=0, input_tokens=256)
    torch.manual_seed(0)
    reader = READERS[name](encoders["bert"], settings, hardware, training=True)
    prepare(reader, examples, tmp_path / "model")
    act_before = reader.head.act.weight.clone()
    trainer = Trainer(reader, replace(reader.recipe, learningrate=0.01, lora_rank=0, dropout=0), Budget(70))
    for _ in range(70):
        trainer.step(examples)
    reader.save(tmp_path / "model", {})
    rankings = load_extractor(tmp_path / "model", hardware).rank([example.query for example in examples])
    assert sum(r[0].span == e.span for r, e in zip(rankings, examples, strict=True)) >= 5
    assert (reader.head.act.weight - act_before).abs().max() > 0.01


def test_training_scores_come_from_a_ranker_that_never_saw_the_document(sample):
    examples = examples_of(sample.dialogues("train"))
    shortlist = fit_shortlist(examples)

    def gold_score(example, **options):
        scored = shortlist.score(example.query, **options)
        first, last = example.span.units
        return scored.scores[(scored.runs.first == first) & (scored.runs.last == last)][0]

    assert sum(gold_score(e) for e in examples) > sum(gold_score(e, training_on=e) for e in examples)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"reader": "paper", "input_tokens": 128}, "leaves 64 tokens"),
        ({"history_tokens": 600}, "--history-tokens 600"),
        ({"top_n": 0}, "--top-n must be at least 1"),
        ({"input_tokens": 1024}, "reads at most 512"),
    ],
)
def test_impossible_settings(models, cpu, settings, message):
    with pytest.raises(DialdocError, match=message):
        PaperReader(str(models["paper"]), ExtractorSettings(**settings), cpu)
