"""The documents of one conversation on the server: those that it serves, and then the uploads."""

from dataclasses import replace
from itertools import count
from pathlib import PurePosixPath

from fastapi import HTTPException

from dialdoc_agents.chat.library import Library
from dialdoc_agents.common.errors import require
from dialdoc_agents.documents.document import Document, Span
from dialdoc_agents.web.schemas import Place

Slots = tuple[Document | None, ...]  # a removed upload leaves a None, so a number never comes to mean another


class Desk:
    """It never changes, so a turn can go on with one while the next is being indexed."""

    def __init__(self, served: Library | None, slots: Slots = ()) -> None:
        self.served, self.slots = served, slots
        self.uploads = [document for document in slots if document is not None]
        self.library = served
        if self.uploads:
            self.library = Library(self.uploads) if served is None else served.plus(self.uploads)

    @property
    def names(self) -> list[str | None]:
        served = [] if self.served is None else self.served.names
        return [*served, *(None if document is None else document.id for document in self.slots)]

    @property
    def first_upload(self) -> int:
        return 0 if self.served is None else len(self.served.names)

    @property
    def skipped(self) -> list[str]:
        return [] if self.library is None else self.library.skipped

    def document(self, number: int) -> Document:
        names = self.names
        if not 0 <= number < len(names) or (name := names[number]) is None or self.library is None:
            raise HTTPException(404, "There is no such document.")
        return self.library.document(name)

    def span(self, place: Place) -> Span:
        document = self.document(place.document)
        require(place.first <= place.last < len(document), "The document has no such units.")
        return document.run(place.first, place.last)

    def place(self, name: str, start: int, end: int) -> Place:
        number = self.names.index(name)
        first, last = Span(self.document(number), start, end).units
        return Place(document=number, first=first, last=last)

    def adding(self, document: Document) -> tuple[Slots, int]:
        """The slots with a document, and its number. Another file of the same name is numbered; a copy adds nothing."""
        names, path = self.names, PurePosixPath(document.id)
        name, copies = document.id, count(2)
        while name in names:
            if self.document(names.index(name)).text == document.text:
                return self.slots, names.index(name)
            name = f"{document.id.removesuffix(path.suffix)} ({next(copies)}){path.suffix}"
        named = document if name == document.id else replace(document, id=name)
        return (*self.slots, named), len(names)

    def removing(self, number: int) -> Slots:
        name = self.document(number).id
        require(number >= self.first_upload, f"{name} belongs to the server. Only an upload can be removed.")
        return tuple(None if at == number else document for at, document in enumerate(self.slots, self.first_upload))
