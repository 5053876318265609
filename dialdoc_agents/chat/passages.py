"""Cuts a document into the passages that are searched."""

import re
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import PurePath

import numpy as np

from dialdoc_agents.chat.scorer import Ints
from dialdoc_agents.documents.document import Document, PerDocument, Span
from dialdoc_agents.documents.structure import Block, Kind
from dialdoc_agents.documents.terms import terms

PASSAGE_WORDS, _FEWEST_WORDS = 100, 30
_TITLE_WORDS = 20
_ADDRESS = re.compile(r"[(\[<]?https?://\S+")  # many tokens, and little meaning


@dataclass(frozen=True)
class Sentences:
    """A document's sentences. A heading, a table row or a piece of code is one too."""

    units: Ints  # [sentences, 2]: the first and the last
    words: Ints
    blocks: list[Block]

    def __len__(self) -> int:
        return len(self.blocks)

    def is_heading(self, index: int) -> bool:
        return self.blocks[index].kind is Kind.HEADING

    def opens_section(self, index: int) -> bool:
        return self.is_heading(index) and not (index and self.is_heading(index - 1))

    def touched_by(self, span: Span) -> tuple[int, int]:
        first, last = np.searchsorted(self.units[:, 1], span.units).tolist()
        return first, last


def _sentences(document: Document) -> Sentences:
    words = [len(document.run(first, last).text.split()) for first, last in document.sentences]
    blocks = [document.block(first) for first, _ in document.sentences]
    return Sentences(np.array(document.sentences), np.array(words).clip(min=1), blocks)


sentences_of = PerDocument(_sentences)


def span_of(document: Document, first: int, last: int) -> Span:
    """From one sentence to another."""
    units = sentences_of(document).units
    return document.run(int(units[first, 0]), int(units[last, 1]))


def for_models(text: str) -> str:
    return " ".join(_ADDRESS.sub("", text).split())


def _titles(document: Document) -> tuple[str, str]:
    """What the file's path says, and the document's own title if it has one: a sole top heading, or a first line."""
    path, opening = PurePath(document.id), for_models(span_of(document, 0, 0).text)
    if document.is_heading(0):
        titled = sum(document.block(unit).level <= document.block(0).level for unit in document.headings) == 1
    else:
        titled = document.blocks[0].last == 0 and len(opening.split()) <= _TITLE_WORDS
    named = re.findall(r"[^\W\d_]{2,}", f"{path.parent.name} {'' if titled else path.stem}")
    return " ".join(named), opening * titled


_titles_of = PerDocument(_titles)


@dataclass(frozen=True)
class Passage:
    """Sentences `first` to `last` of a document."""

    document: Document
    first: int
    last: int

    @property
    def span(self) -> Span:
        return span_of(self.document, self.first, self.last)

    @cached_property
    def context(self) -> str:
        """The title, and the headings above the passage."""
        sentences = sentences_of(self.document)
        path = self.document.heading_path(int(sentences.units[self.first, 0]))
        above = [for_models(heading) for heading in (path[:-1] if sentences.is_heading(self.first) else path)[-3:]]
        named, title = _titles_of(self.document)
        parts = dict.fromkeys([named, title * bool(self.first), *above])
        return " / ".join(" ".join(part.split()[:_TITLE_WORDS]) for part in parts if part)

    @cached_property
    def pieces(self) -> list[str]:
        return [for_models(span_of(self.document, at, at).text) for at in range(self.first, self.last + 1)]

    @cached_property
    def text(self) -> str:
        """What the search and the models read."""
        return " ".join([f"{self.context}:", *self.pieces] if self.context else self.pieces)

    @property
    def edges(self) -> Ints:
        """Where each sentence starts in `text`."""
        return np.cumsum([len(self.context) + 2 * bool(self.context), *(len(piece) + 1 for piece in self.pieces[:-1])])

    @cached_property
    def terms(self) -> list[str]:
        return terms(self.text)


def passages_of(document: Document) -> list[Passage]:
    """About 100 words each, inside one section, and ending with a block where that is possible."""
    sentences = sentences_of(document)
    sections = [at for at in range(len(sentences)) if not at or sentences.opens_section(at)]
    before = np.r_[0, np.cumsum(sentences.words)].tolist()
    last_units, starts = sentences.units[:, 1].tolist(), []
    for start, stop in pairwise([*sections, len(sentences)]):
        starts.append(start)
        for at in range(start + 1, stop):
            block = sentences.blocks[at]
            reach = at if block is sentences.blocks[at - 1] else bisect_left(last_units, block.last)
            so_far, left = before[at] - before[starts[-1]], before[stop] - before[at]
            overflows = before[at + 1] - before[starts[-1]] > PASSAGE_WORDS
            block_overflows = before[reach + 1] - before[starts[-1]] > PASSAGE_WORDS and so_far >= 2 * _FEWEST_WORDS
            if (overflows or block_overflows) and min(so_far, left) >= _FEWEST_WORDS:
                starts.append(at)
    return [Passage(document, start, stop - 1) for start, stop in pairwise([*starts, len(sentences)])]
