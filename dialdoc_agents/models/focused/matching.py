"""How well each run, sentence and section of a document matches what someone said."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer

from dialdoc_agents.data.tidy import tidy
from dialdoc_agents.documents.document import Document, PerDocument
from dialdoc_agents.models.focused.layout import Floats, Ints, layout_of

MAX_RUN = 3

_VECTORIZERS = {
    "characters": HashingVectorizer(analyzer="char_wb", ngram_range=(3, 5), norm=None, alternate_sign=False),
    "words": HashingVectorizer(ngram_range=(1, 2), norm=None, alternate_sign=False),
}
_NO_PUNCTUATION = str.maketrans(dict.fromkeys(',.;:?!()"-/', " "))


def _terms(space: str, texts: list[str]) -> sparse.csr_matrix:
    return _VECTORIZERS[space].transform([text.translate(_NO_PUNCTUATION) for text in texts])


@lru_cache(maxsize=512)
def _turn_terms(space: str, text: str) -> Ints:
    return np.asarray(_terms(space, [tidy(text)]).indices)


@dataclass(frozen=True)
class Match:
    """One text against every segment: runs of 1, 2 and 3 units by their first unit, then sentences, then sections."""

    cosine: Floats
    precision: Floats  # how much of the segment the text covers
    recall: Floats  # how much of the text the segment covers


class TermIndex:
    """A document's segments as sets of terms, weighted by how rare each term is among the document's units."""

    def __init__(self, document: Document, space: str) -> None:
        layout, count = layout_of(document), len(document)
        self._space = space
        terms = _terms(space, layout.texts)
        self._vocabulary, columns = np.unique(terms.indices, return_inverse=True)
        units = sparse.csr_matrix(
            (np.ones(len(columns), np.float32), columns, terms.indptr), (count, len(self._vocabulary))
        )
        self._weights = (np.log((count + 1) / (np.bincount(columns) + 0.5)) ** 2).astype(np.float32)
        self._unseen_weight = float(np.log(count + 1) ** 2) / 2
        runs = [sum(sparse.eye(count, k=offset) for offset in range(min(size, count))) for size in (1, 2, MAX_RUN)]
        groups = [
            sparse.csr_matrix((np.ones(count), (group, np.arange(count))))
            for group in (layout.sentence, layout.section)
        ]
        self._segments = ((sparse.vstack(runs + groups) @ units) > 0).tocsc()  # [segments, terms]
        self._sizes = self._segments @ self._weights + np.float32(1)
        self.sentence_rows = MAX_RUN * count + layout.sentence
        self.section_rows = self.sentence_rows[-1] + 1 + layout.section

    def match(self, text: str) -> Match:
        terms = _turn_terms(self._space, text)
        known = np.searchsorted(self._vocabulary, terms)
        inside = known < len(self._vocabulary)
        known = known[inside][self._vocabulary[known[inside]] == terms[inside]]
        weights = self._weights[known]
        size = np.float32(weights.sum() + self._unseen_weight * (len(terms) - len(known)) + 1)
        shared = self._segments[:, known] @ weights
        return Match(shared / np.sqrt(self._sizes * size), shared / self._sizes, shared / size)


character_index = PerDocument(lambda document: TermIndex(document, "characters"))
word_index = PerDocument(lambda document: TermIndex(document, "words"))
