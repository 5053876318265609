import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests
from parlai.scripts.eval_model import EvalModel

from dialdoc_agents.agents.zoo_link import link_entry
from dialdoc_agents.chat.assistant import Assistant
from dialdoc_agents.cli import main
from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.common.storage import sha256_of
from dialdoc_agents.zoo import catalogue, install
from dialdoc_agents.zoo.entry import Entry


@pytest.fixture(scope="module")
def packed(models, tmp_path_factory):
    path = tmp_path_factory.mktemp("packed") / "base.json"
    assert main(["zoo", "pack", str(models["assistant"]), "--out", str(path)]) == 0
    return path


@pytest.fixture
def entry(packed, tmp_path, monkeypatch):
    """A private copy of the packed entry, standing in for `base`, and an empty cache."""
    path = shutil.copytree(packed.parent, tmp_path / "entry") / packed.name
    monkeypatch.setenv("DIALDOC_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(catalogue, "bundled", lambda: {"base": path})
    return path


def edit(path, **changes):
    content = json.loads(path.read_text())
    content["parts"]["responder"] |= changes
    path.write_text(json.dumps(content))


def test_an_installed_entry_is_the_model_that_was_packed(entry, models, validation, cpu):
    with ThreadPoolExecutor(2) as pool:
        (folder,) = set(pool.map(catalogue.fetch, ["base", "base"]))
    queries = [example.query for example in validation]
    ours, original = (Assistant.load(model, hardware=cpu) for model in (folder, models["assistant"]))
    assert ours.reply(queries) == original.reply(queries)
    for pair in zip(ours.extractor.members, original.extractor.members, strict=True):
        first, second = ([candidate.score for candidate in member.rank(queries[:1])[0]] for member in pair)
        assert first == pytest.approx(second, abs=0.01)


def test_parlai_evaluates_and_fine_tunes_a_zoo_model(entry, train, tmp_path):
    assert EvalModel.main("-t", "doc2dial:sample", "-mf", "zoo:dialdoc/base/model")["exs"] == 8
    for name, task in (("extractor", "doc2dial"), ("responder", "doc2dial:response")):
        assert train(tmp_path / name, "--init-model", "zoo:dialdoc/base/model", "-tstep", 1, task=task)[0]["exs"] == 8


def test_an_unwritable_datapath_gives_way_to_the_cache(entry, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PARLAI_DATAPATH", str(tmp_path / "file"))
    link_entry("base", str(tmp_path / "file"))
    assert (tmp_path / "cache/models/dialdoc/base/model/dialdoc.json").exists()
    assert EvalModel.main("-t", "doc2dial:sample", "-mf", "zoo:dialdoc/base/model")["exs"] == 8


def test_without_symbolic_links_parlai_gets_a_copy(entry, tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError("A required privilege is not held by the client")

    monkeypatch.setattr(Path, "symlink_to", refuse)
    monkeypatch.setenv("PARLAI_DATAPATH", str(tmp_path / "datapath"))
    assert EvalModel.main("-t", "doc2dial:sample", "-mf", "zoo:dialdoc/base/model")["exs"] == 8
    entry.write_text(entry.read_text().replace('"top_n": 20', '"top_n": 7'))
    link_entry("base", str(tmp_path / "datapath"))
    assert '"top_n": 7' in (tmp_path / "cache/models/dialdoc/base/model/extractor/member-1/dialdoc.json").read_text()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sha256": "0" * 64}, "doesn't match its checksum"),
        ({"base_files": {"model.safetensors": "0" * 64}}, "doesn't match the checksum that this entry was built on"),
        ({"base_files": {"pytorch_model.bin": "0" * 64}}, "must be in safetensors"),
        ({"weights": "../outside.safetensors"}, "not a plain relative path"),
        ({"weights": "http://127.0.0.1:9/weights"}, "https:// or hf://"),
    ],
)
def test_a_bad_entry_leaves_no_model(entry, tmp_path, changes, message):
    edit(entry, **changes)
    with pytest.raises(DialdocError, match=message):
        catalogue.fetch("base")
    assert not list(tmp_path.glob("cache/zoo/*/"))


def test_no_entry_writes_outside_its_folder(entry):
    entry.write_text(entry.read_text().replace('"responder": {', '"../responder": {'))
    with pytest.raises(DialdocError, match="not a plain relative path"):
        catalogue.fetch("base")


def test_an_interrupted_install_leaves_no_model_and_can_be_repeated(entry, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(install, "load_tokenizer", interrupt)
        assert main(["zoo", "fetch", "base"]) == 130
    assert not catalogue.installed_folder(entry).exists()
    assert (catalogue.fetch("base") / "responder/model.safetensors").exists()


@pytest.mark.parametrize("scheme", ["https://example.invalid", "hf://someone/model"])
def test_weights_from_elsewhere(entry, server, monkeypatch, scheme):
    served, url = server
    name = Entry.read(entry).parts["responder"].weights
    (entry.parent / name).rename(served / name)
    edit(entry, weights=f"{scheme}/{name}")
    get = requests.get
    monkeypatch.setattr(requests, "get", lambda address, **options: get(address.replace(scheme, url), **options))
    monkeypatch.setattr(install, "from_hub", lambda repository, file, **_: {"someone/model": served}[repository] / file)
    assert (catalogue.fetch(str(entry)) / "responder/model.safetensors").exists()


def test_the_shipped_entries_are_whole_small_and_have_cards():
    entries = catalogue.bundled()
    assert set(entries) == {"base", "ensemble", "fast"}
    folder = Path(entries["base"]).parent
    weights = {part.weights: part.sha256 for path in entries.values() for part in Entry.read(path).parts.values()}
    assert {path.name: sha256_of(path) for path in folder.glob("*.safetensors")} == weights
    assert sum((folder / name).stat().st_size for name in weights) <= 50e6
    assert all("official test split" in path.with_suffix(".md").read_text() for path in entries.values())
