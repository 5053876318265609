"""Metrics that ParlAI lacks. Each adds up exactly across batches and ranks."""

import math

import numpy as np
from numpy.typing import ArrayLike
from parlai.core.metrics import AverageMetric, Metric

from dialdoc_agents.data.scores.bleu import bleu


class PerplexityMetric(AverageMetric):
    def value(self) -> float:
        return math.exp(min(super().value(), 700))  # above that, a float overflows


class CorpusBleuMetric(Metric):
    def __init__(self, statistics: ArrayLike) -> None:
        self._statistics = np.asarray(statistics)

    def __add__(self, other: CorpusBleuMetric | None) -> CorpusBleuMetric:
        return self if other is None else CorpusBleuMetric(self._statistics + other._statistics)

    def value(self) -> float:
        return bleu(self._statistics)
