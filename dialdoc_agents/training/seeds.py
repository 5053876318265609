"""A recipe repeated with several seeds, and the mean and spread of its scores."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, stdev

from dialdoc_agents.common.errors import require
from dialdoc_agents.common.storage import read_json, write_versioned
from dialdoc_agents.training.recipes import outputs, trains

SCORES_FILE = "seeds.json"
_METRICS = ("em", "f1", "bleu", "ppl", "document_recall")


@dataclass(frozen=True)
class Spread:
    stage: str
    metric: str
    values: dict[int, float]  # by seed

    def __str__(self) -> str:
        values = [value * (1 if self.metric == "ppl" else 100) for value in self.values.values()]
        each = ", ".join(f"{value:.1f}" for value in values)
        return f"{self.stage} {self.metric}: mean {mean(values):.1f}, standard deviation {stdev(values):.1f} ({each})"


def _name(stage: str, seed: int) -> str:
    return f"{stage}, seed {seed}"


def for_seeds(stages: Mapping[str, list[str]], folder: Path, seeds: Sequence[int]) -> dict[str, list[str]]:
    """Each training, and each stage that builds on one, once for each seed, in `folder`/seed-N. The rest is shared."""
    require(len(set(seeds)) == len(seeds) > 1 and min(seeds) >= 0, "--seeds takes two or more seeds, as in 0 1 2.")
    repeated: dict[str, list[str]] = {}
    seeded: list[str] = []

    def is_seeded(word: str) -> bool:
        return any(Path(os.path.normpath(word)).is_relative_to(output) for output in seeded)

    for name, arguments in stages.items():
        if not trains(arguments) and not any(map(is_seeded, arguments)):
            repeated[name] = arguments
            continue
        require(
            all(Path(output).is_relative_to(folder) for output in outputs(arguments)) and "--seed" not in arguments,
            f"With --seeds, stage {name!r} must write under $out, and have no --seed of its own.",
        )
        seeded += outputs(arguments)
        for seed in seeds:
            own = folder / f"seed-{seed}"
            moved = [str(own / Path(word).relative_to(folder)) if is_seeded(word) else word for word in arguments]
            repeated[_name(name, seed)] = moved + ["--seed", str(seed)] * trains(arguments)
    require(seeded, "This recipe trains nothing, so --seeds would change nothing.")
    return repeated


def _scores(arguments: list[str]) -> dict[str, float]:
    """A training's final validation report, or what eval_model wrote to --report-filename."""
    for output in outputs(arguments) if arguments[0] == "parlai" else ():
        if trains(arguments) and (path := Path(f"{output}.trainstats")).exists():
            return dict(read_json(path).get("final_valid_report", {}))
        if output.endswith(".json"):
            return dict(read_json(Path(output)).get("report", {}))
    return {}


def summarise(
    names: Sequence[str], repeated: Mapping[str, list[str]], folder: Path, seeds: Sequence[int]
) -> list[Spread]:
    """`repeated` is from `for_seeds`, and has been run. The figures are also written in `folder`."""
    spreads = []
    for name in (name for name in names if name not in repeated):
        scores = {seed: _scores(repeated[_name(name, seed)]) for seed in seeds}
        shared = [metric for metric in _METRICS if all(metric in report for report in scores.values())]
        spreads += [Spread(name, metric, {seed: scores[seed][metric] for seed in seeds}) for metric in shared]
    rows = [
        vars(spread) | {"mean": mean(spread.values.values()), "standard_deviation": stdev(spread.values.values())}
        for spread in spreads
    ]
    write_versioned(folder / SCORES_FILE, {"scores": rows})
    return spreads
