"""The documents of a conversation, searchable sentence by sentence."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path, PurePath

import bm25s
import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from dialdoc_agents.common.errors import require
from dialdoc_agents.documents.document import Document, Span
from dialdoc_agents.documents.reading import read_documents
from dialdoc_agents.documents.terms import terms
from dialdoc_agents.models.focused.layout import Floats, layout_of

_WORD = re.compile(r"\b[a-z]{3,}\b")


@dataclass(frozen=True)
class Sentence:
    """Units `first` to `last` of a document. Never a heading, unless the document has nothing else."""

    document: Document
    first: int
    last: int
    place: int  # how many sentences of its paragraph come before it

    @property
    def span(self) -> Span:
        return self.document.run(self.first, self.last)

    @property
    def in_context(self) -> str:
        layout = layout_of(self.document)
        return f"{self.span.heading}. {' '.join(layout.texts[self.first : self.last + 1])}".lstrip(". ")


class Library:
    def __init__(self, documents: Sequence[Document]) -> None:
        require(documents, "A conversation needs at least one document.")
        self.documents = _named_apart(documents)
        self.sentences: list[Sentence] = []
        self._rows: dict[Document, range] = {}
        texts: list[list[str]] = []
        whole: list[list[str]] = []
        for document in self.documents:
            sentences = _sentences(document)
            self._rows[document] = range(len(self.sentences), len(self.sentences) + len(sentences))
            self.sentences += sentences
            own = [terms(sentence.in_context) for sentence in sentences]
            texts += [[*now, *now, *before, ""] for before, now in zip([[], *own], own, strict=False)]
            title = terms(f"{PurePath(document.id).stem.replace('_', ' ')} {document.unit(0)}")
            whole.append([*title * 3, *(term for sentence in own for term in sentence), ""])
        self._words = sorted({word for d in self.documents for word in _WORD.findall(d.text.lower())})
        self._vectors: dict[Sentence, Floats] = {}
        self._owner = np.repeat(np.arange(len(self.documents)), [len(rows) for rows in self._rows.values()])
        self._last_units = np.array([sentence.last for sentence in self.sentences])
        self._by_sentence, self._by_document = bm25s.BM25(), bm25s.BM25()
        self._by_sentence.index(texts, show_progress=False)
        self._by_document.index(whole, show_progress=False)

    @classmethod
    def open(cls, path: Path, exclude: Sequence[str] = ()) -> "Library":
        return cls(read_documents(path))

    @property
    def names(self) -> list[str]:
        return [document.id for document in self.documents]

    @property
    def skipped(self) -> list[str]:
        return [note for document in self.documents for note in document.notes]

    def document(self, name: str) -> Document:
        return self.documents[self.names.index(name)]

    def plus(self, documents: Sequence[Document]) -> "Library":
        return Library([*self.documents, *documents])

    def knows(self, term: str) -> bool:
        return term in self._by_sentence.vocab_dict

    def respelled(self, text: str, is_common_word: Callable[[str], bool]) -> str:
        """Corrects each uncommon word that the documents lack, if it is a slip away from one that they have."""

        def correct(match: re.Match[str]) -> str:
            word = match[0]
            if all(map(self.knows, terms(word))) or is_common_word(word):
                return word
            found = process.extractOne(word, self._words, scorer=OSA.distance, score_cutoff=1 + (len(word) >= 8))
            return found[0] if found and found[0][0] == word[0] else word

        return _WORD.sub(correct, text)

    def vectors(self, sentences: Sequence[Sentence], embed: Callable[[Sequence[str]], Floats]) -> Floats:
        """Each sentence is embedded when it is first wanted, so a large library costs nothing up front."""
        if new := [sentence for sentence in sentences if sentence not in self._vectors]:
            self._vectors.update(zip(new, embed([sentence.in_context for sentence in new]), strict=True))
        return np.array([self._vectors[sentence] for sentence in sentences])

    def sentences_of(self, document: Document) -> list[Sentence]:
        return self.sentences[self._rows[document].start : self._rows[document].stop]

    def _scores(self, index: bm25s.BM25, wanted: Sequence[Mapping[str, float]]) -> Floats:
        total = np.zeros(index.scores["num_docs"], np.float32)
        for choices in wanted:
            weights = {term: choices[word] for word in sorted(choices, key=choices.__getitem__) for term in terms(word)}
            found = [weight * index.get_scores([term]) for term, weight in weights.items() if self.knows(term)]
            total += np.max(found, axis=0) if found else 0
        return total

    def match(self, wanted: Sequence[Mapping[str, float]]) -> Floats:
        """Each sentence's score, up to 1, which also reflects its document's.

        `wanted` has, for each word of a question, the words that may stand for it and what each is worth.
        """
        own, around = self._scores(self._by_sentence, wanted), self._scores(self._by_document, wanted)[self._owner]
        return np.asarray((own / (own.max() + 1e-6) + around / (around.max() + 1e-6)) / 2 * (own > 0))

    def best(self, scores: Floats, count: int, document: Document | None = None) -> dict[Sentence, float]:
        """The best sentences by `match`'s scores, of one document or of all."""
        rows = self._rows[document] if document else range(len(scores))
        best = rows.start + np.argsort(-scores[rows.start : rows.stop], kind="stable")[:count]
        return {self.sentences[row]: float(scores[row]) for row in best if scores[row] > 0}

    def covering(self, span: Span) -> list[Sentence]:
        """The sentences that a span touches. A heading stands for the sentence under it."""
        rows = self._rows[span.document]
        first, last = np.searchsorted(self._last_units[rows.start : rows.stop], span.units).clip(max=len(rows) - 1)
        return self.sentences[rows.start + first : rows.start + last + 1]


def _named_apart(documents: Sequence[Document]) -> list[Document]:
    """An answer names its document by id, so two different ones can't share it."""
    seen: Counter[str] = Counter()
    named = []
    for document in dict.fromkeys(documents):
        seen[document.id] += 1
        named.append(
            document if seen[document.id] == 1 else replace(document, id=f"{document.id} ({seen[document.id]})")
        )
    return named


def _sentences(document: Document) -> list[Sentence]:
    edges = np.flatnonzero(np.diff(layout_of(document).sentence, prepend=-1, append=-1)).tolist()
    found: list[Sentence] = []
    for first, stop in pairwise(edges):
        opens = not first or document.unit(first - 1).endswith("\n")
        found.append(Sentence(document, first, stop - 1, 0 if opens else found[-1].place + 1))
    return [sentence for sentence in found if not document.is_heading(sentence.first)] or found
