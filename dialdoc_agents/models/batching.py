"""Cuts work into batches, and groups inputs of similar length so that little is padded."""

from collections.abc import Callable, Iterable, Sequence, Sized
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    import torch


def batches[T](items: Sequence[T], size: int = 32) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def by_length(items: Sequence[Sized], tokens: int) -> list[list[int]]:
    """Indices in groups of at most `tokens` once padded. An item longer than that goes alone."""
    groups: list[list[int]] = []
    for index in sorted(range(len(items)), key=lambda index: -len(items[index])):
        if groups and (len(groups[-1]) + 1) * len(items[groups[-1][0]]) <= tokens:
            groups[-1].append(index)
        else:
            groups.append([index])
    return groups


def in_groups[S: Sized, T](items: Sequence[S], tokens: int, read: Callable[[list[S]], Iterable[T]]) -> list[T]:
    """Apply `read` to groups of similar length, and return its results in the order of `items`."""
    results: dict[int, T] = {}
    for group in by_length(items, tokens):
        results.update(zip(group, read([items[index] for index in group]), strict=True))
    return [results[index] for index in range(len(items))]


def stacked(rows: Sequence[ArrayLike], value: float = 0, length: int = 0) -> NDArray:
    """The rows as one array, each filled up with `value` to `length`, or to the longest."""
    arrays = [np.asarray(row) for row in rows]
    shape = (len(arrays), max(length, *map(len, arrays)), *arrays[0].shape[1:])
    result = np.full(shape, value, arrays[0].dtype)
    for target, array in zip(result, arrays, strict=True):
        target[: len(array)] = array
    return result


def padded(rows: Sequence[ArrayLike], value: float, device: torch.device) -> torch.Tensor:
    import torch

    return torch.from_numpy(stacked(rows, value)).to(device)


def attention_mask(rows: Sequence[Sized], device: torch.device) -> torch.Tensor | None:
    """None when nothing is padded, which lets attention take its fastest path."""
    if len({len(row) for row in rows}) == 1:
        return None
    return padded([np.ones(len(row), np.int64) for row in rows], 0, device)
