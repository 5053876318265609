"""The int8 engine against torch, and its cache."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import transformers as hf

from dialdoc_agents import Document
from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.models.device import Hardware
from dialdoc_agents.models.engine import exports
from dialdoc_agents.models.extractor_settings import ExtractorSettings
from dialdoc_agents.models.folders import load_extractor
from dialdoc_agents.models.hub import EMBEDDER, RERANKER
from dialdoc_agents.models.readers import READERS
from dialdoc_agents.models.relevance import Embedder, Reranker
from dialdoc_agents.zoo.catalogue import locate

ENGINE = Hardware("cpu", bf16=False, int8=True)
TEXTS = ["How much is a card?", "", "Books are due after 3 weeks. " * 9, "free", "Is it free?", "x " * 900]

pytestmark = pytest.mark.skipif(not Hardware.detect(cuda=False).int8, reason="this CPU doesn't use the engine")


@pytest.fixture
def made(monkeypatch, tmp_path):
    """The kinds exported so far. Tiny models are exported too, in this process and to a cache of their own."""
    from dialdoc_agents.models.engine.export import main

    kinds = []

    def run(command, **options):
        kinds.append(command[-3])
        return subprocess.CompletedProcess(command, main(*command[-3:]), "", "")

    monkeypatch.setattr(exports, "SMALLEST", 0)
    monkeypatch.setattr(exports, "run", run)
    monkeypatch.setattr("dialdoc_agents.models.focused.window._SURE", 1)  # so that both read the same window
    monkeypatch.setenv("DIALDOC_CACHE", str(tmp_path / "cache"))
    return kinds


@pytest.fixture
def bert(encoders, tmp_path):
    return Path(shutil.copytree(encoders["bert"], tmp_path / "bert"))


def assert_same_rankings(folder, cpu, queries):
    ours = load_extractor(folder, ENGINE)
    assert ours.network.precision == "int8"
    rankings = ours.rank(queries)
    for found, wanted in zip(rankings, load_extractor(folder, cpu).rank(queries), strict=True):
        assert [c.score for c in found] == pytest.approx([c.score for c in wanted], abs=0.05)
    assert rankings == ours.rank(queries[::-1])[::-1]


@pytest.mark.parametrize("name", ["focused", "paper"])
def test_extractors_agree_with_torch(name, made, models, cpu, validation):
    queries = [example.query for example in validation]
    one_unit = replace(queries[0], document=Document.from_units("", ["Cards are free."]))  # every size that can be 1 is
    assert_same_rankings(models[name], cpu, [*queries, one_unit])


def test_an_mpnet_extractor_agrees_with_torch(made, bert, models, cpu, validation, tmp_path):
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
    hf.MPNetModel(hf.MPNetConfig(vocab_size=500, max_position_embeddings=514, **sizes)).save_pretrained(bert)
    reader = READERS["focused"](str(bert), ExtractorSettings(), cpu)
    reader.shortlist = load_extractor(models["focused"], cpu).shortlist
    reader.save(tmp_path / "model", {})
    assert_same_rankings(tmp_path / "model", cpu, [example.query for example in validation])


def test_a_result_depends_on_neither_its_batch_nor_other_threads(made, bert):
    embedder = Embedder(bert, ENGINE)
    with ThreadPoolExecutor(4) as pool:
        alone = np.concatenate(list(pool.map(embedder.embed, [[text] for text in TEXTS * 10])))
    assert np.array_equal(alone, embedder.embed(TEXTS * 10))


def test_an_export_is_made_once_and_follows_its_model(made, bert, cpu, tmp_path, capsys):
    with ThreadPoolExecutor(3) as pool:
        first, *_ = pool.map(lambda _: Embedder(bert, ENGINE), range(3))
    assert (made, capsys.readouterr().err.count("This happens once")) == (["embedder"], 1)
    assert np.array_equal(first.word_vectors, Embedder(bert, cpu).word_vectors)
    assert first.key == Embedder(bert, ENGINE).key != Embedder(bert, cpu).key

    hf.BertModel(hf.AutoConfig.from_pretrained(bert)).save_pretrained(bert)
    second = Embedder(bert, ENGINE)
    assert second.key != first.key
    assert second.embed(TEXTS) == pytest.approx(Embedder(bert, cpu).embed(TEXTS), abs=0.01)
    Embedder(bert.rename(tmp_path / "moved"), ENGINE)
    assert len(list((tmp_path / "cache").rglob("model.blob"))) == 1


def test_a_damaged_export_is_made_again(made, bert, tmp_path):
    wanted = Embedder(bert, ENGINE).embed(TEXTS)
    for name in ("model.blob", "export.json"):
        (path,) = (tmp_path / "cache").rglob(name)
        content = path.read_bytes()
        path.unlink()
        path.write_bytes(content[: len(content) // 2])
        assert np.array_equal(Embedder(bert, ENGINE).embed(TEXTS), wanted)
    assert len(made) == 3
    (path,) = (tmp_path / "cache").rglob("model.blob")
    size = path.stat().st_size
    path.unlink()
    path.write_bytes(bytes(size))
    with pytest.raises(DialdocError, match="Delete that folder"):
        Embedder(bert, ENGINE).embed(TEXTS)


def test_a_model_that_suffers_from_int8_runs_in_fp32(made, bert, cpu, monkeypatch):
    monkeypatch.setattr("dialdoc_agents.models.engine.quantise.HEADROOM", 1e-3)
    monkeypatch.setattr("dialdoc_agents.models.engine.export._TOLERANCE", 1e-3)
    assert Embedder(bert, ENGINE).embed(TEXTS) == pytest.approx(Embedder(bert, cpu).embed(TEXTS), abs=1e-5)


def test_a_model_that_cant_be_traced_stays_on_torch_and_is_tried_once(made, bert, cpu, monkeypatch, capsys):
    monkeypatch.setattr("dialdoc_agents.models.engine.export.ov.convert_model", None)
    assert Embedder(bert, ENGINE).key == Embedder(bert, ENGINE).key == Embedder(bert, cpu).key
    assert (made, capsys.readouterr().err.count("stays on torch")) == (["embedder"], 1)


def test_without_a_cache_to_write_to_torch_takes_over(made, bert, cpu, tmp_path, capsys):
    (tmp_path / "cache").write_text("a file, where a folder should be")
    assert Embedder(bert, ENGINE).key == Embedder(bert, cpu).key
    assert "runs on torch this time" in capsys.readouterr().err


def test_a_wrong_model_gets_its_own_message(made, bert, capsys):
    with pytest.raises(DialdocError, match="is not a reranker"):
        Reranker(bert, ENGINE)
    assert "torch" not in capsys.readouterr().err


def test_weights_lose_a_bit_where_eight_would_overflow():
    script = "from dialdoc_agents.models.engine.quantise import _largest_weight as w; print(w())"
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).strip() == "63"


_WATCH = """
import os, sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto", "urllib.Request"):
        print(event, arguments, file=open(os.environ["SEEN"], "a"))
        raise OSError("no network in this test")
