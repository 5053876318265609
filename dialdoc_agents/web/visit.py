"""One conversation on the server. Its methods run on the event loop, and hand slow work to `Workers`."""

import asyncio
import secrets
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from fastapi import HTTPException

from dialdoc_agents.chat.answer import Answer
from dialdoc_agents.chat.assistant import Assistant
from dialdoc_agents.chat.library import Library
from dialdoc_agents.common import limits
from dialdoc_agents.common.errors import DialdocError, require
from dialdoc_agents.documents.document import Document
from dialdoc_agents.documents.reading import SUFFIXES
from dialdoc_agents.review.log import ChatLog, Rating
from dialdoc_agents.review.session import Session, Side
from dialdoc_agents.web import schemas
from dialdoc_agents.web.desk import Desk, Slots
from dialdoc_agents.web.excerpts import quote
from dialdoc_agents.web.workers import Workers


class Visit:
    def __init__(
        self, assistants: Mapping[str, Assistant], served: Library | None, log: ChatLog | None, workers: Workers
    ) -> None:
        self.id = secrets.token_urlsafe(24)
        self.last_seen = time.monotonic()
        self.desk = Desk(served)
        self.turns: list[schemas.Turn] = []
        self._arriving = 0  # uploads on their way in
        self._assistants, self._log, self._workers = assistants, log, workers
        self._session = Session(assistants, log)
        self._pending: tuple[str, asyncio.Future[tuple[list[Side], schemas.Turn]]] | None = None
        self._indexing = 0  # characters
        self._removed = 0  # characters of removed uploads, which the chat's turns and ratings still hold
        self._talking, self._changing = asyncio.Lock(), asyncio.Lock()

    @property
    def size(self) -> int:
        """The characters of uploaded text that this keeps in memory."""
        return sum(len(document.text) for document in self.desk.uploads) + self._indexing + self._removed

    @property
    def has_uploads(self) -> bool:
        return bool(self.size or self._arriving)

    @property
    def has_turns(self) -> bool:
        return bool(self.turns or self._pending)

    @contextmanager
    def receiving(self) -> Iterator[None]:
        self._arriving += 1
        try:
            yield
        finally:
            self._arriving -= 1

    def info(self) -> schemas.ConversationInfo:
        return schemas.ConversationInfo(
            id=self.id,
            documents=self.desk.names,
            served=self.desk.first_upload,
            skipped=self.desk.skipped,
            turns=self.turns,
            pending=self._pending[0] if self._pending else None,
            rating=self._log is not None,
            formats=list(SUFFIXES),
            upload_bytes=limits.FILE_BYTES,
        )

    async def ask(self, text: str) -> schemas.Turn:
        """One at a time, so that however many questions a client sends, it takes only one of the workers."""
        async with self._talking:
            drafting = self._workers.turn(partial(_draft, self._session, self.desk, text))
            self._pending = text, drafting
            try:
                await asyncio.wait([drafting])
                if drafting.cancelled():
                    raise HTTPException(409, "The turn was cancelled.")
                draft, turn = drafting.result()
                await asyncio.to_thread(self._session.keep, draft)
                self.turns.append(turn)
                return turn
            finally:
                self._pending = None

    async def cancel(self) -> None:
        """Abandon the turn being answered. When this returns, it is either in `turns` or never will be."""
        if self._pending:
            self._pending[1].cancel()
        async with self._talking:
            pass

    async def reset(self) -> None:
        await self.cancel()
        async with self._talking:
            self._session, self.turns, self._removed = Session(self._assistants, self._log), [], 0

    async def rate(self, turn: int, answer: int, body: schemas.RatingBody) -> None:
        turns, session = self.turns, self._session
        require(0 <= turn < len(turns) and 0 <= answer < len(turns[turn].answers), "There is no such answer.")
        shown, span = turns[turn].answers[answer], None
        if body.correction:
            unchanged = shown.rating and shown.rating.correction == body.correction  # its document may be gone
            span = (
                session.turns[turn][answer].record.rating.correction if unchanged else self.desk.span(body.correction)
            )
        rating = Rating(body.right_span, body.good_reply, span, body.no_answer)
        await asyncio.to_thread(session.rate, turn, answer, rating)
        shown.rating = schemas.SavedRating(**dict(body), marked=span.text.strip() if span else None)

    async def add(self, document: Document, make_room: Callable[[Document], None]) -> int:
        """The document's number. Turns go on meanwhile, about the documents that were there before."""
        async with self._changing:
            slots, number = self.desk.adding(document)
            if slots is not self.desk.slots:
                require(
                    self.size + len(document.text) <= limits.DOCUMENT_CHARACTERS,
                    f"Can't add {document.id}: a conversation's uploads can have {limits.DOCUMENT_CHARACTERS:,} "
                    "characters in all. Remove one, and start a new chat.",
                )
                make_room(document)
                self._indexing = len(document.text)
                try:
                    await self._use(slots)
                finally:
                    self._indexing = 0
            return number

    async def remove(self, number: int) -> None:
        async with self._changing:
            document = self.desk.document(number)
            await self._use(self.desk.removing(number))
            if self._pending or self._session.quotes(document):
                self._removed += len(document.text)

    async def _use(self, slots: Slots) -> None:
        def indexed() -> Desk:
            desk = Desk(self.desk.served, slots)
            if desk.uploads and desk.library is not None:
                for assistant in self._assistants.values():
                    assistant.prepare(desk.library)
            return desk

        self.desk = await self._workers.index(sum(len(document.text) for document in slots if document), indexed)


def _draft(session: Session, desk: Desk, text: str) -> tuple[list[Side], schemas.Turn]:
    if desk.library is None:
        raise DialdocError("Upload a document first.")
    draft = session.draft(desk.library, text)
    bodies = []
    for side in draft:
        body, span = _body(desk, side.answer), side.record.span
        body.declined, body.quote = side.record.declined, quote(span, body.reply) if span else None
        body.confidence = None if session.blind else body.confidence
        bodies.append(body)
    return draft, schemas.Turn(turn=draft[0].record.turn, text=text, answers=bodies)


def _body(desk: Desk, answer: Answer) -> schemas.AnswerBody:
    place = None
    if answer.document is not None and answer.start is not None and answer.end is not None:
        place = desk.place(answer.document, answer.start, answer.end)
    runners_up = [_body(desk, other) for other in answer.runners_up]
    return schemas.AnswerBody.model_validate(answer.as_json() | {"place": place, "runners_up": runners_up})
