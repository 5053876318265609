"""Chat logs: JSON Lines in ParlAI's conversation format, appended to and never rewritten.

A line is an exchange, a later rating of one, or a document that one refers to. Only an exchange has a `dialog`.
"""

import glob
import hashlib
import json
import logging
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path, PurePath
from typing import Any, BinaryIO

from dialdoc_agents.common.errors import require
from dialdoc_agents.common.storage import FORMAT_VERSION, check_version, expecting, explaining_write, locked
from dialdoc_agents.documents.document import Document, PerDocument, Span
from dialdoc_agents.documents.reading import SUFFIXES

logger = logging.getLogger(__name__)
_key = PerDocument(lambda document: hashlib.sha256(json.dumps(document.as_json()).encode()).hexdigest()[:16])
_OPENING = b'{"dialog": ['
_OWNER_ONLY = 0o600
_UNFLAGGED_REFUSAL = "I can't find that in the documents."  # how a line with no `declined` field shows one
_NO_TIME = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Rating:
    """What a person said of an answer. Of a declined turn, `right_span` says whether declining was right."""

    right_span: bool | None = None
    good_reply: bool | None = None
    correction: Span | None = None
    no_answer: bool = False  # the other correction: the documents have no answer to this

    def __post_init__(self) -> None:
        require({self.right_span, self.good_reply, self.no_answer} <= {True, False, None}, "a rating is yes or no.")
        require(not (self.correction and self.no_answer), "A rating can't both mark a span and say that there is none.")


@dataclass
class LoggedTurn:
    conversation: str
    turn: int
    model: str
    user: str
    reply: str
    span: Span | None
    rating: Rating = field(default_factory=Rating)
    declined: bool = False  # small talk has no span either
    asked_at: datetime | None = None
    rated_at: datetime | None = None

    @property
    def key(self) -> tuple[str, int, str]:
        return self.conversation, self.turn, self.model

    @property
    def unanswerable(self) -> bool:
        """Whether a person said that the documents have no answer, outright or by approving a refusal."""
        rating = self.rating
        return rating.no_answer or (self.declined and bool(rating.right_span) and not rating.correction)


class ChatLog:
    """Each file stands alone: if it is moved or emptied, the next one is given whatever its lines refer to."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._stored: set[object] = set()  # the keys of the documents and exchanges in the file
        self._ending = (0, b"")  # where our last line starts, and that line
        self._check_file()
        with self._appending():  # fail now, not after the first answer
            pass

    def add_turn(self, *sides: LoggedTurn) -> None:
        """Write each model's side of one turn."""
        self._append(sides, [side.span for side in sides])

    def add_rating(self, turn: LoggedTurn) -> None:
        rating = vars(turn.rating) | {"correction": _place(turn.rating.correction)}
        self._append([turn], [turn.span, turn.rating.correction], _about(turn, turn.rated_at) | {"rating": rating})

    def _check_file(self) -> None:
        path = self._path
        require(
            not path.exists() or (path.is_file() and (not path.stat().st_size or is_chat_log(path))),
            f"{path} exists and is not a chat log. Name another file.",
        )

    @contextmanager
    def _appending(self) -> Iterator[BinaryIO]:
        with self._lock, explaining_write(self._path), locked(Path(f"{self._path}.lock")):
            self._check_file()
            with open(self._path, "a+b", opener=partial(os.open, mode=_OWNER_ONLY)) as file:
                with suppress(PermissionError):  # it is another user's, or the file system has no permissions
                    self._path.chmod(_OWNER_ONLY)
                start, line = self._ending
                file.seek(start)
                if file.read(len(line)) != line:
                    self._stored.clear()
                yield file

    def _append(self, turns: Sequence[LoggedTurn], spans: Iterable[Span | None], *ratings: dict[str, Any]) -> None:
        """The log keeps each quoted document's text, so that it outlives an edited or uploaded file."""
        documents = {_key(span.document): span.document for span in spans if span}
        text_of = cache(lambda key: _line({"key": key, "document": documents[key].as_json()}))
        for key in [
            key for key in documents if key not in self._stored
        ]:  # a large one takes seconds, so not under the lock
            text_of(key)
        with self._appending() as file:
            new = [text_of(key) for key in documents if key not in self._stored]
            new += [_line(_exchange(turn)) for turn in turns if turn.key not in self._stored]
            file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
            if file.read(1) not in (b"", b"\n"):  # torn by a crash; it must not swallow the next line too
                file.write(b"\n")
            ending = self._ending
            for line in (*new, *map(_line, ratings)):
                ending = file.seek(0, os.SEEK_END), line
                file.write(line)
            file.flush()
            os.fsync(file.fileno())
            self._ending = ending
            self._stored |= {*documents, *(turn.key for turn in turns)}


