import json
import shutil

import pytest
import torch
import transformers
from parlai.scripts.eval_model import EvalModel
from safetensors.torch import load_file

from dialdoc_agents.cli import main
from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.data.doc2dial import SAMPLE
from dialdoc_agents.data.scores.squad import f1
from dialdoc_agents.models.focused.extractor import FocusedExtractor
from dialdoc_agents.models.manifest import Manifest
from dialdoc_agents.models.paper.extractor import PaperExtractor


def evaluate(model, *arguments, task="doc2dial"):
    return EvalModel.main(*map(str, ["-t", task, "--doc2dial-path", SAMPLE, "-mf", model, *arguments]))


def predict(model, data, out, *arguments):
    assert main(["predict", "--model", str(model), "--data", str(data), "--out", str(out), *arguments]) == 0
    return json.loads(out.read_text())


def turns(content):
    for by_document in content["dial_data"].values():
        yield from (dialogue["turns"] for group in by_document.values() for dialogue in group)


@pytest.mark.parametrize("name", ["focused", "paper", "ensemble", "assistant"])
def test_a_moved_folder_scores_the_same_through_both_commands(models, validation, tmp_path, name):
    moved = shutil.copytree(models[name], tmp_path / "moved")
    assert {path.suffix for path in moved.rglob("*") if path.is_file()} == {".json", ".safetensors"}
    entries = predict(moved, SAMPLE, tmp_path / "out.json")
    assert [entry["id"] for entry in entries] == [example.id for example in validation]
    assert set(entries[0]) == {"id", "prediction_text", "no_answer_probability"}
    expected = sum(f1(entry["prediction_text"], e.span.text) for entry, e in zip(entries, validation, strict=True)) / 8
    assert evaluate(moved)["f1"].value() == pytest.approx(expected)
    assert evaluate(models[name], "-bs", 1)["f1"].value() == pytest.approx(expected)


def test_a_model_loads_back_in_transformers_with_its_adapters_merged(models, encoders):
    model, info = transformers.AutoModelForQuestionAnswering.from_pretrained(
        models["focused"], output_loading_info=True
    )
    assert not info["missing_keys"] and not info["unexpected_keys"]
    name = "roberta.encoder.layer.0.attention.self.value.weight"
    delta = model.state_dict()[name] - load_file(f"{encoders['roberta']}/model.safetensors")[name]
    assert torch.linalg.matrix_rank(delta, rtol=1e-3) == 4


@pytest.mark.parametrize(("name", "subtask"), [("focused", "1"), ("paper", "1"), ("assistant", "2")])
def test_labels_change_no_prediction(models, edited, tmp_path, name, subtask):
    def change(content):
        for dialogue in turns(content):
            dialogue[-1]["utterance"] = "Something else entirely."
            for turn in dialogue:
                turn.update(references=[{"sp_id": "1"}], da="respond_solution_negative")

    folders = SAMPLE, edited("dial_validation", change)
    before, after = (predict(models[name], folder, tmp_path / "out.json", "--subtask", subtask) for folder in folders)
    assert before == after


def test_unlabelled_dialogues_can_be_predicted(models, edited, tmp_path):
    def change(content):
        for dialogue in turns(content):
            dialogue[:] = [{key: turn[key] for key in ("turn_id", "role", "utterance")} for turn in dialogue[:-1]]
        return content["dial_data"]

    folder = edited("dial_test", change)
    entries = predict(models["assistant"], folder, tmp_path / "out.json", "--split", "test", "--subtask", "2")
    assert [entry["id"] for entry in entries] == ["test1_3", "test2_3"]
    assert all(entry["utterance"] for entry in entries)
    evaluate(models["focused"], "--doc2dial-path", folder, "-dt", "test", "--world-logs", tmp_path / "log.jsonl")
    assert "span_start" in (tmp_path / "log.jsonl").read_text()


