"""Seconds a turn for span choice, side by side on the same random validation turns, as a Markdown table.

    python projects/benchmarks/speed.py --data DOC2DIAL [NAME=MODEL ...] [--haystack PYTHON] [--out FILE]

Each row is a new process, which warms up on other documents and then sees each turn once. PYTHON is an interpreter
with `transformers-haystack` installed. Run it on an otherwise idle machine.
"""

import argparse
import json
import os
import random
import subprocess
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from tables import header, machine, row

from dialdoc_agents.data.dialogue import Query, examples_of
from dialdoc_agents.data.doc2dial import Doc2Dial
from dialdoc_agents.documents.document import Document
from dialdoc_agents.models.device import CPU_FEATURES, Hardware
from dialdoc_agents.models.folders import load_extractor
from dialdoc_agents.zoo.catalogue import locate

_SPARE = 4  # turns that warm a reader up, and on which the tuned peer is chosen
_WITHOUT_BF16 = {"ONEDNN_MAX_CPU_ISA": "AVX512_CORE_VNNI"}


def seconds(run: Callable[[Sequence[Any]], object], inputs: Sequence[Any]) -> float:
    """For each input, given one at a time."""
    start = time.perf_counter()
    for item in inputs:
        run([item])
    return (time.perf_counter() - start) / len(inputs)


@dataclass(frozen=True)
class Draw:
    data: str
    turns: int
    seed: int
    long: bool = False

    def queries(self) -> tuple[list[Query], list[Query]]:
        """The turns to time, and spare ones about other documents."""
        data = Doc2Dial(self.data)
        queries = [example.query for example in examples_of(data.dialogues("validation"))]
        random.Random(self.seed).shuffle(queries)
        timed = queries[: self.turns]
        used = {query.document.id for query in timed}
        spare = [query for query in queries if query.document.id not in used][:_SPARE]
        if not spare:
            raise SystemExit("--turns leaves no document to warm up on.")
        return [lengthened(query, data.documents) for query in timed] if self.long else timed, spare


def as_pairs(queries: Sequence[Query]) -> list[tuple[str, str]]:
    histories = (" ".join(f"{turn.role}: {turn.text}" for turn in reversed(query.history)) for query in queries)
    return [(" ".join(text.split()[:100]), q.document.text) for text, q in zip(histories, queries, strict=True)]


def lengthened(query: Query, documents: list[Document]) -> Query:
    """The turn's document in the middle of other documents, ten times as long in all."""
    own = query.document.units()
    others = [unit for document in random.Random(query.document.id).sample(documents, 100) for unit in document.units()]
    size = 0
    extra = [unit for unit in others if (size := size + len(unit)) <= 9 * len(query.document.text)]
    return replace(
        query, document=Document.from_units("long", extra[: len(extra) // 2] + own + extra[len(extra) // 2 :])
    )


def peer(precision: str, attentions: list[str], draw: Draw) -> tuple[float, str]:
    """Plain transformers, with whichever attention is fastest on the spare turns."""
    from baselines import UsualReader

    timed, spare = map(as_pairs, draw.queries())
    readers = {attention: UsualReader(precision, attention) for attention in attentions}
    for reader in readers.values():
        reader(spare[:1])
    best = attentions[0] if len(readers) == 1 else min(readers, key=lambda name: seconds(readers[name], spare))
    return seconds(readers[best], timed), f"{precision}, {best} attention"


def ours(model: str, draw: Draw) -> tuple[float, str]:
    timed, spare = draw.queries()
    extractor: Any = load_extractor(locate(model), Hardware.detect(cuda=False))
    extractor.rank(spare)
    precisions = {member.network.precision for member in getattr(extractor, "members", [extractor])}
    return seconds(extractor.rank, timed), ", ".join(sorted(precisions))


def haystack(python: str, draw: Draw) -> tuple[float, str]:
    command, pairs = [python, str(Path(__file__).with_name("baselines.py"))], as_pairs(draw.queries()[0])
    return float(subprocess.check_output(command, input=json.dumps(pairs), text=True)), "fp32"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="*", default=[f"{name}=zoo:dialdoc/{name}/model" for name in ("base", "fast")])
    parser.add_argument("--data", required=True)
    parser.add_argument("--turns", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--long", action="store_true", help="add rows for new documents, ten times as long")
    parser.add_argument("--haystack")
    args = parser.parse_args()
    draw, has_bf16 = Draw(args.data, args.turns, args.seed), "AVX512BF16" in CPU_FEATURES
    times: dict[str, float] = {}

    def measure(name: str, reader: Callable[[Draw], tuple[float, str]], on: Draw = draw, **environment: str) -> None:
        start = partial(_set_environment, environment)
        with ProcessPoolExecutor(1, get_context("spawn"), start) as process:
            times[name], how = process.submit(reader, on).result()
        # The tuned peer needs bf16, and neither peer is timed on long documents.
        peers = () if on.long else ("usual",) if environment == _WITHOUT_BF16 else ("usual", "tuned")
        ratios = (f"{times[b] / times[name]:.1f}" if b in peers and b in times else "" for b in ("usual", "tuned"))
        row(name, how, f"{times[name]:.3f}", *ratios)

    print(f"{args.turns} turns drawn with seed {args.seed}, on {machine()}.")
    header("reader", "computes in", "seconds a turn", "times the usual", "times the tuned")
    measure("usual", partial(peer, "fp32", ["sdpa"]))
    measure("tuned", partial(peer, "bf16" if has_bf16 else "fp32", ["sdpa", "eager"]))
    if args.haystack:
        measure("Haystack", partial(haystack, args.haystack), draw, HAYSTACK_TELEMETRY_ENABLED="False")
    for name, model in (pair.split("=", 1) for pair in args.models):
        measure(name, reader := partial(ours, model))
        if has_bf16 and Hardware.detect(cuda=False).int8:
            measure(f"{name}, with the CPU's bf16 turned off", reader, draw, **_WITHOUT_BF16)
        if args.long:
            measure(f"{name}, on documents ten times as long", reader, replace(draw, long=True))


def _set_environment(variables: dict[str, str]) -> None:
    os.environ.update(variables)


if __name__ == "__main__":
    main()