def _line(content: dict[str, Any]) -> bytes:
    return json.dumps({"dialog": [], "context": [], "version": FORMAT_VERSION, **content}).encode() + b"\n"


def _place(span: Span | None) -> dict[str, Any] | None:
    return {"document": _key(span.document), "start": span.start, "end": span.end} if span else None


def _about(turn: LoggedTurn, time: datetime | None) -> dict[str, Any]:
    stamp = time.isoformat() if time else None
    return {"conversation": turn.conversation, "turn": turn.turn, "model": turn.model, "time": stamp}


def _exchange(turn: LoggedTurn) -> dict[str, Any]:
    agent = {"id": turn.model, "text": turn.reply, "span": _place(turn.span), "declined": turn.declined}
    return _about(turn, turn.asked_at) | {"dialog": [[{"id": "user", "text": turn.user}, agent]]}


def model_name(model: str) -> str:
    """One spelling for `runs/a`, `runs/a/` and `./runs/a`."""
    return PurePath(model).as_posix()


def keep_apart(log: Path, documents: Path) -> list[str]:
    """The globs that leave a log and its lock out of a folder of documents."""
    log, documents = log.resolve(), documents.expanduser().resolve()
    if not log.is_relative_to(documents):
        return []
    require(  # or else a later command, which is not told of the log, would answer from it
        log != documents and log.suffix.lower() not in SUFFIXES,
        f"--log {log} would be read as one of the documents. Name another file, such as chats.jsonl.",
    )
    name = glob.escape(log.relative_to(documents).as_posix())
    return [name, f"{name}.lock"]


def is_chat_log(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_OPENING)) == _OPENING


def read_logs(paths: Iterable[Path]) -> list[LoggedTurn]:
    """The turns in the order they were asked, each with its latest rating. Lines with no time keep their order."""
    documents: dict[str, Document] = {}
    turns: dict[tuple[str, int, str], LoggedTurn] = {}

    def span_at(place: dict[str, Any] | None) -> Span | None:
        span = Span(documents[place["document"]], place["start"], place["end"]) if place else None
        require(span is None or span.text, "a span lies outside its document.")
        return span

    for path in paths:
        for content in _lines(path):
            with expecting(path, "a chat log"):
                if "document" in content:
                    documents[content["key"]] = Document.from_json(content["document"])
                    continue
                key = content["conversation"], content["turn"], content["model"]
                require(tuple(map(type, key)) == (str, int, str), "a line must name its conversation, turn and model.")
                time = datetime.fromisoformat(content["time"]).astimezone(UTC) if content.get("time") else None
                if "rating" in content:
                    rating = Rating(**content["rating"] | {"correction": span_at(content["rating"]["correction"])})
                    if (time or _NO_TIME) >= (turns[key].rated_at or _NO_TIME):
                        turns[key].rating, turns[key].rated_at = rating, time
                else:
                    ((user, agent),) = content["dialog"]
                    require(isinstance(user["text"], str) and isinstance(agent["text"], str), "a turn must be text.")
                    turn = LoggedTurn(*key, user["text"], agent["text"], span_at(agent["span"]), asked_at=time)
                    turn.declined = bool(agent.get("declined", agent["text"] == _UNFLAGGED_REFUSAL))
                    turns.setdefault(key, turn)  # a later file repeats the exchanges that it rates
    return sorted(turns.values(), key=lambda turn: turn.asked_at or _NO_TIME)


def _lines(path: Path) -> Iterator[dict[str, Any]]:
    require(is_chat_log(path), f"{path} is empty, or is not a chat log.")
    with path.open("rb") as file:
        for number, line in enumerate(file, start=1):
            try:
                yield check_version(path, json.loads(line))
            except ValueError:
                logger.warning("Line %d of %s is cut off, and was skipped.", number, path)
