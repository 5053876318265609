"""The routes."""

import asyncio
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from dialdoc_agents.chat.assistant import Assistant
from dialdoc_agents.chat.library import Library
from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.review.log import ChatLog
from dialdoc_agents.web import schemas
from dialdoc_agents.web.excerpts import document_text
from dialdoc_agents.web.middleware import Guard
from dialdoc_agents.web.visit import Visit
from dialdoc_agents.web.visits import Visits
from dialdoc_agents.web.workers import Workers

_RAW_BODY = {
    "requestBody": {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
}
# Not left to `mimetypes`, which on Windows reads a registry that may call a script plain text.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_UPLOAD_SECONDS = 600


def create_app(
    assistants: Mapping[str, Assistant], library: Library | None, log: ChatLog | None = None, token: str | None = None
) -> FastAPI:
    """`library` is what every conversation starts with. With a `token`, the server may be reached under any name."""
    app = FastAPI(title="dialdoc", version="2", docs_url=None, redoc_url=None)  # those two pages load from a CDN
    app.add_middleware(Guard, token=token)
    app.exception_handler(DialdocError)(lambda _, error: JSONResponse({"detail": str(error)}, 400))
    app.exception_handler(RequestValidationError)(_invalid)
    visits, workers = Visits(), Workers()
    static = {file.name: file for file in Path(__file__).with_name("static").iterdir() if file.suffix in _TYPES}

    @app.post("/api/conversations", status_code=201)
    async def start() -> schemas.ConversationInfo:
        """Start a conversation about the server's documents."""
        visits.add(visit := Visit(assistants, library, log, workers))
        return visit.info()

    @app.get("/api/conversations/{conversation}")
    async def resume(visit: Annotated[Visit, Depends(visits.get)]) -> schemas.ConversationInfo:
        """A conversation's documents, and its turns with their ratings."""
        return visit.info()

    @app.delete("/api/conversations/{conversation}", status_code=204)
    async def end(conversation: str) -> None:
        """Forget a conversation and its uploads."""
        visits.end(conversation)

    @app.post("/api/conversations/{conversation}/reset")
    async def reset(visit: Annotated[Visit, Depends(visits.get)]) -> schemas.ConversationInfo:
        """Clear the history, and keep the documents."""
        await visit.reset()
        return visit.info()

    @app.post("/api/conversations/{conversation}/documents", openapi_extra=_RAW_BODY)
    async def upload(
        visit: Annotated[Visit, Depends(visits.get)], name: Annotated[str, Query(max_length=255)], request: Request
    ) -> schemas.Uploaded:
        """Add the body as a document, beside the others. `name` is only a label, whose suffix gives the format."""
        with visit.receiving():
            async with workers.room_for(int(request.headers.get("content-length", 0))):
                document = await workers.read(name, await _file(name, request))
                added = await visit.add(document, partial(visits.make_room, visit))
        return schemas.Uploaded(**dict(visit.info()), added=added)

    @app.get("/api/conversations/{conversation}/documents/{index}")
    def read(
        visit: Annotated[Visit, Depends(visits.get)],
        index: int,
        first: Annotated[int, Query(ge=0)] = 0,
        last: Annotated[int | None, Query(ge=0)] = None,
    ) -> schemas.DocumentText:
        """A document's units, or those from `first` to `last`. All joined are the text of `start` and `end`."""
        return document_text(visit.desk.document(index), first, last)

    @app.delete("/api/conversations/{conversation}/documents/{index}")
    async def remove(visit: Annotated[Visit, Depends(visits.get)], index: int) -> schemas.ConversationInfo:
        """Remove an upload. The other documents keep their numbers."""
        await visit.remove(index)
        return visit.info()

    @app.post("/api/conversations/{conversation}/turns")
    async def ask(visit: Annotated[Visit, Depends(visits.get)], question: schemas.Question) -> schemas.Turn:
        """Take a turn."""
        return await visit.ask(question.text)

    @app.post("/api/conversations/{conversation}/cancel")
    async def cancel(visit: Annotated[Visit, Depends(visits.get)]) -> schemas.ConversationInfo:
        """Abandon the turn being answered, which is then neither remembered nor logged."""
        await visit.cancel()
        return visit.info()

    @app.put("/api/conversations/{conversation}/turns/{turn}/answers/{answer}/rating", status_code=204)
    async def rate(
        visit: Annotated[Visit, Depends(visits.get)], turn: int, answer: int, rating: schemas.RatingBody
    ) -> None:
        """Rate an answer. A later rating replaces an earlier one."""
        await visit.rate(turn, answer, rating)

    @app.get("/", include_in_schema=False)
    @app.get("/{name}", include_in_schema=False)
    def page(name: str = "index.html") -> Response:
        if name not in static:
            raise HTTPException(404, "There is no such page.")
        return Response(static[name].read_bytes(), media_type=_TYPES[static[name].suffix])

    return app


def _invalid(_: Request, error: RequestValidationError) -> Response:
    """FastAPI's own reply repeats the input, and so fails on one that is not valid Unicode or JSON."""
    return JSONResponse({"detail": " ".join(f"{fault['loc'][-1]}: {fault['msg']}." for fault in error.errors())}, 422)


async def _file(name: str, request: Request) -> bytes:
    try:
        return await asyncio.wait_for(request.body(), _UPLOAD_SECONDS)
    except (TimeoutError, ClientDisconnect) as error:
        raise HTTPException(408, f"Can't read {name}: it did not arrive whole.") from error
