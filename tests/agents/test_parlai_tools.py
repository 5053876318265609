"""ParlAI's own agents, tasks and mutators, with ours."""

import json
from pathlib import Path

import pytest
from parlai.agents.dialdoc.responder import ResponderAgent
from parlai.core import build_data
from parlai.core.agents import create_agent_from_model_file
from parlai.core.message import Message
from parlai.scripts.eval_model import EvalModel
from parlai.scripts.train_model import TrainModel
from parlai.tasks.quac.build import make_parlai_format

from dialdoc_agents.agents.extractor import ExtractorAgent
from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.data.doc2dial import SAMPLE
from dialdoc_agents.models.folders import load_extractor
from dialdoc_agents.training.trainer import Trainer

SMALL = ["--embedding-size", 16, "--ffn-size", 16, "--n-layers", 1, "--n-heads", 2, "--truncate", 64]


def evaluate(task, *arguments):
    return EvalModel.main(*map(str, ["-t", task, "--doc2dial-path", SAMPLE, *arguments]))


@pytest.fixture
def logged(tmp_path):
    """Each turn's message and reply, by example id."""

    def run(task, *arguments):
        evaluate(task, *arguments, "--world-logs", tmp_path / "log.jsonl")
        episodes = map(json.loads, (tmp_path / "log.jsonl").read_text().splitlines())
        return {pair[0]["example_id"]: pair for episode in episodes for pair in episode["dialog"]}

    return run


@pytest.fixture
def given(monkeypatch):
    """The examples that reach an extractor or a responder."""
    examples = []
    for agent in (ExtractorAgent, ResponderAgent):
        monkeypatch.setattr(
            agent, "answer", lambda self, es, answer=agent.answer: examples.extend(es) or answer(self, es)
        )
    return examples


@pytest.mark.parametrize("batchsize", [1, 3])
@pytest.mark.parametrize(("task", "name"), [("doc2dial", "paper"), ("doc2dial:response", "responder")])
@pytest.mark.parametrize("options", [[], ["--document-in-text"], ["--hide-labels", "true"]], ids=str)
def test_messages_carry_the_whole_query(models, validation, given, task, name, batchsize, options):
    evaluate(task, "-mf", models[name], "-bs", batchsize, *options)
    assert {e.id: e.query for e in given} == {e.id: e.query for e in validation}


def test_a_mutator_changes_what_the_model_gets(models, validation, given):
    def backwards(text):
        return " ".join(reversed(text.split(" ")))

    evaluate("doc2dial", "-mf", models["paper"], "-bs", 1, "--mutators", "word_reverse", "--document-in-text")
    for ours, plain in zip(given, validation, strict=True):
        assert [(t.role, backwards(t.text)) for t in ours.query.history] == [
            (t.role, t.text) for t in plain.query.history
        ]
        assert backwards(ours.query.document.text).split() == plain.query.document.text.split()
    given.clear()
    evaluate("doc2dial:response", "-mf", models["responder"], "-bs", 1, "--mutators", "word_reverse")
    assert [backwards(e.span.text) for e in given] == [e.span.text.strip() for e in validation]
    given.clear()
    evaluate("doc2dial", "-mf", models["paper"], "--mutators", "last_turn")
    assert max(len(e.query.history) for e in given) <= 2


def test_shuffled_words_change_predictions_and_logs_replay(models, logged):
    plain, shuffled = (logged("doc2dial", "-mf", models["focused"], *m) for m in ([], ["--mutators", "word_shuffle"]))
    assert any(plain[name][1]["text_candidates"] != shuffled[name][1]["text_candidates"] for name in plain)
    agent = create_agent_from_model_file(str(models["focused"]))
    for message, reply in shuffled.values():
        agent.observe(Message(message))
        assert agent.act()["text_candidates"] == reply["text_candidates"]


def test_validation_in_mid_episode_leaves_the_training_history_whole(train, encoders, sample, tmp_path, monkeypatch):
    taught, step = [], Trainer.step
    monkeypatch.setattr(Trainer, "step", lambda self, examples: taught.extend(examples) or step(self, examples))
    options = ["--encoder", encoders["bert"], "--reader", "paper", "-bs", 1, "-tstep", 5, "-vstep", 1, "-vp", 9]
    train(tmp_path / "m", *options, "-vme", 1)
    real = {e.id: (e.query, e.span, e.act) for dialogue in sample.dialogues("train") for e in dialogue.examples()}
    assert len(taught) == 5 and all((e.query, e.span, e.act) == real[e.id] for e in taught)


def test_stock_agents_get_the_document_and_candidates(validation, logged):
    for task, gold in (("doc2dial", lambda e: e.span.text), ("doc2dial:response", lambda e: e.reply)):
        turns = logged(task, "-m", "repeat_query")
        for example in validation:
            message = turns[example.id][0]
            assert message["knowledge"] == example.query.document.text
            assert gold(example) in message["label_candidates"] and len(message["label_candidates"]) > 5
    first = logged("doc2dial", "-m", "repeat_query", "--document-in-text", "true")[validation[0].id][0]
    assert " ".join(validation[0].query.document.text.split()) in " ".join(first["text"].split())


@pytest.mark.parametrize("model", ["ir_baseline", "transformer/ranker", "transformer/generator"])
@pytest.mark.parametrize(("task", "metric"), [("doc2dial", "em"), ("doc2dial:response", "bleu")])
def test_stock_agents_train_and_score(tmp_path, model, task, metric):
    options = ["-t", task, "--doc2dial-path", SAMPLE, "-m", model, "-mf", tmp_path / "m", "-bs", 4, "-tstep", 3]
    options += ["-vstep", 2, *(SMALL if "/" in model else [])]
    valid, _ = TrainModel.main(*map(str, options))
    report = evaluate(task, "-mf", tmp_path / "m")
    assert report["exs"] == valid["exs"] == 8 and {metric, "accuracy", "f1"} <= report.keys()


