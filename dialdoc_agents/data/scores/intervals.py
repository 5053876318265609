"""95% intervals by bootstrap. Whole dialogues are resampled, because a dialogue's turns rise and fall together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 2000
FEWEST_DIALOGUES = 5  # resampling fewer says nothing


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{100 * self.value:.1f} ({100 * self.low:.1f} to {100 * self.high:.1f})"


def bootstrap(rows: ArrayLike, dialogues: Sequence[str], statistic: Callable[[NDArray[np.float64]], float]) -> Estimate:
    """`rows` has counts for each turn, and `statistic` turns their sum into a score."""
    counts = np.asarray(rows, np.float64)
    names, owner = np.unique(dialogues, return_inverse=True)
    sums = np.zeros((len(names), counts.shape[1]))
    np.add.at(sums, owner, counts)
    draws = np.random.default_rng(0).multinomial(len(names), np.full(len(names), 1 / len(names)), RESAMPLES)
    low, high = np.percentile([statistic(total) for total in draws @ sums], [2.5, 97.5])
    return Estimate(statistic(sums.sum(axis=0)), float(low), float(high))


def mean(values: ArrayLike, dialogues: Sequence[str]) -> Estimate:
    """For a paired comparison, pass the difference between two systems on each turn."""
    rows = np.column_stack([np.asarray(values), np.ones(len(dialogues))])
    return bootstrap(rows, dialogues, lambda total: float(total[0] / total[1]))
