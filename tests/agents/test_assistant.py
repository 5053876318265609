import shutil
from dataclasses import replace

import pytest
from parlai.scripts.eval_model import EvalModel

from dialdoc_agents import Assistant, DialdocError
from dialdoc_agents.chat.approved import read_approved
from dialdoc_agents.chat.weights import Weights
from dialdoc_agents.data.doc2dial import SAMPLE
from dialdoc_agents.models.response.responder import Responder

ROWS = """dialogue,document,user,span
1,handbook.md,How much holiday is there?,27 days
1,handbook.md,What is NP?,notice period is one month
2,handbook.md,What is the notice period?,
3,handbook.md,Who pays for wine?,pay for alcohol
"""


@pytest.fixture
def build(train, models, handbook, tmp_path, capsys):
    shutil.copy(handbook, tmp_path)

    def build(rows, *options):
        (tmp_path / "mine.csv").write_text(rows)
        parts = ["-m", "dialdoc/assistant", "--extractor", models["focused"], "--responder", models["responder"]]
        parts = [] if (tmp_path / "model").exists() else parts
        train(tmp_path / "model", *parts, "--dialogues", tmp_path / "mine.csv", *options, task="doc2dial:own")
        return capsys.readouterr().out

    return build


def test_a_build_stores_every_correction_and_its_settings(build, fast, handbook, tmp_path):
    assert build(ROWS, "--refusal-message", "Ask HR.", "--refusal-threshold", 0).count("Stored 4 approved") == 1
    conversation = Assistant.load(tmp_path / "model").conversation(handbook)
    assert conversation.ask("Who pays for wine?").span == "We don't pay for alcohol or parking fines."
    assert conversation.ask("What is NP?").reply == "The notice period is one month."
    assert conversation.ask("What is the notice period?").reply == "Ask HR."


def test_a_build_can_be_rerun_even_from_one_refusal(build, train, tmp_path):
    build(ROWS, "--refusal-message", "Ask HR.")
    report = build("document,user,span\n,Who pays for wine?,")
    assert "Stored 1 approved answer." in report and "Skipped 3, in the earlier assistant" in report
    train(tmp_path / "model", "--refusal-threshold", 0.25)
    assert [answer.declines for answer in read_approved(tmp_path / "model")] == [True]
    settings = Assistant.load(tmp_path / "model", lazy=True).settings
    assert (settings.refusal_message, settings.refusal_threshold) == ("Ask HR.", 0.25)


def test_the_same_build_again_keeps_the_settings_and_fitted_weights(build, models, tmp_path):
    build(ROWS, "--refusal-message", "Ask HR.")
    (fitted := replace(Weights.of(tmp_path / "model"), probe={})).write(tmp_path / "model")
    build(ROWS, "--extractor", models["focused"])
    assert Weights.of(tmp_path / "model") == fitted
    assert Assistant.load(tmp_path / "model", lazy=True).settings.refusal_message == "Ask HR."


def test_a_language_model_is_never_stored(build):
    with pytest.raises(DialdocError, match="never stored"):
        build(ROWS, "--llm", "http://127.0.0.1/v1", "--llm-model", "m")


def score(model, task):
    return EvalModel.main("-t", task, "--doc2dial-path", str(SAMPLE), "-mf", str(model))


def test_no_reply_is_written_when_only_spans_are_scored(models, monkeypatch):
    monkeypatch.delattr(Responder, "respond")
    assert score(models["assistant"], "doc2dial")["f1"] == score(models["ensemble"], "doc2dial")["f1"]


def test_the_open_task_finds_the_document(fast):
    report = score("zoo:dialdoc/fast/model", "doc2dial:open")
    assert report["document_recall"] > 0.7 and report["f1"] > 0.3
