"""Settles which answers a team's tables and rated chats approve, and accounts for those that they don't."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import Enum, auto
from pathlib import Path

from dialdoc_agents.chat.approved import Approved, path_of
from dialdoc_agents.chat.questions import Question, subject_of
from dialdoc_agents.chat.small_talk import small_talk
from dialdoc_agents.data.dialogue import Exchange, Utterance, with_histories
from dialdoc_agents.data.tables import read_exchanges
from dialdoc_agents.documents.document import Document, Span
from dialdoc_agents.review.log import read_logs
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


@dataclass(frozen=True)
class _Verdict:
    says: _Says
    time: datetime
    document: Document | None
    answer: Approved

    @classmethod
    def on(cls, exchange: Exchange, history: Sequence[Utterance], says: _Says, time: datetime) -> "_Verdict":
        answer = Approved(exchange.user, exchange.document.id if exchange.document else "", "", 0)
        if exchange.span:
            span = exchange.span.stripped()
            answer = replace(answer, quote=span.text, start=span.start, heading=span.heading)
        earlier = [turn for turn in history[:-1] if not small_talk(turn.text)]
        return cls(says, time, exchange.document, replace(answer, subject=subject_of([*earlier, history[-1]])))

    def replaces(self, earlier: "_Verdict") -> bool:
        """Given one question. Different files keep their own answers, even if they share a name."""
        if self.document and earlier.document:
            return self.document.text == earlier.document.text
        return not self.document

    def rejects(self, earlier: Approved) -> bool:
        """A "No" is about the answer that was shown, and says nothing against another."""
        if self.answer.declines or earlier.declines:
            return self.answer.declines == earlier.declines
        shown, approved = sorted((Question(each.quote).plain for each in (self.answer, earlier)), key=len)
        return path_of(self.answer.document)[0] == path_of(earlier.document)[0] and shown in approved


@dataclass(frozen=True)
class Approvals:
    answers: list[Approved] = field(default_factory=list)  # oldest first
    skipped: list[tuple[str, str]] = field(default_factory=list)  # the cause, and the question

    def __str__(self) -> str:
        refusals, follow_ups = (sum(bool(getattr(a, name)) for a in self.answers) for name in ("declines", "subject"))
        lines = [f"Stored {len(self.answers)} approved answer{'s' * (len(self.answers) != 1)}."]
        lines += [f"  Questions to decline: {refusals}."] * bool(refusals)
        lines += [f"  Follow-ups, which hold only after the same subject: {follow_ups}."] * bool(follow_ups)
        for cause, count in Counter(cause for cause, _ in self.skipped).items():
            questions = [repr(question) for each, question in self.skipped if each == cause]
            lines.append(f"Skipped {count}, {cause}: {', '.join(questions[:_LISTED])}{', ...' * (count > _LISTED)}")
        return "\n".join(lines)


def read_approvals(paths: Sequence[Path]) -> Approvals:
    """From every row and rating, in the order of their times."""
    standing: list[_Verdict] = []
    skipped: list[tuple[str, str]] = []
    by_question: dict[tuple[str, str], list[int]] = {}
    gone: set[int] = set()
    for verdict in sorted(_verdicts(paths), key=lambda verdict: verdict.time):
        answer = verdict.answer
        same = by_question.setdefault((Question(answer.question).plain, Question(answer.subject).plain), [])
        if verdict.says is _Says.WRONG:
            ended, cause = [at for at in same if verdict.rejects(standing[at].answer)], 'withdrawn by a later "No"'
            standing = [_rejected(each, verdict) for each in standing]
        else:
            ended, cause = [at for at in same if verdict.replaces(standing[at])], "replaced by a later rating or row"
        gone.update(ended)
        same[:] = [at for at in same if at not in ended]
        skipped += [(cause, standing[at].answer.question) for at in ended]
        if small_talk(answer.question):
            skipped.append(("small talk", answer.question))
        elif verdict.says is _Says.RIGHT or (verdict.says is _Says.RIGHTLY_DECLINED and ended):
            same.append(len(standing))
            standing.append(verdict)
        elif not ended:
            skipped.append((_NOT_STORED[verdict.says], answer.question))
    return Approvals([verdict.answer for at, verdict in enumerate(standing) if at not in gone], skipped)


def _rejected(earlier: _Verdict, verdict: _Verdict) -> _Verdict:
    """Whether a rewording is the same question is settled in the chat, which has the embedder."""
    answer, question = earlier.answer, verdict.answer.question
    related = Question(question).stems.keys() & Question(answer.question).stems.keys()
    if not (verdict.rejects(answer) and related and verdict.answer.subject == answer.subject):
        return earlier
    return replace(earlier, answer=replace(answer, rejected_for=(*answer.rejected_for, question)))


def _verdicts(paths: Sequence[Path]) -> Iterator[_Verdict]:
    """A table's rows date from when it was saved. Ratings that have no time come first."""
    logs, tables = logs_and_tables(paths)
    turns = read_logs(logs)
    spans: list[Span | None] = [None if t.rating.no_answer else t.rating.correction or t.span for t in turns]
    exchanges = [
        Exchange(f"{turn.conversation}/{turn.model}", span.document if span else None, turn.user, turn.reply, span)
        for turn, span in zip(turns, spans, strict=True)
    ]
    for turn, (exchange, history) in zip(turns, with_histories(exchanges), strict=True):
        rating, time = turn.rating, turn.rated_at or _UNTIMED
        if rating.correction or rating.no_answer or (rating.right_span and turn.span):
            yield _Verdict.on(exchange, history, _Says.RIGHT, time)
        elif rating.right_span is not None and (turn.span or turn.declined):
            yield _Verdict.on(exchange, history, _Says.RIGHTLY_DECLINED if rating.right_span else _Says.WRONG, time)
    for path in tables:
        for exchange, history in with_histories(read_exchanges(path)):
            yield _Verdict.on(exchange, history, _Says.RIGHT, datetime.fromtimestamp(path.stat().st_mtime, UTC))
