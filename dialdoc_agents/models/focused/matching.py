"""How well each run, sentence and section of a document matches what someone said."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import mmh3
import numpy as np

from dialdoc_agents.data.tidy import tidy
from dialdoc_agents.documents.document import Document, PerDocument
from dialdoc_agents.models.focused.layout import Floats, Ints, layout_of

MAX_RUN = 3

Terms = Callable[[str], Ints]  # of a text in lower case, with repeats
_NO_PUNCTUATION = str.maketrans(dict.fromkeys(',.;:?!()"-/', " "))
_NONE = np.empty(0, np.int64)


def hashed(terms: list[str]) -> Ints:
    """As scikit-learn's HashingVectorizer numbers them."""
    return np.array([abs(mmh3.hash(term.encode(errors="replace"))) % 2**20 for term in terms], np.int64)


@lru_cache(maxsize=2**15)
def _pieces(word: str) -> Ints:
    word = f" {word} "
    return hashed([word[at : at + size] for size in (3, 4, 5) for at in range(len(word) - size + 1)])


def character_terms(text: str) -> Ints:
    """Three to five characters from within a word."""
    return np.concatenate([_NONE, *map(_pieces, text.split())])


def word_terms(text: str) -> Ints:
    """Words, and pairs of them."""
    words = re.findall(r"\w\w+", text)
    return hashed([*words, *map(" ".join, pairwise(words))])


def _plain(text: str) -> str:
    return text.translate(_NO_PUNCTUATION).lower()


def _distinct(numbers: Ints) -> Ints:
    """As np.unique, which hashes, and takes several times as long."""
    ordered = np.sort(numbers)
    return ordered[np.diff(ordered, prepend=-1) > 0]


@lru_cache(maxsize=512)
def _turn_terms(terms: Terms, text: str) -> Ints:
    return _distinct(terms(_plain(tidy(text))))


@dataclass(frozen=True)
class Match:
    """One text against every segment: runs of 1, 2 and 3 units by their first unit, then sentences, then sections."""

    cosine: Floats
    precision: Floats  # how much of the segment the text covers
    recall: Floats  # how much of the text the segment covers


class TermIndex:
    """A document's segments as sets of terms, weighted by how rare each term is among the document's units."""

    def __init__(self, document: Document, terms: Terms) -> None:
        layout, count = layout_of(document), len(document)
        self._terms, self._count, self._groups = terms, count, (layout.sentence, layout.section)
        by_unit = [terms(_plain(text)) for text in layout.texts]
        owners = np.repeat(np.arange(count), [len(found) for found in by_unit])
        # One entry for each term of each unit, ordered by term and then by unit.
        term, self._units = np.divmod(_distinct(np.concatenate(by_unit) * count + owners), count)
        is_first = np.diff(term, prepend=-1) > 0
        self._vocabulary, self._starts = term[is_first], np.flatnonzero(is_first)
        self._frequencies = np.diff(self._starts, append=len(term))
        self._weights = (np.log((count + 1) / (self._frequencies + 0.5)) ** 2).astype(np.float32)
        self._unseen_weight = float(np.log(count + 1) ** 2) / 2
        # A term counts once in a segment: at the entry that has no earlier one there. These say which that is for a
        # run that starts 0, 1 or 2 units before the entry, for its sentence, and for its section.
        gaps = [np.diff(places, prepend=0) for places in (self._units, *(g[self._units] for g in self._groups))]
        self._counts = is_first | np.array([*(gaps[0] > back for back in range(MAX_RUN)), gaps[1] > 0, gaps[2] > 0])
        self._sizes = self._totals(np.arange(len(self._vocabulary))) + np.float32(1)
        self.sentence_rows = MAX_RUN * count + layout.sentence
        self.section_rows = self.sentence_rows[-1] + 1 + layout.section

    def _totals(self, known: Ints) -> Floats:
        """For each segment, the weight of those of the `known` terms that it holds."""
        frequencies = self._frequencies[known]
        entries = np.repeat(self._starts[known] - np.cumsum(frequencies) + frequencies, frequencies)
        entries += np.arange(len(entries))
        units, weights = self._units[entries], np.repeat(self._weights[known].astype(np.float64), frequencies)
        by_unit = [
            np.bincount(units, row, self._count + MAX_RUN) for row in self._counts.take(entries, axis=1) * weights
        ]
        runs = np.cumsum([by_unit[back][back : back + self._count] for back in range(MAX_RUN)], axis=0)
        groups = [np.bincount(g, row[: self._count]) for g, row in zip(self._groups, by_unit[MAX_RUN:], strict=True)]
        return np.concatenate([*runs, *groups], dtype=np.float32)

    def match(self, text: str) -> Match:
        terms = _turn_terms(self._terms, text)
        known = np.searchsorted(self._vocabulary, terms)
        inside = known < len(self._vocabulary)
        known = known[inside][self._vocabulary[known[inside]] == terms[inside]]
        size = np.float32(self._weights[known].sum() + self._unseen_weight * (len(terms) - len(known)) + 1)
        shared = self._totals(known)
        cosine = np.asarray(shared / np.sqrt(self._sizes * size), np.float32)
        return Match(cosine, shared / self._sizes, shared / size)


character_index = PerDocument(lambda document: TermIndex(document, character_terms))
word_index = PerDocument(lambda document: TermIndex(document, word_terms))
