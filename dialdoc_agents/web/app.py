"""The routes."""

import asyncio
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException, Query, Request
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from dialdoc_agents.chat.assistant import Assistant
from dialdoc_agents.chat.conversation import Answer
from dialdoc_agents.chat.library import Library
from dialdoc_agents.common import limits
from dialdoc_agents.common.errors import DialdocError, require
from dialdoc_agents.documents.document import Document, Span
from dialdoc_agents.documents.reading import parse_document
from dialdoc_agents.review.log import ChatLog, Rating
from dialdoc_agents.review.session import Session
from dialdoc_agents.web import schemas
from dialdoc_agents.web.middleware import guard
from dialdoc_agents.web.visits import Visit, Visits

_RAW_BODY = {
    "requestBody": {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
}


def create_app(assistants: Mapping[str, Assistant], library: Library | None, log: ChatLog | None = None) -> FastAPI:
    """`library` is what every conversation starts with."""
    app = FastAPI(title="dialdoc", version="1", docs_url=None, redoc_url=None)  # those two pages load from a CDN
    app.middleware("http")(guard)
    app.exception_handler(DialdocError)(lambda _, error: JSONResponse({"detail": str(error)}, 400))
    visits = Visits()
    # One turn already uses every core. Torch keeps workers and kernels for each thread, so it is always the same one.
    models = ThreadPoolExecutor(1)
    parsing = ThreadPoolExecutor(1)  # a file near the limits takes a gigabyte while it is read

    def info(visit: Visit) -> schemas.ConversationInfo:
        return schemas.ConversationInfo(id=visit.id, documents=[d.id for d in visit.documents], rating=log is not None)

    @app.post("/api/conversations", status_code=201)
    def start() -> schemas.ConversationInfo:
        """Start a conversation about the server's documents."""
        visits.keep(visit := Visit(Session(assistants, library, log) if library else None))
        return info(visit)

    @app.delete("/api/conversations/{conversation}", status_code=204)
    def end(conversation: str) -> None:
        """Forget a conversation and its uploads."""
        visits.end(conversation)

    @app.post("/api/conversations/{conversation}/reset")
    def reset(visit: Annotated[Visit, Depends(visits.get)]) -> schemas.ConversationInfo:
        """Clear the history, and keep the documents."""
        visit.session = visit.session and Session(assistants, visit.session.library, log)
        return info(visit)

    @app.post("/api/conversations/{conversation}/documents", openapi_extra=_RAW_BODY)
    async def upload(
        visit: Annotated[Visit, Depends(visits.get)], name: Annotated[str, Query(max_length=255)], request: Request
    ) -> schemas.ConversationInfo:
        """Send a file as the body. The conversation starts again, about its own uploads. `name` is only a label."""
        document = await asyncio.wrap_future(parsing.submit(parse_document, name, await request.body()))
        await asyncio.wrap_future(models.submit(add_upload, visit, document))
        return info(visit)

    def add_upload(visit: Visit, document: Document) -> None:
        most = limits.DOCUMENT_CHARACTERS
        require(visit.size + len(document.text) <= most, f"A conversation's uploads can have {most:,} characters.")
        uploads = visit.uploads | {document.id: document}
        own = Library(list(uploads.values()))
        for assistant in assistants.values():
            assistant.finder.prepare(own)
        visit.uploads, visit.session = uploads, Session(assistants, own, log)
        visits.keep(visit)

    @app.get("/api/conversations/{conversation}/documents/{index}")
    def read(visit: Annotated[Visit, Depends(visits.get)], index: int) -> schemas.DocumentText:
        """A document's units. Joined, they are the text that `start` and `end` refer to."""
        document = _document(visit, index)
        units = [
            schemas.Unit(
                text=text, heading=document.is_heading(at), page=document.pages[at] if document.pages else None
            )
            for at, text in enumerate(document.units())
        ]
        return schemas.DocumentText(name=document.id, units=units)

    @app.post("/api/conversations/{conversation}/turns")
    async def ask(visit: Annotated[Visit, Depends(visits.get)], question: schemas.Question) -> schemas.Turn:
        """Take a turn."""
        return await asyncio.wrap_future(models.submit(_turn, visit, question.text))

    @app.put("/api/conversations/{conversation}/turns/{turn}/answers/{answer}/rating", status_code=204)
    def rate(visit: Annotated[Visit, Depends(visits.get)], turn: int, answer: int, rating: schemas.RatingBody) -> None:
        """Rate an answer. A later rating replaces an earlier one."""
        correction = _span(visit, rating.correction) if rating.correction else None
        _session(visit).rate(turn, answer, Rating(rating.right_span, rating.good_reply, correction))

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


def _session(visit: Visit) -> Session:
    if visit.session is None:
        raise DialdocError("Upload a document first.")
    return visit.session


def _turn(visit: Visit, text: str) -> schemas.Turn:
    session = _session(visit)
    answers = [side.answer for side in session.ask(text)]
    return schemas.Turn(turn=len(session.turns) - 1, answers=[_body(session, answer) for answer in answers])


def _document(visit: Visit, index: int) -> Document:
    if not 0 <= index < len(visit.documents):
        raise HTTPException(404, "There is no such document.")
    return visit.documents[index]


def _span(visit: Visit, place: schemas.Place) -> Span:
    document = _document(visit, place.document)
    require(place.first <= place.last < len(document), "The document has no such units.")
    return document.run(place.first, place.last)


def _body(session: Session, answer: Answer) -> schemas.AnswerBody:
    place = None
    if answer.document:
        span = Span(session.library.document(answer.document), answer.start, answer.end)
        first, last = span.units
        place = schemas.Place(document=session.library.documents.index(span.document), first=first, last=last)
    runners_up = [_body(session, other) for other in answer.runners_up]
    return schemas.AnswerBody.model_validate(answer.as_json() | {"place": place, "runners_up": runners_up})
