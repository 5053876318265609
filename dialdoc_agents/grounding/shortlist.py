"""Gradient-boosted trees that rank every short run of units in a few milliseconds."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import lightgbm
import numpy as np
from scipy.special import log_softmax
from tqdm import tqdm

from dialdoc_agents.corpus.dialogue import Example, Query
from dialdoc_agents.errors import require
from dialdoc_agents.grounding.features import Runs, describe
from dialdoc_agents.grounding.layout import Floats, Ints
from dialdoc_agents.grounding.matching import MAX_RUN
from dialdoc_agents.storage import expecting, read_versioned, write_versioned

FOLDS = 4
MAX_EXAMPLES = 20_000  # fitting holds about 150 kB for each
_FAR_RUNS = 100  # sampled for each example, beside all the runs near its gold span
_PARTIAL_CREDIT = 0.1
_MAX_TREES = 600
_PARAMETERS = {
    "learning_rate": 0.08,
    "num_leaves": 31,
    "feature_fraction": 0.2,
    "max_bin": 63,
    "min_data_in_leaf": 50,
    "lambda_l2": 10,
    "force_col_wise": True,
    "deterministic": True,
    "feature_pre_filter": False,
    "verbose": -1,
}


@dataclass(frozen=True)
class Scored:
    runs: Runs
    scores: Floats  # [runs], log-probabilities


def soft_targets(first: Ints, last: Ints, gold: tuple[int, int], partial_credit: float) -> Floats:
    """Most of the mass goes to the run closest to the gold units, the rest by overlap. Zero if none overlaps."""
    shared = (np.minimum(last, gold[1]) - np.maximum(first, gold[0]) + 1).clip(min=0)
    overlap = shared / (np.maximum(last, gold[1]) - np.minimum(first, gold[0]) + 1)
    if not overlap.any():
        return np.zeros(len(first), np.float32)
    targets = partial_credit * overlap / overlap.sum()
    targets[overlap.argmax()] += 1 - partial_credit
    return np.asarray(targets, np.float32)


class Shortlist:
    """The trees and, during training, one more set for each fold that has never seen that fold's dialogues.

    The encoder learns how far to trust the shortlist, so it must be trained on scores as fallible as later ones.
    """

    def __init__(self, models: Sequence[str], fingerprint: int = 0) -> None:
        self.models, self.fingerprint = list(models), fingerprint
        self._full, *self._folds = (lightgbm.Booster(model_str=model) for model in models)

    def score(self, query: Query, *, training_on: Example | None = None) -> Scored:
        trees = self._folds[_fold(training_on)] if training_on and self._folds else self._full
        runs = describe(query)
        return Scored(runs, log_softmax(trees.predict(runs.features, num_threads=1)).astype(np.float32))

    def write(self, path: Path, *, with_folds: bool = False) -> None:
        write_versioned(path, {"fingerprint": self.fingerprint, "models": self.models[: None if with_folds else 1]})

    @classmethod
    def read(cls, path: Path) -> "Shortlist":
        content = read_versioned(path)
        with expecting(path, "a shortlist"):
            return cls(content["models"], content["fingerprint"])

    @classmethod
    def fit(cls, examples: Sequence[Example], *, threads: int = 0) -> "Shortlist":
        rng = np.random.default_rng(0)
        chosen = [examples[index] for index in np.sort(rng.permutation(len(examples))[:MAX_EXAMPLES])]
        lists = [_sample_runs(example, rng) for example in tqdm(chosen, "Describing turns", disable=None)]
        lists = [entry for entry in lists if entry.targets.any()]
        require(lists, "No training turn has a gold span that the shortlist could learn from.")
        parameters = _PARAMETERS | {"num_threads": threads}
        data = lightgbm.Dataset([entry.features for entry in lists], params=parameters).construct()
        owner = np.repeat(np.arange(len(lists)), [len(entry.targets) for entry in lists])
        models = []
        for held_out in tqdm([None, *range(FOLDS)], "Fitting the shortlist", disable=None):
            kept = [index for index, entry in enumerate(lists) if entry.fold != held_out] or list(range(len(lists)))
            rows = data.subset(np.flatnonzero(np.isin(owner, kept)).tolist())
            objective = _SoftmaxOverRuns([lists[index] for index in kept])
            trees = min(_MAX_TREES, 20 + len(kept) // 4)
            models.append(lightgbm.train(parameters | {"objective": objective}, rows, trees).model_to_string())
        return cls(models, fingerprint(examples))


def fingerprint(examples: Sequence[Example]) -> int:
    return zlib.crc32(repr([(example.id, example.gold.start, example.gold.end) for example in examples]).encode())


def _fold(example: Example) -> int:
    return zlib.crc32(example.dialogue_id.encode()) % FOLDS


@dataclass(frozen=True)
class _List:
    features: Floats
    targets: Floats
    log_weights: Floats  # how many runs each sampled one stands for
    fold: int


def _sample_runs(example: Example, rng: np.random.Generator) -> _List:
    runs, (first, last) = describe(example.query), example.gold.units
    chance = np.where(np.abs(runs.first - first) <= 4, 1, min(1, _FAR_RUNS / len(runs.first)))
    kept = rng.random(len(chance)) < chance
    gold = first, min(last, first + MAX_RUN - 1)
    targets = soft_targets(runs.first[kept], runs.last[kept], gold, _PARTIAL_CREDIT)
    return _List(runs.features[kept], targets, -np.log(chance[kept]), _fold(example))


class _SoftmaxOverRuns:
    """Cross-entropy over each turn's runs. Unlike LightGBM's ranking losses, it gives true log-probabilities."""

    def __init__(self, lists: list[_List]) -> None:
        self._sizes = np.array([len(entry.targets) for entry in lists])
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._targets = np.concatenate([entry.targets for entry in lists])
        self._log_weights = np.concatenate([entry.log_weights for entry in lists])

    def __call__(self, scores: Floats, _: lightgbm.Dataset) -> tuple[Floats, Floats]:
        scores = scores + self._log_weights
        odds = np.exp(scores - np.repeat(np.maximum.reduceat(scores, self._starts), self._sizes))
        chance = odds / np.repeat(np.add.reduceat(odds, self._starts), self._sizes)
        return chance - self._targets, chance * (1 - chance) + 1e-6