def test_the_ensemble_runs_each_member_once_and_stores_its_best_weights(
    models, train, validation, tmp_path, monkeypatch
):
    asked = []
    for reader in (FocusedExtractor, PaperExtractor):
        monkeypatch.setattr(reader, "rank", lambda self, qs, rank=reader.rank: asked.extend(qs) or rank(self, qs))
    members = [models["focused"], models["paper"], models["focused"]]
    valid, _ = train(tmp_path / "three", "-m", "dialdoc/ensemble", "-vmt", "f1", "--members", *members)
    assert [asked.count(example.query) for example in validation] == [3] * 8
    manifest = Manifest.read(tmp_path / "three")
    assert len(manifest.settings["weights"]) == 3
    assert manifest.validation["f1"] == pytest.approx(valid["f1"].value())
    assert manifest.validation["f1"] >= max(evaluate(member)["f1"].value() for member in members[:2]) - 1e-9


def test_replies_are_scored_beside_the_copy_baseline(models):
    gold, predicted = (evaluate(models[name], task="doc2dial:response") for name in ("responder", "assistant"))
    assert {"bleu", "copy_bleu", "replaced"} <= gold.keys() & predicted.keys()
    assert gold["copy_bleu"] > predicted["copy_bleu"]


@pytest.mark.parametrize("encoder", ["roberta", "bert"])
def test_pretraining_lowers_perplexity_and_gives_an_encoder(train, encoders, tmp_path, encoder):
    options = ["--encoder", encoders[encoder], "--input-tokens", 64, "-lr", 0.01]
    for steps in (1, 15):
        assert "ppl" in train(tmp_path / f"m{steps}", *options, "-tstep", steps, task="doc2dial:pretrain")[0]
    # The sample holds out one passage, which is too little to show it.
    brief, longer = (evaluate(tmp_path / m, "-dt", "train:evalmode", task="doc2dial:pretrain") for m in ("m1", "m15"))
    assert longer["ppl"] < brief["ppl"]
    assert train(tmp_path / "reader", "--encoder", tmp_path / "m15", "-tstep", 1)[0]["exs"] == 8


def test_a_first_stage_on_questions_and_answers(train, encoders, tmp_path):
    question = {"question": "When?", "answers": [{"text": "noon", "answer_start": 20}]}
    paragraphs = [{"context": "We open daily. From noon.", "qas": [question]}] * 10
    (tmp_path / "qa.json").write_text(json.dumps({"data": [{"paragraphs": paragraphs}]}))
    options = ["--qa-path", tmp_path / "qa.json", "--encoder", encoders["bert"], "--reader", "paper", "-tstep", 2]
    assert train(tmp_path / "qa", *options, task="doc2dial:qa")[0]["exs"] == 1
    train(tmp_path / "next", "--init-model", tmp_path / "qa", "-tstep", 1, "-lr", 1e-12)
    first, second = (load_file(tmp_path / name / "model.safetensors") for name in ("qa", "next"))
    torch.testing.assert_close(first, second)


def test_wrong_model_folders(models, train, tmp_path, capsys):
    (tmp_path / "photo.jpg").touch()
    with pytest.raises(DialdocError, match="not a dialdoc model folder"):
        evaluate(tmp_path)
    with pytest.raises(DialdocError, match="kind 'responder', but this needs: extractor"):
        train(tmp_path / "e", "-m", "dialdoc/ensemble", "--members", models["paper"], models["responder"])
    broken = shutil.copytree(models["focused"], tmp_path / "broken")
    for name in ("shortlist.json", "head.safetensors", "model.safetensors", "dialdoc.json"):
        (broken / name).write_bytes((broken / name).read_bytes()[:40])
        assert main(["predict", "--model", str(broken), "--data", str(SAMPLE), "--out", str(tmp_path / "o.json")]) == 1
        assert str(broken) in capsys.readouterr().err
    (broken / "dialdoc.json").write_text('{"version": 2}')
    with pytest.raises(DialdocError, match="format version 2"):
        evaluate(broken)


@pytest.mark.parametrize(("agent", "task"), [("roberta", "doc2dial"), ("mlm", "doc2dial:pretrain")])
def test_scoring_without_a_model_asks_for_one(agent, task):
    with pytest.raises(DialdocError, match="needs --model-file"):
        EvalModel.main("-t", task, "--doc2dial-path", str(SAMPLE), "-m", f"dialdoc/{agent}")


def test_another_encoder_is_never_silently_ignored(models, encoders, train, tmp_path):
    with pytest.raises(DialdocError, match="is built on"):
        train(tmp_path / "model", "--init-model", models["focused"], "--encoder", encoders["bert"])
