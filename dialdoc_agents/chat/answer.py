"""What a turn of a conversation returns."""

import textwrap
import unicodedata
from dataclasses import asdict, dataclass
from typing import Any

from dialdoc_agents.documents.document import Span


def without_controls(text: str) -> str:
    """So that text can't steer a terminal, and can always be encoded."""
    return "".join(each for each in text if each in "\n\t" or unicodedata.category(each) not in ("Cc", "Cs"))


@dataclass(frozen=True)
class Answer:
    """`span` is `text[start:end]` of the document whose id is `document`. All four are None when it has no source."""

    reply: str
    span: str | None = None
    document: str | None = None
    start: int | None = None
    end: int | None = None
    confidence: float = 0.0  # that the span is right
    heading: str | None = None
    page: int | None = None
    runners_up: tuple[Answer, ...] = ()
    note: str | None = None  # anything else that the user should know about this reply

    @classmethod
    def at(cls, span: Span, reply: str, confidence: float) -> Answer:
        span = span.stripped()
        return cls(
            reply, span.text, span.document.id, span.start, span.end, confidence, span.heading or None, span.page
        )

    @property
    def citation(self) -> str:
        return ", ".join(filter(None, [self.document, f"page {self.page}" if self.page else None, self.heading]))

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        """For a terminal: the reply, and under it the source, which is quoted only if the reply is in other words."""
        under = [self.note] if self.note else []
        if self.span is not None:
            under += [] if self.span.split() == self.reply.split() else [f'"{self.span}"']
            under.append(f"({self.citation}; {self.confidence:.0%} sure)")
        return without_controls("\n".join([self.reply, *(textwrap.indent(text, "    ") for text in under)]))
