"""Examples as the plain fields of a task's messages, and back. A model gets what the messages say, and no more.

In dialdoc's own tasks, each line of `text` has a tag, and `knowledge` is the document. In other tasks, such as SQuAD
and QuAC, the last line is the question and the lines before it are the passage.
"""

import json
import logging
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from dialdoc_agents.common.errors import require
from dialdoc_agents.data.dialogue import Example, Query, Utterance
from dialdoc_agents.documents.document import Document, PerDocument, Span
from dialdoc_agents.documents.segment import split_units

Fields = Mapping[str, Any]

_TAGS = ("user:", "agent:", "span:", "document:")
_QUAC_NO_ANSWER = "CANNOTANSWER"
_FEW = 0.1  # answers that a data set's own escaping has changed, for each one that is found

logger = logging.getLogger(__name__)

# By text and layout. While a teacher holds a document, its messages lead back to it, and to what is cached on it.
_documents: WeakValueDictionary[tuple[str, str], Document] = WeakValueDictionary()


@dataclass(frozen=True)
class OpenQuestion:
    """A turn whose document has to be found among those of a Doc2Dial folder."""

    collection: Path
    history: tuple[Utterance, ...]


def line(tag: str, text: str) -> str:
    return f"{tag}: {text}".replace("\n", " ")


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


@PerDocument
def _layout(document: Document) -> str:
    content = {key: value for key, value in document.as_json().items() if key != "text"}
    return json.dumps({"checksum": _checksum(document.text), **content}, separators=(",", ":"))


def document_fields(document: Document) -> dict[str, str]:
    """`layout` has the units and blocks, with a checksum of the text that they are for."""
    _documents[document.text, _layout(document)] = document
    return {"doc_id": document.id, "knowledge": document.text, "layout": _layout(document)}


@lru_cache(maxsize=64)
def _passage(text: str) -> Document:
    return Document.from_units(f"{_checksum(text):08x}", split_units(text), "qa")


def _document(message: Fields) -> Document:
    text, layout = message["knowledge"], message.get("layout") or "{}"
    if (known := _documents.get((text, layout))) is not None:
        return known
    content = json.loads(layout)
    if content.pop("checksum", None) != _checksum(text):
        return _passage(text)
    return _documents.setdefault((text, layout), Document.from_json(content | {"text": text}))


def _tagged(text: str) -> list[tuple[str, str]]:
    """Each line's tag and the rest. A mutator may have moved the tag; lines with none alternate, up to the user's."""
    lines: list[tuple[str, str]] = []
    role = "agent"
    for words in (row.split(" ") for row in reversed(text.split("\n"))):
        at = next((at for at, word in enumerate(words) if word in _TAGS), None)
        tag = ("user" if role == "agent" else "agent") if at is None else words.pop(at).removesuffix(":")
        role = tag if tag in ("user", "agent") else role
        lines.append((tag, " ".join(words)))
    return lines[::-1]


def labels_of(message: Fields) -> Sequence[str]:
    return message.get("labels") or message.get("eval_labels") or ()


def _has_answer(message: Fields) -> bool:
    """SQuAD 2.0 labels a question that has none with an empty string, and QuAC with a word."""
    return any(label.strip() not in ("", _QUAC_NO_ANSWER) for label in labels_of(message))


def _answer(message: Fields, document: Document) -> Span | None:
    """The first label that is in the document: at its stated start or, failing that, wherever it first occurs."""
    starts = message.get("answer_starts") or ()
    starts = starts.split("|") if isinstance(starts, str) else starts
    for number, label in enumerate(labels_of(message) if _has_answer(message) else ()):
        start = int(starts[number]) if number < len(starts) else 0
        start = start if start >= 0 and document.text.startswith(label, start) else document.text.find(label)
        if start >= 0 and label.strip():
            return Span(document, start, start + len(label))
    return None


def _shown_span(text: str, message: Fields, document: Document) -> Span:
    """The `span:` line. If it is no longer what the document says, it stands alone."""
    start = int(message.get("span_start", 0))
    span = Span(document, start, start + len(message.get("checked_sentence", "")))
    return span if span.text.split() == text.split() else Span(_passage(text), 0, len(text))


class Transcript:
    """Follows a task's messages, one episode after another."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._turns: list[Utterance] = []
        self._reply: str | None = None  # the last label, if it is what the agent said
        self._passage = ""

    def read(self, message: Fields) -> Example | OpenQuestion | str | None:
        """What the message asks for: an answer, a search, or modelling its text. None if it has no passage."""
        kind = message.get("label_type")
        if kind == "text":
            found: Example | OpenQuestion | str | None = message["text"]
        else:
            found = self._read_own(message) if kind in ("span", "reply") else self._read_other(message)
            self._reply = None if kind == "span" else next(iter(labels_of(message)), None)
        if message.get("episode_done"):
            self.reset()
        return found

    def _add(self, turns: list[Utterance]) -> tuple[Utterance, ...]:
        if self._reply is not None and not (turns and turns[0].role == "agent"):
            self._turns.append(Utterance("agent", self._reply))
        self._turns += turns
        return tuple(self._turns) or (Utterance("user", ""),)

    def _read_own(self, message: Fields) -> Example | OpenQuestion | None:
        lines = _tagged(message.get("text") or "")
        spoken = [(tag, text) for tag, text in lines if tag in ("user", "agent")]
        history = self._add([Utterance("user" if tag == "user" else "agent", text) for tag, text in spoken])
        if "knowledge" not in message:
            return OpenQuestion(Path(message["collection"]), history) if "collection" in message else None
        shown, document = dict(lines), _document(message)
        if "document" in shown and shown["document"].split() != document.text.split():
            self._passage = shown["document"]
        document = _passage(self._passage) if self._passage else document
        name, query = message.get("example_id", ""), Query(document, history)
        if message["label_type"] == "span":
            act, asks = message.get("dialogue_act", ""), bool(message.get("agent_asks"))
            return Example(name, query, _answer(message, document), act=act, asks=asks)
        span = _shown_span(shown["span"], message, document) if "span" in shown else None
        return Example(name, query, span, next(iter(labels_of(message)), None))

    def _read_other(self, message: Fields) -> Example | None:
        context, _, question = (message.get("text") or "").rpartition("\n")
        history = self._add([Utterance("user", question)])
        self._passage = "\n".join(filter(None, (self._passage, context.removesuffix(_QUAC_NO_ANSWER))))
        passage = message.get("knowledge") or self._passage
        if not isinstance(passage, str) or not passage.strip():
            return None
        document = _passage(passage)
        span = _answer(message, document)
        name = f"{document.id}.{_checksum(history[0].text):08x}_{len(history)}"
        return Example(name, Query(document, history), span, span.text if span else None)


def read_task(messages: Iterable[Fields], name: str, advice: str) -> list[Any]:
    """The examples that have something to learn or score. Refuses a task whose answers aren't in its passages."""
    transcript, examples, lost = Transcript(), list[Any](), 0
    for message in messages:
        example = transcript.read(message)
        require(example is not None, f"{name} has messages with no passage. {advice}")
        if not isinstance(example, Example) or example.span:
            examples.append(example)
        elif _has_answer(message):
            lost += 1
    require(lost <= _FEW * len(examples), f"{lost} of the answers of {name} are not in their passages. {advice}")
    if lost:
        logger.warning("%d of the answers of %s are not in their passages, and aren't trained on.", lost, name)
    return examples
