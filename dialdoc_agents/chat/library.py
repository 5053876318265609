"""The documents of a conversation, indexed once for any number of conversations."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count, groupby
from pathlib import Path
from typing import Any, Self

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from dialdoc_agents.chat.cache import cached_shelf
from dialdoc_agents.chat.passages import Passage
from dialdoc_agents.chat.scorer import Floats, Ints
from dialdoc_agents.chat.shelf import Shelf, rarity
from dialdoc_agents.common.errors import require
from dialdoc_agents.documents.document import Document
from dialdoc_agents.models.relevance import Embedder


class Library:
    """Passages are numbered in one series, document after document."""

    def __init__(self, documents: Sequence[Document], skipped: Sequence[str] = ()) -> None:
        require(documents, "A conversation needs at least one document.")
        shelf = Shelf.of(list(_named_apart(documents, taken=())))
        self._shelves = [replace(shelf, notes=list(dict.fromkeys([*skipped, *shelf.notes])))]

    @classmethod
    def open(cls, path: str | Path, exclude: Sequence[str] = ()) -> Self:
        """A file or folder as it is now. Files that were indexed before, and are unchanged, come from the cache."""
        return cls._of([cached_shelf(Path(path).expanduser(), exclude)])

    @classmethod
    def _of(cls, shelves: list[Shelf]) -> Self:
        library = cls.__new__(cls)
        library._shelves = shelves
        return library

    @classmethod
    def joining(cls, sources: Sequence[Library | Document]) -> Library:
        """Libraries and documents as one, in their order. A library's index is used as it is, unless names clash."""
        libraries: list[Library] = []
        for are_libraries, group in groupby(sources, key=lambda source: isinstance(source, Library)):
            members: list[Any] = list(group)
            libraries += members if are_libraries else [cls(members)]
        require(libraries, "A conversation needs at least one document.")
        joined = cls._of([shelf for library in libraries for shelf in library._shelves])
        if len(set(joined.names)) < len(joined.names):
            return cls(list(joined.documents), joined.skipped)
        return libraries[0] if len(libraries) == 1 else joined

    def plus(self, documents: Sequence[Document]) -> Self:
        """A library with these documents too. Only they are indexed."""
        added = list(_named_apart(documents, taken=self.names))
        return self._of([*self._shelves, Shelf.of(added)] if added else self._shelves)

    @cached_property
    def documents(self) -> Sequence[Document]:
        return _Chained([shelf.documents for shelf in self._shelves])

    @cached_property
    def names(self) -> list[str]:
        return [name for shelf in self._shelves for name in shelf.names]

    @property
    def skipped(self) -> list[str]:
        """A message for each file or page that could not be read."""
        return [note for shelf in self._shelves for note in shelf.notes]

    def document(self, name: str) -> Document:
        require(name in self.names, f"There is no document named {name!r}.")
        return self.documents[self.names.index(name)]

    @cached_property
    def document_rows(self) -> Ints:
        """Each document's first passage, and then the number of passages."""
        sizes = np.concatenate([np.bincount(shelf.table[:, 0]) for shelf in self._shelves])
        return np.asarray(np.r_[0, np.cumsum(sizes)])

    @property
    def size(self) -> int:
        return int(self.document_rows[-1])

    def passage(self, row: int) -> Passage:
        for shelf in self._shelves:
            if row < len(shelf.table):
                return shelf.passage(row)
            row -= len(shelf.table)
        raise IndexError(row)

    def knows(self, term: str) -> bool:
        return any(term in shelf.keywords.vocab_dict for shelf in self._shelves)

    def rarity(self, term: str) -> float:
        return rarity(sum(shelf.frequency(term) for shelf in self._shelves), self.size)

    def nearest_word(self, word: str) -> str:
        """A word of the documents that is a slip away from this one and starts alike, or else this one."""
        alike: list[str] = []
        for words in (shelf.words for shelf in self._shelves):
            alike += words[bisect_left(words, word[0]) : bisect_left(words, chr(ord(word[0]) + 1))]
        alike += [each.removesuffix("s") for each in alike]
        found = process.extractOne(word, alike, scorer=OSA.distance, score_cutoff=1 + (len(word) >= 8))
        return found[0] if found else word

    def embed(self, embedder: Embedder) -> None:
        for shelf in self._shelves:
            shelf.vectors(embedder)

    def match(self, terms: Iterable[str]) -> Floats:
        """Each passage's keyword score, from 0 to 1."""
        wanted = list(dict.fromkeys(terms))
        return np.concatenate([shelf.match(wanted) for shelf in self._shelves])

    def similarity(self, meaning: Floats, embedder: Embedder) -> Floats:
        """Each passage's cosine with a unit vector."""
        # Not `@`: BLAS would wake its own threads, which then spin against the models'.
        return np.concatenate([np.einsum("pw,w->p", shelf.vectors(embedder), meaning) for shelf in self._shelves])


class _Chained(Sequence[Document]):
    """The shelves' documents as one list, without loading those that a shelf has left on the disk."""

    def __init__(self, parts: list[Sequence[Document]]) -> None:
        self._parts = parts

    def __len__(self) -> int:
        return sum(map(len, self._parts))

    def __getitem__(self, index: Any) -> Any:
        at = range(len(self))[index]
        if isinstance(at, range):
            return [self[each] for each in at]
        for part in self._parts:
            if at < len(part):
                return part[at]
            at -= len(part)
        raise IndexError(index)


def _named_apart(documents: Sequence[Document], taken: Iterable[str]) -> Iterator[Document]:
    """An answer names its document by id, so two different ones can't share it."""
    used = set(taken)
    for document in dict.fromkeys(documents):
        names = (f"{document.id} ({number})" if number > 1 else document.id for number in count(1))
        used.add(name := next(name for name in names if name not in used))
        yield document if name == document.id else replace(document, id=name)
