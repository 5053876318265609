"""The server's live conversations, and which of them ends when there are too many."""

import time

from fastapi import HTTPException

from dialdoc_agents.common import limits
from dialdoc_agents.documents.document import Document
from dialdoc_agents.web.visit import Visit

UPLOADS_KEPT_SECONDS = 3600  # at least, after their conversation was last used


class Visits:
    """Empty conversations, chats, and those with uploads are counted apart, so that no kind can crowd out another."""

    def __init__(self) -> None:
        self._live: dict[str, Visit] = {}  # the one idle for longest first

    def add(self, visit: Visit) -> None:
        self._live[visit.id] = visit
        plain = [live for live in self._live.values() if not live.has_uploads]
        for has_turns in (False, True):
            for idle in [live for live in plain if live.has_turns == has_turns][: -limits.CONVERSATIONS]:
                self.end(idle.id)

    async def get(self, conversation: str) -> Visit:
        if conversation not in self._live:
            raise HTTPException(404, "This conversation has ended. Start a new one.")
        visit = self._live[conversation] = self._live.pop(conversation)
        visit.last_seen = time.monotonic()
        return visit

    def end(self, conversation: str) -> None:
        self._live.pop(conversation, None)

    def make_room(self, visit: Visit, upload: Document) -> None:
        """End as few long-idle conversations as will do. If they are too few, end none and refuse the upload."""
        others = [live for live in self._live.values() if live.size and live is not visit]
        needed, ending = visit.size + len(upload.text), []
        while len(others) >= limits.CONVERSATIONS or needed + sum(o.size for o in others) > limits.UPLOADED_CHARACTERS:
            if not others or time.monotonic() - others[0].last_seen < UPLOADS_KEPT_SECONDS:
                raise HTTPException(429, f"Can't add {upload.id}: the server is full of others' uploads. Try later.")
            ending.append(others.pop(0))
        for idle in ending:
            self.end(idle.id)
