"""Settles which answers a team's tables and rated chats approve, and accounts for those that they don't."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import Enum, auto
from functools import cached_property
from pathlib import Path

from dialdoc_agents.chat.approved import Approved, path_of
from dialdoc_agents.chat.questions import Question, subject_of
from dialdoc_agents.chat.small_talk import small_talk
from dialdoc_agents.data.dialogue import Exchange, Utterance, with_histories
from dialdoc_agents.data.tables import read_exchanges
from dialdoc_agents.documents.document import Document
from dialdoc_agents.review.log import LoggedTurn, read_logs
from dialdoc_agents.review.training_data import logs_and_tables

_UNTIMED = datetime.min.replace(tzinfo=UTC)
_LISTED = 10  # questions for each cause


class _Says(Enum):
    RIGHT = auto()  # this span, or with none, declining
    WRONG = auto()
    RIGHTLY_DECLINED = auto()


_NOT_STORED = {
    _Says.WRONG: "rated wrong with no right span marked",
    _Says.RIGHTLY_DECLINED: "rightly declined, and left free for a new document to answer",
}


@dataclass(frozen=True, eq=False)
class _Verdict:
    says: _Says
    time: datetime
    document: Document | None
    answer: Approved

    @classmethod
    def on(cls, exchange: Exchange, history: Sequence[Utterance], says: _Says, time: datetime) -> _Verdict:
        answer = Approved(exchange.user, exchange.document.id if exchange.document else "", "", 0)
        if exchange.span:
            span = exchange.span.stripped()
            answer = replace(answer, quote=span.text, start=span.start, heading=span.heading)
        earlier = [turn for turn in history[:-1] if not small_talk(turn.text)]
        return cls(says, time, exchange.document, replace(answer, subject=subject_of([*earlier, history[-1]])))

    @cached_property
    def question(self) -> Question:
        return Question(self.answer.question)

    @cached_property
    def _quoted(self) -> str:
        return Question(self.answer.quote).plain

    def ends(self, earlier: _Verdict) -> bool:
        """Given one question. Different files keep their own answers, even if they share a name."""
        if self.says is _Says.WRONG:
            return self._is_about(earlier)
        if self.document and earlier.document:
            return self.document.text == earlier.document.text
        return not self.document

    def may_reject(self, earlier: _Verdict) -> bool:
        """Whether a rewording is the same question is settled in the chat, which has the embedder."""
        related = not self.question.stems.keys().isdisjoint(earlier.question.stems)
        return related and self.answer.subject == earlier.answer.subject and self._is_about(earlier)

    def _is_about(self, earlier: _Verdict) -> bool:
        """A "No" is about the answer that was shown, and says nothing against another."""
        if self.answer.declines or earlier.answer.declines:
            return self.answer.declines == earlier.answer.declines
        shorter, longer = sorted((self._quoted, earlier._quoted), key=len)
        return shorter in longer and path_of(self.answer.document)[0] == path_of(earlier.answer.document)[0]


@dataclass(frozen=True)
class Approvals:
    answers: list[Approved] = field(default_factory=list)  # oldest first
    skipped: list[tuple[str, str]] = field(default_factory=list)  # the cause, and the question

    def __str__(self) -> str:
        refusals = sum(answer.declines for answer in self.answers)
        follow_ups = sum(bool(answer.subject) for answer in self.answers)
        lines = [f"Stored {len(self.answers)} approved answer{'s' * (len(self.answers) != 1)}."]
        lines += [f"  Questions to decline: {refusals}."] * bool(refusals)
        lines += [f"  Follow-ups, which hold only after the same subject: {follow_ups}."] * bool(follow_ups)
        for cause, count in Counter(cause for cause, _ in self.skipped).items():
            questions = [repr(question) for each, question in self.skipped if each == cause]
            lines.append(f"Skipped {count}, {cause}: {', '.join(questions[:_LISTED])}{', ...' * (count > _LISTED)}")
        return "\n".join(lines)


def read_approvals(paths: Sequence[Path]) -> Approvals:
    """From every row and rating, in the order of their times."""
    standing: dict[_Verdict, list[str]] = {}  # each with the questions that it was later rejected for
    by_question: dict[tuple[str, str], list[_Verdict]] = {}
    skipped: list[tuple[str, str]] = []
    for verdict in sorted(_verdicts(paths), key=lambda verdict: verdict.time):
        question, wrong = verdict.answer.question, verdict.says is _Says.WRONG
        same = by_question.setdefault((verdict.question.plain, Question(verdict.answer.subject).plain), [])
        ended = [earlier for earlier in same if earlier in standing and verdict.ends(earlier)]
        for earlier in ended:
            del standing[earlier]
            skipped.append(
                ('withdrawn by a later "No"' if wrong else "replaced by a later one", earlier.answer.question)
            )
        for earlier in filter(verdict.may_reject, standing if wrong else ()):
            standing[earlier].append(question)
        if small_talk(question):
            skipped.append(("small talk", question))
        elif verdict.says is _Says.RIGHT or (verdict.says is _Says.RIGHTLY_DECLINED and ended):
            same.append(verdict)
            standing[verdict] = []
        elif not ended:
            skipped.append((_NOT_STORED[verdict.says], question))
    return Approvals([replace(each.answer, rejected_for=tuple(texts)) for each, texts in standing.items()], skipped)


def _corrected(turn: LoggedTurn) -> Exchange:
    """A turn that is left with no span has no reply either, since a chat forgets it."""
    dialogue, span = f"{turn.conversation}/{turn.model}", turn.rating.correction or turn.span
    if turn.rating.no_answer or not span:
        return Exchange(dialogue, None, turn.user, "", None)
    return Exchange(dialogue, span.document, turn.user, turn.reply, span)


def _verdicts(paths: Sequence[Path]) -> Iterator[_Verdict]:
    """A table's rows date from when it was saved. Ratings that have no time come first."""
    logs, tables = logs_and_tables(paths)
    turns = read_logs(logs)
    for turn, (exchange, history) in zip(turns, with_histories(map(_corrected, turns)), strict=True):
        rating, time = turn.rating, turn.rated_at or _UNTIMED
        if rating.correction or rating.no_answer or (rating.right_span and turn.span):
            yield _Verdict.on(exchange, history, _Says.RIGHT, time)
        elif rating.right_span is not None and (turn.span or turn.declined):
            yield _Verdict.on(exchange, history, _Says.RIGHTLY_DECLINED if rating.right_span else _Says.WRONG, time)
    for path in tables:
        for exchange, history in with_histories(read_exchanges(path)):
            yield _Verdict.on(exchange, history, _Says.RIGHT, datetime.fromtimestamp(path.stat().st_mtime, UTC))
