"""A document's tokens, and the overlapping windows that the paper's reader takes them in."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from dialdoc_agents.common.errors import require
from dialdoc_agents.documents.document import Document
from dialdoc_agents.models.focused.layout import Ints


@dataclass(frozen=True)
class Tokens:
    ids: Ints
    starts: Ints  # character offsets, without the token's white space
    ends: Ints
    words: Ints  # which white-space-separated word the token is in
    visible: NDArray[np.bool_]  # False for pure white space, where no span starts or ends

    @classmethod
    def of(cls, document: Document, tokenizer: Tokenizer) -> Tokens:
        encoded = tokenizer.encode(document.text, add_special_tokens=False)
        require(encoded.ids, f"Document {document.id!r} has no text that this encoder can read.")
        starts, ends = np.array(encoded.offsets).T
        word_starts, word_ends = np.array([word.span() for word in re.finditer(r"\S+", document.text)]).T
        words = np.searchsorted(word_ends, starts, side="right").clip(max=len(word_ends) - 1)
        starts, ends = np.maximum(starts, word_starts[words]), np.minimum(ends, word_ends[words])
        return cls(np.array(encoded.ids), starts, ends, words, starts < ends)

    def covering(self, start: int, end: int) -> tuple[int, int]:
        """The first and last visible token in a range of characters, or the nearest one if it has none."""
        visible = np.flatnonzero(self.visible)
        first = min(int(np.searchsorted(self.ends[visible], start, side="right")), len(visible) - 1)
        last = max(int(np.searchsorted(self.starts[visible], end)) - 1, first)
        return int(visible[first]), int(visible[last])


def longest_span(room: int) -> int:
    """The most tokens in a span. It binds only on text with very many tokens a word, and keeps windows advancing."""
    return room * 3 // 4


def cut_windows(words: Ints, room: int, span_words: int) -> list[range]:
    """Windows of at most `room` tokens that overlap just enough for every permitted span to fit whole in one."""
    windows = [range(min(room, len(words)))]
    while (stop := windows[-1].stop) < len(words):
        earliest = int(np.searchsorted(words, words[stop] - span_words + 1))  # of a span that ends past this window
        start = max(earliest, stop - longest_span(room) + 1)
        windows.append(range(start, min(start + room, len(words))))
    return windows
