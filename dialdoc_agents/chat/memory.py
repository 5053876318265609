"""Recalls a team's approved answer when its question comes again."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rapidfuzz.distance import Indel

from dialdoc_agents.chat.approved import Approved
from dialdoc_agents.chat.library import Library
from dialdoc_agents.chat.questions import OTHER_WORDS, Question, cosines_needed, subject_of
from dialdoc_agents.data.dialogue import Utterance
from dialdoc_agents.documents.document import Span

_SUREST = 0.99
_SLIPPED = 4  # letters added or dropped: a question with no word in common is compared only if it is this near


@dataclass(frozen=True)
class Recalled:
    span: Span | None  # None: the team wants this question declined
    confidence: float  # how close the two questions are


@dataclass(frozen=True)
class _Match:
    closeness: float
    same: bool  # beyond doubt, rather than a likely rewording


class Memory:
    def __init__(self, answers: Sequence[Approved], embed: Callable[[Sequence[str]], Any]) -> None:
        """`answers` come oldest first. `embed` gives unit vectors, and is called only for a question that is near."""
        self._answers, self._embed = answers, embed

    @cached_property
    def _latest_first(self) -> list[tuple[Approved, Question]]:
        return [(answer, Question(answer.question)) for answer in reversed(self._answers)]

    def recall(self, library: Library, history: Sequence[Utterance]) -> Recalled | None:
        """For the last turn of `history`. Of several answers to one question, the latest that still holds stands."""
        if not self._answers:
            return None
        asked, subject = Question(history[-1].text), Question(subject_of(history))
        matches = [
            (match, answer)
            for answer, question in self._latest_first
            if (match := self._match(asked, question, library)) and _follows_alike(subject, answer, library)
        ]
        for match, answer in sorted(matches, key=lambda pair: not pair[0].same):
            rejections = (self._match(asked, Question(text), library) for text in answer.rejected_for)
            if any(rejection and rejection.same for rejection in rejections):
                continue
            if answer.declines and (not answer.document or answer.is_about(library.names)):
                return Recalled(None, match.closeness)
            if span := answer.find(library):
                return Recalled(span, match.closeness)
        return None

    def _match(self, asked: Question, stored: Question, library: Library) -> _Match | None:
        if asked.stems.keys().isdisjoint(stored.stems) and Indel.distance(asked.plain, stored.plain) > _SLIPPED:
            return None
        asked, stored = _respelled(asked, stored, library)
        if asked.plain == stored.plain:
            return _Match(_SUREST, same=True)
        if not (needed := cosines_needed(asked, stored, library.knows)):
            return None
        cosines = [round(float(first @ second), 2) for first, second in (self._embed(list(pair)) for pair in needed)]
        if any(map(operator.lt, cosines, needed.values(), strict=True)):
            return None
        return _Match(min(cosines[0], _SUREST), cosines[0] >= OTHER_WORDS and asked.stems.keys() == stored.stems.keys())


def _respelled(asked: Question, stored: Question, library: Library) -> tuple[Question, Question]:
    asked = asked.respelled(stored, library.knows)
    return asked, stored.respelled(asked, library.knows)


def _follows_alike(subject: Question, answer: Approved, library: Library) -> bool:
    """A follow-up's answer holds only after a question on the same subject, or on nothing but what it says."""
    now, then = (each.stems.keys() for each in _respelled(subject, Question(answer.subject), library))
    if not answer.subject and not now:
        return True
    said = Question(f"{answer.heading} {answer.quote}").stems.keys()
    return bool(now) and now - said <= then and (then - said <= now or now <= said)
