"""Seconds a turn for span choice, side by side on the same validation turns, as a Markdown table.

    python projects/benchmarks/speed.py --data DOC2DIAL NAME=MODEL ... [--haystack PYTHON] [--out FILE]

PYTHON is an interpreter with `transformers-haystack` installed. Run it on an otherwise idle machine.
"""

import argparse
import json
import os
import random
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import baselines
import torch

from dialdoc_agents.common.storage import write_json
from dialdoc_agents.data.dialogue import Query, examples_of
from dialdoc_agents.data.doc2dial import Doc2Dial
from dialdoc_agents.documents.document import Document
from dialdoc_agents.models.device import Hardware
from dialdoc_agents.models.folders import load_extractor
from dialdoc_agents.zoo.catalogue import locate


def seconds(run: Callable[[Sequence[Any]], object], inputs: Sequence[Any], batch: int = 1) -> float:
    start = time.perf_counter()
    for at in range(0, len(inputs), batch):
        run(inputs[at : at + batch])
    return (time.perf_counter() - start) / len(inputs)


def as_pair(query: Query) -> tuple[str, str]:
    history = " ".join(f"{turn.role}: {turn.text}" for turn in reversed(query.history))
    return " ".join(history.split()[:100]), query.document.text


def lengthened(query: Query, documents: list[Document]) -> Query:
    """The turn's document in the middle of other documents, ten times as long in all."""
    own = query.document.units()
    others = [unit for document in random.Random(query.document.id).sample(documents, 100) for unit in document.units()]
    size = 0
    extra = [unit for unit in others if (size := size + len(unit)) <= 9 * len(query.document.text)]
    return replace(
        query, document=Document.from_units("long", extra[: len(extra) // 2] + own + extra[len(extra) // 2 :])
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--data", required=True)
    parser.add_argument("--turns", type=int, default=24)
    parser.add_argument("--haystack")
    parser.add_argument("--out", type=Path, help="for plot.py")
    args = parser.parse_args()
    data, hardware = Doc2Dial(args.data), Hardware.detect(cuda=False)
    # Evenly spaced by document length, so that a few turns cost what the whole split does.
    ordered = sorted((e.query for e in examples_of(data.dialogues("validation"))), key=lambda q: len(q.document.text))
    queries = [ordered[(2 * number + 1) * len(ordered) // (2 * args.turns)] for number in range(args.turns)]
    pairs = [as_pair(query) for query in queries]
    times: dict[str, float] = {}

    def row(name: str, single: float, *others: float) -> None:
        times[name] = single
        cells = [f"{value:.3f}" for value in (single, *others)] + [""] * (3 - len(others))
        speedups = [f"{times[base] / single:.1f}" if base in times else "" for base in ("usual", "tuned")]
        print(f"| {name} | {' | '.join(cells + speedups)} |", flush=True)

    print(
        "| reader | a turn | batched | new document | document 10x as long | x usual | x tuned |\n" + "|---" * 7 + "|"
    )
    for name, dtype in (("usual", torch.float32), ("tuned", hardware.dtype)):
        reader = baselines.UsualReader(dtype)
        reader(pairs[:2])
        row(name, seconds(reader, pairs), seconds(reader, pairs, 16))
    if hardware.attention:
        row("tuned, with our attention", seconds(baselines.UsualReader(hardware.dtype, hardware.attention), pairs))
    if args.haystack:
        environment = os.environ | {"HAYSTACK_TELEMETRY_ENABLED": "False"}
        command = [args.haystack, baselines.__file__]
        row("Haystack", float(subprocess.check_output(command, input=json.dumps(pairs), text=True, env=environment)))
    for name, model in (pair.split("=", 1) for pair in args.models):
        rank = load_extractor(locate(model), hardware).rank
        rank(ordered[:3])
        cold = seconds(rank, [replace(q, document=replace(q.document, id=f"{name}{n}")) for n, q in enumerate(queries)])
        rank(queries)
        figures = [seconds(rank, queries), seconds(rank, queries, 16), cold]
        if "paper" not in name:  # whose cost simply grows with the document
            rank(long := [lengthened(query, data.documents) for query in queries])
            figures.append(seconds(rank, long))
        row(name, *figures)
    if args.out:
        write_json(args.out, times)


if __name__ == "__main__":
    main()
