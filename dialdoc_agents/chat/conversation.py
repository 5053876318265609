"""One person's conversation about some documents."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

from dialdoc_agents.chat.finder import Finder, Finding
from dialdoc_agents.chat.intent import Intent, small_talk
from dialdoc_agents.chat.judgement import Judgement
from dialdoc_agents.chat.library import Library
from dialdoc_agents.common import limits
from dialdoc_agents.common.errors import require
from dialdoc_agents.data.dialogue import Query, Utterance
from dialdoc_agents.documents.document import Document, Span
from dialdoc_agents.documents.facts import facts
from dialdoc_agents.documents.readers.blocks import BULLET, clean
from dialdoc_agents.documents.segment import split_sentences
from dialdoc_agents.models.response.wording import condition_in, polish

DECLINED = "I can't find that in the documents."
_REMEMBERED_TURNS = 12
_RUNNERS_UP = 3


@dataclass(frozen=True)
class Answer:
    """`span` is `text[start:end]` of the document whose id is `document`. All four are None when it has no source."""

    reply: str
    span: str | None = None
    document: str | None = None
    start: int | None = None
    end: int | None = None
    confidence: float = 0.0  # that the span is the right place
    heading: str | None = None
    page: int | None = None
    runners_up: tuple["Answer", ...] = ()
    note: str | None = None  # anything else that the user should know about this reply

    @classmethod
    def at(cls, span: Span, reply: str, confidence: float) -> "Answer":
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
        """For a terminal: the reply, and under it the source."""
        if self.span is None:
            return self.reply
        return (
            f'{clean(self.reply)}\n    "{clean(self.span)}"\n    ({clean(self.citation)}; {self.confidence:.0%} sure)'
        )


class Conversation:
    def __init__(
        self,
        library: Library,
        finder: Finder,
        judgement: Judgement,
        word: Callable[[Query, Span], str],
        history: tuple[Utterance, ...],
    ) -> None:
        self.library, self._finder, self._judgement, self._word = library, finder, judgement, word
        self.reset()
        self._history = history

    def reset(self) -> None:
        self._history: tuple[Utterance, ...] = ()
        self._document: Document | None = None

    def ask(self, text: str, *, always: bool = False) -> Answer:
        """Small talk and declined questions are not remembered, so they don't lead the next answer astray."""
        require(len(text) <= limits.TURN_CHARACTERS, f"A turn can have at most {limits.TURN_CHARACTERS:,} characters.")
        text = clean(text.encode(errors="replace").decode())
        require(text, "The question is empty.")
        if pleasantry := small_talk(text):
            return Answer(pleasantry)
        history = (*self._history, Utterance("user", text))
        finding = self._finder.find(self.library, history, self._document)
        if not always and self._judgement.margin(finding) < 0:
            return Answer(DECLINED)
        best, *others = finding.options
        confidence = self._judgement.sureness(finding)
        answer = Answer.at(best.span, self._reply(finding), confidence)
        runners_up = [
            Answer.at(
                option.span,
                _quoted(option.span),
                option.share * min(confidence / best.share, (1 - confidence) / max(1 - best.share, 1e-6)),
            )
            for option in others[:_RUNNERS_UP]
        ]
        self._history = (*history, Utterance("agent", answer.reply))[-_REMEMBERED_TURNS:]
        self._document = finding.query.document
        return replace(answer, runners_up=tuple(runners_up))

    def _reply(self, finding: Finding) -> str:
        """A rewording that could drop a caveat, or that loses a figure or asks back, is no answer."""
        span = finding.options[0].span
        if BULLET in span.text or condition_in(span.text) or len(split_sentences(span.text)) > 1:
            return _quoted(span)
        reply = self._word(finding.query, span)
        asks_back = reply.endswith("?") and finding.intent in (Intent.QUESTION, Intent.FOLLOW_UP)
        return _quoted(span) if asks_back or set(facts(polish(span.text))) - set(facts(reply)) else reply


def _quoted(span: Span) -> str:
    lines = [line.removeprefix(BULLET).strip() for line in span.text.splitlines() if line.strip()]
    return polish(" ".join(line if line.endswith(tuple(".?!:;,")) else f"{line};" for line in lines))
