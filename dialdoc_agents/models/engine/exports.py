"""Chooses what runs a model, and keeps each model's export in the cache."""

import hashlib
import os
import shutil
import sys
from importlib.metadata import version
from pathlib import Path
from subprocess import run

from dialdoc_agents.common.errors import DialdocError, require
from dialdoc_agents.common.storage import (
    cache_folder,
    locked,
    read_json,
    remove_scratch,
    writing_folder,
)
from dialdoc_agents.models.device import CPU_FEATURES, Hardware
from dialdoc_agents.models.engine.network import BAD_MODEL, RECORD_FILE, Facts, Network

_REVISION = 4  # raise it with any change to what an export computes
SMALLEST = 8 << 20  # bytes of weights. Exporting a smaller model would take longer than it ever saves


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _files(folder: Path) -> list[Path]:
    """Those that a network is made from. A folder may also hold checkpoints, logs and approved answers."""
    patterns = ("*config*.json", "*token*.json", "modules.json", "dialdoc.json", "*.safetensors", "*.bin", "[0-9]_*/*")
    return sorted({path for pattern in patterns for path in folder.glob(pattern) if path.is_file()})


def stamp_of(folder: Path) -> str:
    """Changes when the model in `folder` does, or the way in which it is exported."""
    return digest(_REVISION, [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in _files(folder)])


def load_network(kind: str, folder: Path, hardware: Hardware) -> Network:
    """The `embedder`, `reranker` or `extractor` in `folder`: on the engine where that can be, and else on torch."""
    if network := _on_engine(kind, folder, hardware):
        return network
    from dialdoc_agents.models.engine.graph import TorchNetwork
    from dialdoc_agents.models.graphs import load_graph

    return TorchNetwork(load_graph(kind, folder, hardware), hardware)


def _on_engine(kind: str, folder: Path, hardware: Hardware) -> Network | None:
    """The model's export, which is made now if there is none. None if torch should run the model."""
    if not hardware.int8 or sum(path.stat().st_size for path in _files(folder)) < SMALLEST:
        return None
    # An export is compiled for one kind of CPU, and machines may share a cache.
    machine = sorted(CPU_FEATURES), os.environ.get("ONEDNN_MAX_CPU_ISA"), version("openvino")
    export = cache_folder() / "engine" / digest(kind, str(folder.resolve()), machine) / stamp_of(folder)
    try:
        if export.exists():
            try:
                return _open(export)
            except DialdocError:
                shutil.rmtree(export, ignore_errors=True)
        _export(kind, folder.resolve(), export)
        return _open(export)
    except _BadModelError:
        return None  # loading it with torch raises the same error here
    except (DialdocError, OSError, ImportError) as error:
        print(f"The {kind} runs on torch this time, which is slower. {error}", file=sys.stderr)
        return None


class _BadModelError(Exception):
    pass


def _open(export: Path) -> Network | None:
    from dialdoc_agents.models.engine.compiled import CompiledNetwork

    record = read_json(export / RECORD_FILE)
    try:
        if record["precision"] is None:
            return None
        # OpenVINO may crash on a file that was cut off, say by a copy of the cache to a full disk.
        sizes = {name: (export / name).stat().st_size for name in record["sizes"]}
        require(sizes == record["sizes"], "a file has changed")
        return CompiledNetwork(export, Facts(**record["facts"]), record["precision"])
    except ImportError:
        raise
    except Exception as error:  # tokenizers raises nothing more specific
        raise DialdocError(f"{export} is damaged: {error}") from error


def _export(kind: str, folder: Path, export: Path) -> None:
    """In a process of its own, so that this one is spared torch, and tracing meets no other thread."""
    with locked(export.parent.with_suffix(".lock")):
        if export.exists():
            return
        print(f"Preparing the {kind} for this CPU. This happens once.", file=sys.stderr)
        remove_scratch(export)
        with writing_folder(export) as draft:
            command = [sys.executable, "-P", "-m", "dialdoc_agents.models.engine.export", kind, str(folder), str(draft)]
            paths = os.pathsep.join(filter(None, sys.path))  # it must import what this process does
            result = run(
                command, env=os.environ | {"PYTHONPATH": paths}, capture_output=True, text=True, errors="replace"
            )
            if result.returncode == BAD_MODEL:
                raise _BadModelError
            if result.returncode:
                cause = result.stderr.strip().rpartition("\n")[2] or f"it ended with status {result.returncode}"
                raise DialdocError(f"Its export failed (DIALDOC_PRECISION=bf16 skips it): {cause}")
        if refusal := read_json(export / RECORD_FILE).get("refusal"):
            print(f"{folder} stays on torch, which is slower: {refusal}", file=sys.stderr)
        _remove_outdated(export)


def _remove_outdated(newest: Path) -> None:
    """Delete the exports of this model's earlier weights, and of models that are gone."""
    for export in newest.parents[1].glob("*/[!.]*"):
        try:
            gone = not Path(read_json(export / RECORD_FILE)["source"]).exists()
        except DialdocError:  # another process is deleting it
            continue
        if export != newest and (gone or export.parent == newest.parent):
            shutil.rmtree(export, ignore_errors=True)
