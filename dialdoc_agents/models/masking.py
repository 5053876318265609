"""Packs text into full sequences, and hides whole words in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dialdoc_agents.models.pretrained import encode

Ints = NDArray[np.int64]


@dataclass(frozen=True)
class Packed:
    ids: Ints
    words: Ints  # each token's word; -1 for special tokens


@dataclass(frozen=True)
class Masked:
    ids: Ints
    positions: Ints
    labels: Ints  # the original token at each position

    @property
    def weight(self) -> int:
        return len(self.positions)

    def __len__(self) -> int:
        return len(self.ids)


def pack(texts: Sequence[str], tokenizer: Any, length: int) -> list[Packed]:
    """Join the texts with separators, and cut between words into sequences of at most `length` tokens."""
    encoded = encode(tokenizer, list(texts))
    ids: list[int] = []
    words: list[int] = []
    for index, row in enumerate(encoded["input_ids"]):
        words += [len(ids) + word for word in encoded.word_ids(index)] + [-1]
        ids += [*row, tokenizer.sep_token_id]
    sequences: list[Packed] = []
    start, end = 0, len(ids) - 1
    while not sequences or start < end:
        stop = full = min(start + length - 2, end)
        while start < stop < end and words[stop] == words[stop - 1]:
            stop -= 1
        stop = stop if stop > start else full  # one word fills the whole sequence
        sequence = [tokenizer.cls_token_id, *ids[start:stop], tokenizer.sep_token_id]
        sequences.append(Packed(np.array(sequence), np.array([-1, *words[start:stop], -1])))
        start = stop
    return sequences


def mask_words(packed: Packed, tokenizer: Any, rate: float, rng: np.random.Generator) -> Masked:
    """Choose words until they hold `rate` of the tokens. As in BERT, 80% become masks, 10% noise, and 10% stay."""
    real = np.flatnonzero(packed.words >= 0)
    _, word_of, sizes = np.unique(packed.words[real], return_inverse=True, return_counts=True)
    order = rng.permutation(len(sizes))
    chosen = order[: np.searchsorted(np.cumsum(sizes[order]), rate * len(real)) + 1]
    hidden = np.isin(word_of, chosen)
    positions, fate = real[hidden], rng.random(len(sizes))[word_of[hidden]]
    noise = rng.integers(len(tokenizer), size=len(positions))
    ids = packed.ids.copy()
    ids[positions] = np.select([fate < 0.8, fate < 0.9], [tokenizer.mask_token_id, noise], ids[positions])
    return Masked(ids, positions, packed.ids[positions])
