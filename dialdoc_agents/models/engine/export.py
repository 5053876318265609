"""Traces a torch module, quantises it, checks it against torch, and writes it compiled for this CPU.

Run as: python -m dialdoc_agents.models.engine.export KIND MODEL_FOLDER OUTPUT_FOLDER
"""

import io
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.common.storage import write_json
from dialdoc_agents.models.device import Hardware
from dialdoc_agents.models.engine.compiled import MODEL_FILE, TOKENIZER_FILE, WORDS_FILE
from dialdoc_agents.models.engine.graph import Graph, TorchNetwork, tensors
from dialdoc_agents.models.engine.library import core, ov
from dialdoc_agents.models.engine.network import BAD_MODEL, RECORD_FILE, Inputs
from dialdoc_agents.models.engine.quantise import quantise
from dialdoc_agents.models.graphs import load_graph

_TOLERANCE = 0.2  # of the outputs' own spread
_CHECKED = 6  # samples


class _Tracing(Hardware):
    attention = "eager"  # OpenVINO fuses plain attention by itself


_TRACING = _Tracing("cpu", bf16=False)


def _error(compiled: Any, samples: Sequence[Inputs], expected: Sequence[NDArray]) -> float:
    """How far the first output is from torch's, as a share of how much that output varies."""
    found = np.concatenate([compiled(sample)[0].ravel() for sample in samples])
    wanted = np.concatenate([output.ravel() for output in expected])
    found, wanted = found[np.isfinite(wanted)], wanted[np.isfinite(wanted)]
    return float(np.sqrt(np.mean((found - wanted) ** 2)) / (wanted.std() + 1e-9))


def _doubled(sample: Inputs) -> Inputs:
    return {name: np.concatenate([row, row]) for name, row in sample.items()}


def _convert(graph: Graph, sample: Inputs) -> Any:
    inputs = tensors(_doubled(sample), torch.device("cpu"))  # torch takes a size of 1 to be fixed
    shapes = {name: [torch.export.Dim.AUTO] * tensor.ndim for name, tensor in inputs.items()}
    with torch.no_grad():
        program = torch.export.export(graph, (), inputs, dynamic_shapes=shapes)
    return ov.convert_model(program.run_decompositions({}))  # this flattens autocast blocks, which OpenVINO misreads


def _compile(graph: Graph, samples: Sequence[Inputs]) -> tuple[Any, dict[str, Any]]:
    """In int8 or, if this model suffers from that, in fp32."""
    *checked, last = samples[-_CHECKED:]
    checked.append(_doubled(last))  # a trace may fix the batch's size
    expected = [TorchNetwork(graph, _TRACING)(sample)[0] for sample in checked]
    exact = _convert(graph, samples[0])
    quantise(small := exact.clone(), samples)
    for precision, model in (("int8", small), ("fp32", exact)):
        compiled = core.compile_model(model, "CPU")
        if (error := _error(compiled, checked, expected)) <= _TOLERANCE:
            return compiled, {"precision": precision, "error": error}
    raise RuntimeError("its export disagrees with torch")


def export(kind: str, source: Path, folder: Path) -> None:
    graph = load_graph(kind, source, _TRACING).eval()
    samples = graph.samples()
    try:
        compiled, record = _compile(graph, samples)
    except MemoryError, OSError:  # the next attempt may fare better
        raise
    except Exception as error:  # torch and OpenVINO raise many kinds for an architecture that they can't trace
        record = {"precision": None, "refusal": " ".join(str(error).split())[:300] or repr(error)}
    else:
        compiled.export_model(blob := io.BytesIO())
        (folder / MODEL_FILE).write_bytes(blob.getbuffer())
        graph.tokenizer.save(str(folder / TOKENIZER_FILE), pretty=False)
        if graph.keeps_word_vectors:
            np.save(folder / WORDS_FILE, TorchNetwork(graph, _TRACING).word_vectors)
    record["sizes"] = {path.name: path.stat().st_size for path in folder.iterdir()}
    write_json(folder / RECORD_FILE, {"source": str(source), "facts": asdict(graph.facts), **record})


def main(kind: str, source: str, folder: str) -> int:
    try:
        export(kind, Path(source), Path(folder))
    except DialdocError:
        return BAD_MODEL
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
