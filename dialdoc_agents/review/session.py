"""A conversation as the terminal and the page hold it: with one model or two, logged and rated."""

import secrets
import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from dialdoc_agents.chat.answer import Answer
from dialdoc_agents.chat.assistant import Assistant
from dialdoc_agents.chat.library import Library
from dialdoc_agents.chat.settings import ChatSettings
from dialdoc_agents.chat.small_talk import small_talk
from dialdoc_agents.common import limits
from dialdoc_agents.common.errors import DialdocError, require
from dialdoc_agents.documents.document import Document, Span
from dialdoc_agents.review.log import ChatLog, LoggedTurn, Rating


@dataclass
class Side:
    """One model's part in a turn."""

    answer: Answer  # as it is shown
    record: LoggedTurn


class Session:
    """Takes one turn at a time. Each is given the library, so that documents can come and go during a chat."""

    def __init__(self, assistants: Mapping[str, Assistant], log: ChatLog | None = None) -> None:
        self.log = log
        self.turns: list[list[Side]] = []  # for each turn, the answers in the order shown
        self._assistants = assistants
        self._id = secrets.token_hex(8)
        self._rating = threading.Lock()

    @property
    def blind(self) -> bool:
        return len(self._assistants) > 1

    def ask(self, library: Library, text: str) -> list[Side]:
        return self.keep(self.draft(library, text))

    def draft(self, library: Library, text: str) -> list[Side]:
        """Each model's answer, in a new random order. This changes nothing, so a turn can be abandoned at any point."""
        require(len(self.turns) < limits.CONVERSATION_TURNS, "This conversation is at its limit. Start a new one.")
        names = secrets.SystemRandom().sample(list(self._assistants), len(self._assistants))
        sides, now = [], datetime.now(UTC)
        for name in names:
            answer = self._assistants[name].conversation(library, history=self._history(name, library)).ask(text)
            declined = answer.span is None and not small_talk(text)
            shown = _blinded(answer, declined) if self.blind else answer
            span = _span_of(answer, library)
            record = LoggedTurn(
                self._id, len(self.turns), name, text, shown.reply, span, declined=declined, asked_at=now
            )
            sides.append(Side(shown, record))
        return sides

    def keep(self, draft: list[Side]) -> list[Side]:
        """Make a draft the next turn. If it can't be logged, it never happened."""
        if self.log:
            self.log.add_turn(*(side.record for side in draft))
        self.turns.append(draft)
        return draft

    def rate(self, turn: int, answer: int, rating: Rating) -> None:
        """Replace an answer's rating. If that can't be logged, the earlier one stands."""
        if self.log is None:
            raise DialdocError("Ratings need a log. Start dialdoc with --log FILE.")
        require(0 <= turn < len(self.turns) and 0 <= answer < len(self.turns[turn]), "There is no such answer.")
        with self._rating:
            side = self.turns[turn][answer]
            self.log.add_rating(rated := replace(side.record, rating=rating, rated_at=datetime.now(UTC)))
            side.record = rated

    def quotes(self, document: Document) -> bool:
        """Whether an answer or a correction is a span of this document."""
        spans = (span for record in self._records() for span in (record.span, record.rating.correction))
        return any(span and span.document.id == document.id for span in spans)

    def _records(self) -> list[LoggedTurn]:
        return [side.record for sides in self.turns for side in sides]

    def _history(self, model: str, library: Library) -> list[tuple[str, str]]:
        """A model's own answered turns, but for those about documents that have gone."""
        history, names = [], set(library.names)
        for record in self._records():
            if record.model == model and record.span and record.span.document.id in names:
                history += [("user", record.user), ("agent", record.reply)]
        return history


def _span_of(answer: Answer, library: Library) -> Span | None:
    if answer.document is None or answer.start is None or answer.end is None:
        return None
    return Span(library.document(answer.document), answer.start, answer.end)


def _blinded(answer: Answer, declined: bool) -> Answer:
    """Only what is to be judged. Confidence, runners-up, notes and a model's own refusal would each give it away."""
    reply = ChatSettings().refusal_message if declined else answer.reply
    return Answer(
        reply, answer.span, answer.document, answer.start, answer.end, heading=answer.heading, page=answer.page
    )
