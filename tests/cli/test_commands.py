"""What holds for every `dialdoc` command."""

import argparse
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import nltk
import pytest

from dialdoc_agents import cli
from dialdoc_agents.cli import zoo
from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.data.augment import synonyms
from dialdoc_agents.training.augmenting import augment


def verbs(parser):
    for action in parser._actions:
        for name, verb in action.choices.items() if isinstance(action, argparse._SubParsersAction) else ():
            yield name, verb
            yield from verbs(verb)


def test_bare_dialdoc_lists_its_commands(capsys):
    assert cli.main([]) == 0
    assert {"ask", "predict", "run", "zoo", "evaluate"} <= set(capsys.readouterr().out.split())


def test_every_command_takes_no_cuda(monkeypatch):
    assert all("--no-cuda" in verb.format_help() for _, verb in verbs(cli.make_parser()))
    visible = []
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    monkeypatch.setattr(zoo, "bundled", lambda: visible.append(os.environ["CUDA_VISIBLE_DEVICES"]) or {})
    for arguments in (["zoo", "--no-cuda", "list"], ["zoo", "list", "--no-cuda"], ["zoo"]):
        cli.main(arguments)
    assert visible == ["-1", "-1", "0"]


def test_no_command_writes_over_its_inputs(models, edited, tmp_path, capsys):
    data, model, spans = edited(), shutil.copytree(models["paper"], tmp_path / "model"), tmp_path / "spans.json"
    predict = ["predict", "--model", model, "--data", data, "--out"]
    for _ in range(2):  # its own earlier output may go
        assert cli.main([*map(str, predict), str(spans)]) == 0
    (tmp_path / "alias").symlink_to(data)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    for command in (
        [*predict, data / "doc2dial_dial_validation.json"],
        [*predict, tmp_path / "alias/doc2dial_dial_train.json"],
        [*predict, model / "config.json"],
        ["report", spans, "--data", data, "--out", spans],
        ["report", spans, "--data", data, "--out", data / "doc2dial_doc.json"],
        ["zoo", "pack", model, "--out", model / "dialdoc.json"],
    ):
        assert cli.main(list(map(str, command))) == 1
        assert "one of this command's inputs" in capsys.readouterr().err
    assert all(path.read_bytes() == content for path, content in before.items())


def test_behind_a_proxy_the_advice_on_wordnet_works(monkeypatch):
    class Missing:
        def ensure_loaded(self):
            raise LookupError

    monkeypatch.setitem(vars(synonyms), "wordnet", Missing())
    monkeypatch.setattr(nltk, "download", lambda name: False)
    monkeypatch.setattr(synonyms, "getproxies", lambda: {"https": "a proxy"})
    with pytest.raises(DialdocError, match=r"NLTK_ALLOW_PROXIED_URLOPEN=1.*wordnet\.zip.*NLTK_DATA"):
        synonyms.load_wordnet()


def test_augment_leaves_someone_elses_texts_alone(sample, tmp_path):
    (tmp_path / "texts.jsonl").write_text("mine")
    with pytest.raises(DialdocError, match=r"already has a texts\.jsonl"):
        augment(sample, tmp_path, SimpleNamespace(name="none", pivots={}))
    assert (tmp_path / "texts.jsonl").read_text() == "mine"


def test_a_command_that_has_imported_torch_ends_quietly():
    script = "import gc, torch._dynamo; from dialdoc_agents.cli import main; main(['zoo']); gc.freeze()"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stderr == ""
