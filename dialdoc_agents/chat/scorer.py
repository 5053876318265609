"""The two kinds of small fitted model that the chat's stages use."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Features = Mapping[str, ArrayLike]  # by name: a value for each candidate, or one for all of them


def sigmoid(scores: ArrayLike) -> Floats:
    return np.asarray((1 + np.tanh(np.asarray(scores) / 2)) / 2)


def softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max())
    return np.asarray(odds / odds.sum())


def as_matrix(features: Features, names: list[str]) -> Floats:
    """[candidates, names]"""
    matrix = np.empty((len(names), max(getattr(value, "size", 1) for value in features.values())), np.float32)
    for row, name in zip(matrix, names, strict=True):
        row[:] = features[name]
    return matrix.T


@dataclass(frozen=True)
class Scorer:
    """A linear score plus one hidden layer. It names the features that it uses, so stored weights outlive new ones."""

    inputs: dict[str, list[float]]  # for each feature: its linear weight, then its weight in each hidden unit
    biases: list[float]  # likewise
    outputs: list[float]  # the weight of each hidden unit

    @cached_property
    def _matrix(self) -> Floats:
        return np.array(list(self.inputs.values()), np.float32)

    def __call__(self, features: Features) -> Floats:
        sums = as_matrix(features, list(self.inputs)) @ self._matrix + self.biases
        return np.asarray(sums[:, 0] + np.tanh(sums[:, 1:]) @ self.outputs)


def phrasing_of(text: str) -> set[str]:
    """A turn's words, how it opens, and roughly how long it is."""
    words = re.findall(r"[^\W_]+|\?", text.lower())
    openings = (f"^{' '.join(words[:count])}" for count in (1, 2, 3))
    return {"", *words[:30], *openings, f"#{int(2 * np.log2(len(words) + 1))}"}


@dataclass(frozen=True)
class Phrasing:
    """A linear model of how a turn is put. It knows only words that many collections share, and so no topics."""

    weights: dict[str, float]

    def __call__(self, text: str) -> float:
        return sum(self.weights.get(mark, 0.0) for mark in sorted(phrasing_of(text)))
