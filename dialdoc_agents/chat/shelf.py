"""One set of documents, indexed by keyword and by meaning."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field

import bm25s
import numpy as np
from tqdm import tqdm

from dialdoc_agents.chat.passages import Passage, passages_of
from dialdoc_agents.chat.scorer import Floats, Ints
from dialdoc_agents.documents.document import Document, PerDocument
from dialdoc_agents.documents.folders import notes_on
from dialdoc_agents.documents.terms import terms
from dialdoc_agents.models.batching import batches
from dialdoc_agents.models.relevance import Embedder

PLAIN_WORD = re.compile(r"\b[a-z]{3,}\b")
_BATCH = 256


def progress[T](items: Collection[T], doing: str, unit: str) -> Iterable[T]:
    """A bar on standard error, for work that turns out to take a while."""
    return tqdm(items, doing, unit=f" {unit}", delay=2, mininterval=1, leave=False)


def embed_passages(document: Document, embedder: Embedder) -> Floats:
    texts = [passage.text for passage in passages_of(document)]
    return np.concatenate([embedder.embed(batch) for batch in progress(batches(texts, _BATCH), "Embedding", "batches")])


# By embedder. A conversation's uploads are shelved again whenever one is added, and are not embedded again.
_embedded = PerDocument(lambda _: dict[str, Floats]())


def embed_all(shelf: Shelf, embedder: Embedder) -> Floats:
    for document in progress(shelf.documents, "Embedding", "files"):
        if embedder.key not in (known := _embedded(document)):
            known[embedder.key] = embed_passages(document, embedder)
    return np.concatenate([_embedded(document)[embedder.key] for document in shelf.documents])


@dataclass(frozen=True)
class Digest:
    """What the keyword index needs of one document. Lists of words are joined by spaces, which is quick to store."""

    name: str
    notes: list[str]
    characters: int
    words: str
    passages: list[tuple[int, int, str]]  # each one's first and last sentence, and its terms

    @classmethod
    def of(cls, document: Document) -> Digest:
        words = " ".join(set(PLAIN_WORD.findall(document.text.lower())))
        passages = [(each.first, each.last, " ".join(terms(each.text))) for each in passages_of(document)]
        return cls(document.id, notes_on(document), len(document.text), words, passages)


@dataclass
class Shelf:
    names: list[str]
    documents: Sequence[Document]
    notes: list[str]  # about what could not be read
    table: Ints  # [passages, 3]: the document's number, and the first and last sentence
    keywords: bm25s.BM25
    words: list[str]  # sorted, for correcting typos
    embed: Callable[[Shelf, Embedder], Floats] = embed_all
    _vectors: dict[str, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, documents: Sequence[Document]) -> Shelf:
        return cls.indexing(map(Digest.of, progress(documents, "Indexing", "files")), documents)

    @classmethod
    def indexing(cls, digests: Iterable[Digest], documents: Sequence[Document]) -> Shelf:
        names, notes, rows, texts, words = [], [], [], [], set()
        vocabulary = {"": 0}  # every passage has this term, since bm25s can't index one with none
        for number, digest in enumerate(digests):
            names.append(digest.name)
            notes += digest.notes
            words.update(digest.words.split())
            for first, last, own in digest.passages:
                rows.append((number, first, last))
                texts.append([0, *(vocabulary.setdefault(term, len(vocabulary)) for term in own.split())])
        keywords = bm25s.BM25(k1=1.2, b=0.6)
        keywords.index((texts, vocabulary), show_progress=False)
        return cls(names, documents, notes, np.array(rows), keywords, sorted(words))

    def vectors(self, embedder: Embedder) -> Floats:
        """[passages, width]"""
        if embedder.key not in self._vectors:
            self._vectors[embedder.key] = self.embed(self, embedder)
        return self._vectors[embedder.key]

    def passage(self, row: int) -> Passage:
        number, first, last = self.table[row].tolist()
        return Passage(self.documents[number], first, last)

    def frequency(self, term: str) -> int:
        """How many passages have the term."""
        column = self.keywords.vocab_dict.get(term)
        return 0 if column is None else int(np.ptp(self.keywords.scores["indptr"][column : column + 2]))

    def match(self, wanted: Sequence[str]) -> Floats:
        """Each passage's BM25 score as a share of the most that is possible, so that shelves can be compared."""
        most = sum(rarity(self.frequency(term), len(self.table)) for term in wanted)
        return np.asarray(self.keywords.get_scores_from_ids(self.keywords.get_tokens_ids(wanted)) / (most or 1))


def rarity(frequency: int, passages: int) -> float:
    """BM25's inverse document frequency."""
    return float(np.log1p((passages - frequency + 0.5) / (frequency + 0.5)))
