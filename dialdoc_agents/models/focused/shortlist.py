"""Gradient-boosted trees that rank every short run of units in a few milliseconds."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dialdoc_agents.common.storage import expecting, read_versioned, write_versioned
from dialdoc_agents.data.dialogue import Example, Query
from dialdoc_agents.models.candidates import log_softmax
from dialdoc_agents.models.focused.features import Runs, describe
from dialdoc_agents.models.focused.layout import Floats, Ints
from dialdoc_agents.models.focused.trees import Trees

FOLDS = 4
SHORTLIST_FILE = "shortlist.json"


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
        self._full, *self._folds = map(Trees, models)

    def score(self, query: Query, *, training_on: Example | None = None) -> Scored:
        trees = self._folds[fold_of(training_on)] if training_on and self._folds else self._full
        runs = describe(query)
        return Scored(runs, log_softmax(trees.predict(runs.features)).astype(np.float32))

    def write(self, path: Path, *, with_folds: bool = False) -> None:
        write_versioned(path, {"fingerprint": self.fingerprint, "models": self.models[: None if with_folds else 1]})

    @classmethod
    def read(cls, path: Path) -> "Shortlist":
        content = read_versioned(path)
        with expecting(path, "a shortlist"):
            return cls(content["models"], content["fingerprint"])


def fold_of(example: Example) -> int:
    return zlib.crc32(example.dialogue_id.encode()) % FOLDS