def test_a_generator_can_follow_an_extractor(models, validation, logged, cpu):
    turns = logged("doc2dial:response", "-m", "repeat_query", "--extractor", models["ensemble"])
    rankings = load_extractor(models["ensemble"], cpu).rank([example.query for example in validation])
    spans = [ranking[0].span.text for ranking in rankings]
    assert [turns[example.id][0]["checked_sentence"] for example in validation] == spans
    assert [turns[e.id][0]["text"].split("\nspan: ")[1].split() for e in validation] == [s.split() for s in spans]
    assert spans != [example.span.text for example in validation]


@pytest.fixture
def datapath(tmp_path):
    """SQuAD and QuAC as ParlAI builds them, from one paragraph."""
    context = "We close at noon on Sunday.\nWe open at noon. Parking is free."

    def question(text, answer, start):
        return {"question": text, "answers": [{"text": answer, "answer_start": start}], "followup": "y", "yesno": "x"}

    questions = [question("When do you open?", "noon", 39), question("And parking?", "Parking is free", 45)]
    for folder, version in (("SQuAD", None), ("QuAC", "0.2")):
        (tmp_path / folder).mkdir()
        build_data.mark_done(str(tmp_path / folder), version)
    for name in ("train", "dev"):
        paragraphs = [{"context": context, "qas": questions}] * 2
        (tmp_path / f"SQuAD/{name}-v1.1.json").write_text(json.dumps({"data": [{"paragraphs": paragraphs}]}))
    for name in ("train", "valid"):
        asked = [questions[0], question("Why?", "CANNOTANSWER", len(context) + 1), questions[1]]
        articles = [{"paragraphs": [{"context": f"{context} CANNOTANSWER", "qas": asked}]}]
        make_parlai_format(str(tmp_path / "QuAC"), name, articles)
    return tmp_path


@pytest.mark.parametrize(("task", "turns"), [("squad", 4), ("quac", 3), ("doc2dial:sample,squad:index,quac", 15)])
def test_extractors_train_and_score_on_other_tasks(encoders, datapath, given, task, turns):
    common = ["-t", task, "--datapath", str(datapath), "-mf", str(datapath / "m")]
    options = ["-m", "dialdoc/bert", "--encoder", encoders["bert"], "-tstep", "5", "-bs", "2", "-vstep", "3"]
    valid, _ = TrainModel.main(*common, *options)
    report = EvalModel.main(*common)
    assert valid["exs"] == report["exs"] == turns and valid["em"] == report["em"] and "f1" in report
    if task == "quac":
        first, unanswerable, last = given[-3:]
        assert (first.span.start, unanswerable.span, last.span.text) == (39, None, "Parking is free")
        assert [turn.text for turn in last.query.history[:2]] == ["When do you open?", "noon"]
        assert last.query.document.text.endswith("is free. ")


@pytest.mark.parametrize("text", ["Hello", "your persona: I like tea.\\nHello"])
def test_any_other_task_is_refused_before_training(train, models, encoders, tmp_path, monkeypatch, text):
    monkeypatch.setattr(Trainer, "__init__", None)
    (tmp_path / "chat.txt").write_text(f"text:{text}\tlabels:Good morning\tepisode_done:True\n")
    other = f"fromfile:fromfile_datapath={tmp_path / 'chat.txt'}"
    with pytest.raises(DialdocError, match="needs a task like -t doc2dial, or one whose messages have a passage"):
        train(tmp_path / "m", "--encoder", encoders["bert"], task=f"doc2dial,{other}")
    with pytest.raises(DialdocError, match="needs a task like"):
        EvalModel.main("-t", other, "-mf", str(models["paper"]))
    with pytest.raises(DialdocError, match="needs a task like"):
        train(tmp_path / "m", "-m", "dialdoc/bert", "--encoder", encoders["bert"], task="doc2dial:response")


@pytest.mark.parametrize("options", [[], ["-bs", 2]], ids=str)
def test_num_examples_is_exact(models, options):
    assert evaluate("doc2dial", "-mf", models["paper"], "-ne", 5, *options)["exs"] == 5


def test_logs_are_never_written_over_the_data(models, edited):
    before = (path := edited() / "doc2dial_dial_validation.json").read_bytes()
    with pytest.raises(DialdocError, match="one of this command's inputs"):
        evaluate("doc2dial", "-mf", models["paper"], "--doc2dial-path", path.parent, "--report-filename", path)
    assert path.read_bytes() == before


def test_the_open_task_withholds_the_document(validation, logged, models, monkeypatch):
    by_history = {example.query.history: example for example in validation}

    def search(self, questions):
        assert {question.collection for question in questions} == {Path(SAMPLE).resolve()}
        found = [by_history[question.history] for question in questions]
        return [{"text": "", "span": e.span.text, "document": validation[0].query.document.id} for e in found]

    for agent in (["-mf", models["paper"]], ["-m", "repeat_query"]):
        with pytest.raises(DialdocError, match=r"doc2dial:open.*Score an assistant"):
            evaluate("doc2dial:open", *agent)
    monkeypatch.setattr(ExtractorAgent, "search", search)
    report = evaluate("doc2dial:open", "-mf", models["paper"])
    assert (report["em"], report["f1"], report["document_recall"]) == (1, 1, 2 / 8)
    shown = json.dumps([message for message, _ in logged("doc2dial:open", "-mf", models["paper"]).values()])
    assert not any(example.query.document.id in shown for example in validation)
