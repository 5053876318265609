"""A model is not scored on the exchanges that it was trained on."""

import json

import pytest
from parlai.scripts.eval_model import EvalModel

from dialdoc_agents.cli import main
from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.data.dialogue import examples_of
from dialdoc_agents.data.doc2dial import SAMPLE, Doc2Dial
from dialdoc_agents.data.fingerprints import fingerprint, read_fingerprints
from dialdoc_agents.zoo import catalogue
from dialdoc_agents.zoo.entry import Entry


@pytest.fixture
def leaky(edited):
    """The test split, and a training dialogue under another id, in capitals, with another last reply."""

    def change(content):
        train = json.loads((SAMPLE / "doc2dial_dial_train.json").read_text())["dial_data"]
        domain = next(iter(content["dial_data"]))
        name, (dialogue, *_) = next(iter(train[domain].items()))
        turns = [turn | {"utterance": f" {turn['utterance'].upper()}"} for turn in dialogue["turns"]]
        turns[-1]["utterance"] = "Something new."
        content["dial_data"][domain].setdefault(name, []).append({**dialogue, "dial_id": "copy", "turns": turns})

    folder = edited("dial_test", change)
    examples = examples_of(Doc2Dial(folder).dialogues("test"))
    return folder, len(examples), sum(example.dialogue_id == "copy" for example in examples) - 1


def evaluate(model, folder, *arguments):
    return EvalModel.main(*map(str, ["-t", "doc2dial", "--doc2dial-path", folder, "-mf", model, *arguments]))


@pytest.mark.parametrize("name", ["paper", "ensemble", "assistant"])
def test_scoring_leaves_them_out_and_says_how_many(models, leaky, tmp_path, capsys, name):
    folder, turns, seen = leaky
    report = evaluate(models[name], folder, "-dt", "test")
    assert seen > 0 and (report["exs"], report["left_out"]) == (turns - seen, seen)
    out = tmp_path / "out.json"
    assert (
        main(["predict", "--model", str(models[name]), "--data", str(folder), "--split", "test", "--out", str(out)])
        == 0
    )
    shown = capsys.readouterr().out
    assert f"trained on {seen} of these turns" in shown and f"F1: {100 * report['f1'].value():.1f} " in shown
    assert len(json.loads(out.read_text())) == turns


def test_they_can_be_scored_on_purpose(models, leaky, edited):
    folder, turns, seen = leaky
    report = evaluate(models["paper"], folder, "-dt", "test", "--score-seen")
    assert (report["exs"], report["seen"]) == (turns, seen)
    assert evaluate(models["paper"], folder, "-dt", "train:evalmode")["exs"] == 30
    (folder / "doc2dial_dial_test.json").write_bytes((SAMPLE / "doc2dial_dial_train.json").read_bytes())
    with pytest.raises(DialdocError, match=r"trained on 30 of the 30 test turns.*--score-seen"):
        evaluate(models["paper"], folder, "-dt", "test")


def test_fine_tuning_and_the_zoo_keep_the_fingerprints(models, train, sample, handbook, tmp_path):
    rows = ["document,user,span", f"{handbook},Who do I call?,the IT desk", f"{handbook},Holidays?,27 days"]
    (tmp_path / "mine.csv").write_text("\n".join(rows))
    options = ["--dialogues", tmp_path / "mine.csv", "--init-model", models["paper"], "-tstep", 1]
    train(tmp_path / "m", *options, task="doc2dial:own")
    found = read_fingerprints(tmp_path / "m")
    assert len(found - set(map(fingerprint, examples_of(sample.dialogues("train"))))) == 1
    assert found > read_fingerprints(models["paper"])
    assert main(["zoo", "pack", str(tmp_path / "m"), "--out", str(tmp_path / "entry/mine.json")]) == 0
    assert read_fingerprints(catalogue.fetch(str(tmp_path / "entry/mine.json"))) == found


def test_the_shipped_entries_know_their_training_data(reference):
    data = Doc2Dial(reference / "doc2dial")
    train, validation = (set(map(fingerprint, examples_of(data.dialogues(split)))) for split in ("train", "validation"))
    for path in catalogue.bundled().values():
        for part in Entry.read(path).parts.values():
            assert all(name in part.exchanges for name in train)
    assert not train & validation
