"""Chat logs: JSON Lines in ParlAI's conversation format, appended to and never rewritten.

A line is an exchange, a later rating of one, or a document that one refers to. Only an exchange has a `dialog`.
"""

import hashlib
import json
import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from dialdoc_agents.common.errors import require
from dialdoc_agents.common.storage import FORMAT_VERSION, check_version, expecting, explaining_write, locked
from dialdoc_agents.data.dialogue import Exchange
from dialdoc_agents.documents.document import Document, PerDocument, Span

logger = logging.getLogger(__name__)
_key = PerDocument(lambda document: hashlib.sha256(json.dumps(document.as_json()).encode()).hexdigest()[:16])


@dataclass(frozen=True)
class Rating:
    right_span: bool | None = None
    good_reply: bool | None = None
    correction: Span | None = None


@dataclass
class LoggedTurn:
    conversation: str
    turn: int
    model: str
    user: str
    reply: str
    span: Span | None
    rating: Rating = field(default_factory=Rating)


class ChatLog:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._stored: set[str] = set()
        require(
            not path.exists() or not path.stat().st_size or is_chat_log(path),
            f"{path} exists and is not a chat log. Name another file.",
        )
        with self._appending():  # fail now, not after the first answer
            pass

    @contextmanager
    def _appending(self) -> Iterator[BinaryIO]:
        with explaining_write(self._path), locked(Path(f"{self._path}.lock")), self._path.open("a+b") as file:
            yield file

    def add_turn(self, turn: LoggedTurn) -> None:
        agent = {"id": turn.model, "text": turn.reply, "span": self._place(turn.span)}
        self._append(turn, {"dialog": [[{"id": "user", "text": turn.user}, agent]]})

    def add_rating(self, turn: LoggedTurn) -> None:
        rating = vars(turn.rating) | {"correction": self._place(turn.rating.correction)}
        self._append(turn, {"rating": rating})

    def _place(self, span: Span | None) -> dict[str, Any] | None:
        if span is None:
            return None
        key = _key(span.document)
        if key not in self._stored:  # the log keeps the text, so that it outlives an edited or uploaded file
            self._append(None, {"key": key, "document": span.document.as_json()})
            self._stored.add(key)
        return {"document": key, "start": span.start, "end": span.end}

    def _append(self, turn: LoggedTurn | None, content: dict[str, Any]) -> None:
        about = {"conversation": turn.conversation, "turn": turn.turn, "model": turn.model} if turn else {}
        line = json.dumps({"dialog": [], "context": [], "version": FORMAT_VERSION, **about, **content})
        with self._appending() as file:
            file.seek(max(file.tell() - 1, 0))
            torn = file.read(1) not in (b"", b"\n")  # by a crash; it must not swallow this line too
            file.write(b"\n" * torn + line.encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())


def is_chat_log(path: Path) -> bool:
    with path.open("rb") as file:
        return b'"dialog"' in file.read(32)


def read_logs(paths: Iterable[Path]) -> list[LoggedTurn]:
    documents: dict[str, Document] = {}
    turns: dict[tuple[str, int, str], LoggedTurn] = {}

    def span_at(place: dict[str, Any] | None) -> Span | None:
        span = Span(documents[place["document"]], place["start"], place["end"]) if place else None
        require(span is None or span.text, "a span lies outside its document.")
        return span

    for path in paths:
        require(is_chat_log(path), f"{path} is empty, or is not a chat log.")
        for number, line in enumerate(path.read_bytes().splitlines(), start=1):
            try:
                content = check_version(path, json.loads(line))
            except ValueError:
                logger.warning("Line %d of %s is cut off, and was skipped.", number, path)
                continue
            with expecting(path, "a chat log"):
                if "document" in content:
                    documents[content["key"]] = Document.from_json(content["document"])
                    continue
                key = content["conversation"], content["turn"], content["model"]
                if "rating" in content:
                    rating = content["rating"]
                    require(
                        {rating["right_span"], rating["good_reply"]} <= {True, False, None}, "a rating is yes or no."
                    )
                    turns[key].rating = Rating(**rating | {"correction": span_at(rating["correction"])})
                else:
                    ((user, agent),) = content["dialog"]
                    require(isinstance(user["text"], str) and isinstance(agent["text"], str), "a turn must be text.")
                    turns[key] = LoggedTurn(*key, user["text"], agent["text"], span_at(agent["span"]))
    return list(turns.values())


def approved_exchanges(turns: Iterable[LoggedTurn]) -> list[Exchange]:
    """What can be trained on. A span is a label only if a person marked it, or said that it was right."""
    exchanges = []
    for turn in turns:
        rating = turn.rating
        label = rating.correction or (turn.span if rating.right_span else None)
        if place := label or turn.span:
            reply = label.text.strip() if label and (rating.correction or not rating.good_reply) else turn.reply
            exchanges.append(Exchange(f"{turn.conversation}/{turn.model}", place.document, turn.user, reply, label))
    return exchanges
