"""The questions in chat logs that went unanswered or were answered badly, with similar ones together."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from dialdoc_agents.models.device import Hardware
from dialdoc_agents.models.hub import EMBEDDER
from dialdoc_agents.models.relevance import Embedder
from dialdoc_agents.review.log import LoggedTurn

_SIMILAR = 0.6  # the cosine that best grouped Doc2Dial's opening questions by their document


def _trouble(turn: LoggedTurn) -> str | None:
    if turn.unanswerable:
        return "not in the documents"
    if correction := turn.rating.correction:
        return f"missed in {correction.document.id}"
    if turn.rating.right_span is False:
        return "wrongly declined" if turn.declined else "wrong span"
    if turn.declined:
        return "declined"
    return "poor reply" if turn.rating.good_reply is False else None


def _grouped(questions: Sequence[str]) -> list[list[str]]:
    """In order, each question that is still alone gathers those like it. So no group drifts from its first."""
    vectors = Embedder(EMBEDDER, Hardware.detect()).embed(questions)
    groups, alone = [], np.ones(len(questions), bool)
    for first in range(len(questions)):
        if alone[first]:
            members = np.flatnonzero(alone & (vectors @ vectors[first] >= _SIMILAR))
            alone[members] = False
            groups.append([questions[at] for at in members.tolist()])
    return groups


def _printable(text: str) -> str:
    """Colleagues wrote this, and a terminal would obey any control characters in it."""
    return " ".join("".join(character if character.isprintable() else " " for character in text).split()) or "?"


def list_gaps(turns: Sequence[LoggedTurn]) -> Iterator[str]:
    """Lines of text, with the group that was asked most often first. A compared turn counts once."""
    troubles: dict[str, dict[tuple[str, int], set[str]]] = defaultdict(lambda: defaultdict(set))
    for turn in turns:
        if trouble := _trouble(turn):
            troubles[_printable(turn.user)][turn.conversation, turn.turn].add(trouble)
    if not troubles:
        return
    times = Counter({question: len(asked) for question, asked in troubles.items()})
    groups = _grouped([question for question, _ in times.most_common()])
    yield f"\nDeclined or badly rated: {times.total()} questions in {len(groups)} groups"
    for group in sorted(groups, key=lambda group: -sum(times[question] for question in group)):
        yield ""
        for question in group:
            causes = sorted(set().union(*troubles[question].values()))
            yield f"{times[question]:4} x {question}  [{_printable('; '.join(causes))}]"
