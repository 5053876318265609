from collections import Counter

import pytest
from parlai.core.params import ParlaiParser
from parlai.core.teachers import create_task_agent_from_taskname
from parlai.scripts.display_data import DisplayData
from parlai.scripts.eval_model import EvalModel

from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.data.dialogue import examples_of
from dialdoc_agents.data.doc2dial import SAMPLE
from dialdoc_agents.training import ranks


def teacher(datatype, task="doc2dial", path=SAMPLE):
    opt = ParlaiParser().parse_args(["-t", task, "-dt", datatype, "--doc2dial-path", str(path)])
    return create_task_agent_from_taskname(opt)[0]


@pytest.mark.parametrize("stream", ["", ":stream"])
@pytest.mark.parametrize(("datatype", "split"), [("train", "train"), ("valid", "validation"), ("test", "test")])
def test_a_pass_serves_every_example_once_in_episodes(sample, edited, datatype, split, stream):
    folder, dialogues = edited(), sample.dialogues(split)
    files = sorted(folder.iterdir())
    source = teacher(datatype + stream, path=folder)
    messages = [source.act() for _ in range(source.num_examples())]
    key = "labels" if split == "train" else "eval_labels"
    assert {m["example_id"]: m[key] for m in messages} == {e.id: [e.span.text] for e in examples_of(dialogues)}
    assert sum(m["episode_done"] for m in messages) == source.num_episodes() == len(dialogues)
    assert source.epoch_done() == (split != "train")
    assert sorted(folder.iterdir()) == files


def test_ranks_share_a_pass_without_overlap(sample, monkeypatch):
    seen = Counter()
    monkeypatch.setattr(ranks, "size", lambda: 3)
    for rank in range(3):
        monkeypatch.setattr(ranks, "rank", lambda rank=rank: rank)
        source = teacher("train")
        left = source.num_episodes()
        while left:
            seen[(message := source.act())["example_id"]] += 1
            left -= message["episode_done"]
    assert seen == Counter(example.id for example in examples_of(sample.dialogues("train")))


def test_display_data_shows_the_dialogue_and_not_the_document(capsys):
    DisplayData.main("-t", "doc2dial:sample", "-n", "2")
    shown = capsys.readouterr().out
    assert "user: It is for my daughter." in shown and "If you are under 16" in shown
    assert "Late tools" not in shown


@pytest.mark.parametrize("batchsize", ["1", "3", "16"])
def test_metrics_overall_and_by_domain(batchsize):
    fixed = ["-m", "fixed_response", "--fixed-response", "your first card is FREE"]
    report = EvalModel.main("-t", "doc2dial:sample", "-bs", batchsize, *fixed)
    assert [report[key] for key in ("exs", "em", "library/em", "transit/em")] == [8, 1 / 8, 1 / 4, 0]
    assert report["f1"] > report["em"]


def test_a_missing_split_is_an_error_only_when_it_is_asked_for(edited, train, encoders, tmp_path):
    ((folder := edited()) / "doc2dial_dial_test.json").unlink()
    with pytest.raises(DialdocError, match=r"doc2dial_dial_test.json"):
        teacher("test", path=folder)
    options = ["--doc2dial-path", folder, "--encoder", encoders["bert"], "--reader", "paper", "-tstep", 1]
    valid, test = train(tmp_path / "model", *options, task="doc2dial")
    assert (valid["exs"], test) == (8, {})


def test_pretraining_text_has_no_validation_dialogue_and_holds_some_out(validation):
    train, held_out = (teacher(datatype, "doc2dial:pretrain").plain_examples() for datatype in ("train", "valid"))
    assert train and held_out and not set(train) & set(held_out)
    assert not any(e.query.history[0].text in text for e in validation for text in train + held_out)
