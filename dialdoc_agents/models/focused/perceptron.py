"""The shortlist's network: one hidden layer over a run's features."""

from dataclasses import dataclass

import numpy as np

from dialdoc_agents.models.focused.layout import Floats


def squashed(features: Floats) -> Floats:
    """Counts and distances, on the scale of the probabilities beside them."""
    return np.copysign(np.log1p(np.abs(features)), features)


@dataclass(frozen=True)
class Perceptron:
    hidden: Floats  # [features, width]
    bias: Floats  # [width]
    output: Floats  # [width]

    def predict(self, features: Floats) -> Floats:
        return np.maximum(squashed(features) @ self.hidden + self.bias, 0) @ self.output
