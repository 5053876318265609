"""The server's live conversations. Each has its own history and uploads, and there are only so many."""

import secrets
import threading
from collections import OrderedDict
from dataclasses import dataclass, field

from fastapi import HTTPException

from dialdoc_agents.common import limits
from dialdoc_agents.documents.document import Document
from dialdoc_agents.review.session import Session


@dataclass
class Visit:
    session: Session | None  # None until there is a document
    uploads: dict[str, Document] = field(default_factory=dict)
    id: str = field(default_factory=lambda: secrets.token_urlsafe(24))

    @property
    def documents(self) -> list[Document]:
        return self.session.library.documents if self.session else []

    @property
    def size(self) -> int:
        return sum(len(document.text) for document in self.uploads.values())


class Visits:
    def __init__(self) -> None:
        self._live: OrderedDict[str, Visit] = OrderedDict()  # the one idle for longest first
        self._lock = threading.Lock()

    def keep(self, visit: Visit) -> None:
        """Add or update a visit, and end idle ones until the limits hold."""
        with self._lock:
            self._live[visit.id] = visit
            self._live.move_to_end(visit.id)
            while len(self._live) > limits.CONVERSATIONS:
                self._live.popitem(last=False)
            while sum(live.size for live in self._live.values()) > limits.UPLOADED_CHARACTERS:
                del self._live[next(key for key, live in self._live.items() if live.uploads)]

    def get(self, conversation: str) -> Visit:
        with self._lock:
            if conversation not in self._live:
                raise HTTPException(404, "This conversation has ended. Start a new one.")
            self._live.move_to_end(conversation)
            return self._live[conversation]

    def end(self, conversation: str) -> None:
        with self._lock:
            self._live.pop(conversation, None)
