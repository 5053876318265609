"""The shortlist's network: one hidden layer over a run's features."""

from dataclasses import dataclass
from threading import Lock

import numpy as np
from threadpoolctl import ThreadpoolController

from dialdoc_agents.models.focused.layout import Floats

_BLAS = ThreadpoolController().select(user_api="blas")
_limiting = Lock()  # the limit is the whole process's, so overlapping calls would restore the wrong one


def squashed(features: Floats) -> Floats:
    """Counts and distances, on the scale of the probabilities beside them."""
    return np.copysign(np.log1p(np.abs(features)), features)


@dataclass(frozen=True)
class Perceptron:
    hidden: Floats  # [features, width]
    bias: Floats  # [width]
    output: Floats  # [width]

    def predict(self, features: Floats) -> Floats:
        """On one thread: BLAS's others would go on spinning afterwards, and slow the encoder by a fifth."""
        with _limiting, _BLAS.limit(limits=1):
            return np.maximum(squashed(features) @ self.hidden + self.bias, 0) @ self.output
