"""Evaluates a shortlist that was stored as LightGBM's trees, with numpy alone.

Every row goes down every tree at once. A node holds one bit for each row, which says whether the row reaches it.
"""

import re

import numpy as np
from numpy.typing import NDArray

from dialdoc_agents.common.errors import require
from dialdoc_agents.models.focused.layout import Floats


def _field(model: str, name: str, dtype: type) -> NDArray:
    """One of the trees' lists, for all of them in a row."""
    return np.array(" ".join(re.findall(f"\n{name}=(.*)", model)).split(), dtype)


class Trees:
    def __init__(self, model: str) -> None:
        """`model` is in LightGBM's text format, with numerical splits only."""
        leaves = _field(model, "num_leaves", np.int64)
        require(len(leaves) and "\nend of trees" in model, "The shortlist's trees are missing or cut off.")
        count, most = len(leaves), int(leaves.max())
        self._values = np.zeros((count, most))
        self._values[np.arange(most) < leaves[:, None]] = _field(model, "leaf_value", np.float64)

        # A test that many splits share is made once. Features are float32, so a threshold may be rounded down to that.
        exact = _field(model, "threshold", np.float64)
        thresholds = exact.astype(np.float32)
        thresholds = np.where(thresholds > exact, np.nextafter(thresholds, -np.inf), thresholds)
        features = _field(model, "split_feature", np.int64)
        _, kept, tests = np.unique(features << 32 | thresholds.view(np.uint32), return_index=True, return_inverse=True)
        self._features, self._thresholds = features[kept], thresholds[kept, None]

        # Nodes are numbered with the splits first, and then `most` leaves for each tree.
        self._splits, roots = len(tests), np.cumsum(leaves - 1) - (leaves - 1)
        tree = np.repeat(np.arange(count), leaves - 1)
        left, right = (
            np.where(child >= 0, roots[tree] + child, self._splits + tree * most + ~child)
            for child in (_field(model, side, np.int64) for side in ("left_child", "right_child"))
        )
        self._roots = nodes = roots[leaves > 1]
        self._levels: list[tuple[NDArray, ...]] = []
        while len(nodes):
            require(len(self._levels) < most, "The shortlist's trees are damaged.")
            self._levels.append((nodes, tests[nodes], left[nodes], right[nodes]))
            children = np.r_[left[nodes], right[nodes]]
            nodes = children[children < self._splits]

    def predict(self, features: Floats) -> NDArray[np.float64]:
        """The sum of the trees for each row of `features`, which is [rows, features] and has no NaN."""
        rows, (count, most) = len(features), self._values.shape
        columns = np.zeros((features.shape[1], -(-rows // 64) * 64), np.float32)
        columns[:, :rows] = features.T
        passes = np.packbits(columns[self._features] <= self._thresholds, axis=1).view(np.uint64)
        reached = np.zeros((self._splits + count * most, passes.shape[1]), np.uint64)
        reached[self._roots] = ~np.uint64(0)
        for nodes, tests, left, right in self._levels:
            here = reached.take(nodes, axis=0)
            reached[left] = goes_left = here & passes.take(tests, axis=0)
            reached[right] = here ^ goes_left

        at_leaf = reached[self._splits :].reshape(count, most, -1).swapaxes(0, 1)  # [leaves, trees, words]
        leaf = np.zeros((count, rows), np.min_scalar_type(most))
        for bit in range((most - 1).bit_length()):  # of the leaf's number
            has_bit = np.bitwise_or.reduce(at_leaf[np.flatnonzero(np.arange(most) >> bit & 1)])
            leaf += np.unpackbits(has_bit.view(np.uint8), axis=1, count=rows) * leaf.dtype.type(1 << bit)
        return np.asarray(self._values.take(leaf + most * np.arange(count)[:, None]).sum(axis=0))