sys.addaudithook(refuse)
print("watching", file=open(os.environ["SEEN"], "a"))
"""
_RANK = """
import sys
from pathlib import Path
from dialdoc_agents.data.doc2dial import SAMPLE, Doc2Dial
from dialdoc_agents.data.dialogue import examples_of
from dialdoc_agents.models import device, folders, relevance
from dialdoc_agents.models.engine import exports
exports.SMALLEST = 0
extractor = folders.load_extractor(Path(sys.argv[1]), device.Hardware.detect(cuda=False))
assert extractor.rank([examples_of(Doc2Dial(SAMPLE).dialogues("train"))[0].query])
heavy = {"torch", "transformers", "lightgbm", "sklearn", "scipy", "openvino_telemetry"}
print(extractor.network.precision, [name for name in heavy if sys.modules.get(name)])
"""


def test_the_engine_contacts_nobody_and_needs_no_heavy_library(models, tmp_path):
    """In a new home and outside CI, which is where OpenVINO would report."""
    (tmp_path / "sitecustomize.py").write_text(_WATCH)
    (home := tmp_path / "home").mkdir()
    places = {"HOME": home, "DIALDOC_CACHE": tmp_path / "cache", "PYTHONPATH": tmp_path, "SEEN": tmp_path / "seen"}
    environment = {"OMP_NUM_THREADS": "1"} | {name: str(path) for name, path in places.items()}
    output = subprocess.check_output([sys.executable, "-c", _RANK, models["focused"]], env=environment, text=True)
    assert output.strip() == "int8 []"
    seen = (tmp_path / "seen").read_text().split()
    assert set(seen) == {"watching"} and len(seen) >= 2  # the process itself, and its export
    assert not list(home.rglob("*intel*"))


def test_one_question_needs_neither_torch_nor_much_memory(fast, handbook):
    script = (
        "import sys, psutil; from dialdoc_agents.cli import main; main(sys.argv[1:]);"
        "print(sys.modules.keys() & {'torch', 'transformers', 'lightgbm', 'sklearn', 'parlai'},"
        "psutil.Process().memory_info().rss < 600e6)"
    )
    ask = ["ask", handbook, "How many days off do I get?", "--model", "zoo:dialdoc/fast/model", "--no-cuda"]
    output = subprocess.check_output([sys.executable, "-c", script, *ask], text=True)
    assert "27 days" in output
    assert output.endswith("set() True\n")


def test_the_default_models_agree_with_torch(fast, cpu, handbook, validation):
    passages, question = handbook.read_text().split("\n\n"), "How many days off do I get?"
    ours, theirs = (Embedder(EMBEDDER, hardware).embed(passages) for hardware in (ENGINE, cpu))
    assert 0.98 < (ours * theirs).sum(axis=1).min() < 0.99999
    ours, theirs = (Reranker(RERANKER, hardware).read(question, passages) for hardware in (ENGINE, cpu))
    assert [r.logit for r in ours] == pytest.approx([r.logit for r in theirs], abs=0.5)
    queries, folder = [example.query for example in validation], locate("zoo:dialdoc/fast/model")
    ours, theirs = (load_extractor(folder, hardware).rank(queries) for hardware in (ENGINE, cpu))
    assert np.mean([a[0].span == b[0].span for a, b in zip(ours, theirs, strict=True)]) >= 0.9
