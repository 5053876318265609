"""Cuts long work into pieces, for progress bars and bounded memory."""

from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


def batches(items: Sequence[T], size: int = 32) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
