"""Scores an assistant on a user's own questions."""

import glob
import math
import re
import textwrap
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import NormalDist, fmean
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from dialdoc_agents.chat.approved import Approved, path_of
from dialdoc_agents.chat.library import Library
from dialdoc_agents.chat.questions import Question
from dialdoc_agents.chat.small_talk import small_talk
from dialdoc_agents.common.errors import require
from dialdoc_agents.data.dialogue import Exchange, with_histories
from dialdoc_agents.data.scores.intervals import Estimate
from dialdoc_agents.data.scores.squad import f1, normalise
from dialdoc_agents.data.tables import read_exchanges
from dialdoc_agents.documents.document import Document
from dialdoc_agents.documents.readers.parts import clean

if TYPE_CHECKING:
    from dialdoc_agents.chat.assistant import Assistant

READ_WORDS = 150  # of an answer, for `found`
_SHOWN_CHARACTERS = 300
_TITLES = {
    "document": "right document",
    "found": "answer found",
    "f1": "F1",
    "refused": "answerable refused",
    "declined": "unanswerable declined",
}
_COMMONEST = "and are as at be by can do for from has have if in is it of on or that this to will with you your"
_FUNCTION_WORDS = frozenset(_COMMONEST.split())


def _words(text: str) -> tuple[str, ...]:
    """Punctuation parts words, so that a cell or an option is found however it is laid out."""
    return normalise(re.sub(r"\W+", " ", text))


def found(span: str, references: Sequence[str]) -> bool:
    """Whether the span's first 150 words hold half of a reference's content words."""
    read = set(_words(span)[:READ_WORDS])
    wanted = [set(words) - _FUNCTION_WORDS or set(words) for words in map(_words, references)]
    return any(words and 2 * len(words & read) >= len(words) for words in wanted)


def best_f1(span: str, references: Sequence[str]) -> float:
    return max(f1(" ".join(_words(span)), " ".join(_words(reference))) for reference in references)


def scores_of(
    span: str | None, document: str | None, references: Sequence[str], documents: Collection[str]
) -> dict[str, float]:
    """One answer's scores, from 0 to 1. `span` is None if it declined, and `references` is empty if it should have.

    An answerable question has `document`, `found`, `f1` and `refused`; any other has only `declined`.
    """
    if not references:
        return {"declined": float(not span)}
    if not span:
        return {"document": 0.0, "found": 0.0, "f1": 0.0, "refused": 1.0}
    return {
        "document": float(document in documents),
        "found": float(found(span, references)),
        "f1": best_f1(span, references),
        "refused": 0.0,
    }


def wilson(values: Sequence[float], conversations: Sequence[str]) -> Estimate:
    """The mean of scores from 0 to 1, with a 95% interval that stays wide when a few of them all agree.

    A conversation's turns count as if they rose and fell together, and a fraction as if it were all or nothing.
    """
    size = len(values) ** 2 / sum(turns**2 for turns in Counter(conversations).values())
    value, spread = fmean(values), NormalDist().inv_cdf(0.975) ** 2 / size
    centre, reach = value + spread / 2, math.sqrt(spread * value * (1 - value) + spread**2 / 4)
    low, high = ((centre + side * reach) / (1 + spread) for side in (-1, 1))
    return Estimate(value, min(max(low, 0.0), value), max(min(high, 1.0), value))


@dataclass(frozen=True)
class Result:
    dialogue: str
    question: str
    wanted_document: str | None
    wanted: str | None
    document: str | None
    span: str | None
    confidence: float
    scores: dict[str, float]

    @property
    def miss(self) -> str | None:
        if "declined" in self.scores:
            return None if self.scores["declined"] else "should have declined"
        if self.scores["refused"]:
            return "refused"
        return "wrong document" if not self.scores["document"] else None if self.scores["found"] else "wrong passage"

    def __str__(self) -> str:
        def shown(document: str | None, text: str | None) -> str:
            short = textwrap.shorten(clean(text or ""), _SHOWN_CHARACTERS, placeholder=" ...")
            return f"{short} ({clean(document or '')})" if text else "no answer"

        wanted, given = shown(self.wanted_document, self.wanted), shown(self.document, self.span)
        return f"{self.miss}: {clean(self.question)}\n    wanted: {wanted}\n    given:  {given}"


@dataclass(frozen=True)
class Evaluation:
    results: list[Result]
    remembered: int = 0  # questions that the assistant has an approved answer to

    def estimates(self) -> dict[str, tuple[Estimate, int]]:
        """Each score that applies, and to how many questions."""
        scored = {name: [result for result in self.results if name in result.scores] for name in _TITLES}
        return {
            name: (wilson([each.scores[name] for each in results], [each.dialogue for each in results]), len(results))
            for name, results in scored.items()
            if results
        }

    def as_json(self) -> dict[str, Any]:
        return {
            "questions": len(self.results),
            "remembered": self.remembered,
            "scores": {name: asdict(estimate) | {"questions": n} for name, (estimate, n) in self.estimates().items()},
            "misses": [asdict(result) | {"miss": result.miss} for result in self.results if result.miss],
        }

    def __str__(self) -> str:
        """The misses come first, so that the scores stay on the screen."""
        misses = [f"{result}\n" for result in self.results if result.miss]
        lines = [*misses, f"Missed {len(misses)} of {len(self.results)}. Scores in %, with 95% intervals:"]
        lines += [f"  {_TITLES[name]:22} {estimate!s:23} n = {n}" for name, (estimate, n) in self.estimates().items()]
        if self.remembered:
            lines.append(f"The assistant has approved answers to {self.remembered} of these, which flatters it.")
        return "\n".join(lines)


def table_patterns(table: Path, root: Path) -> list[str]:
    """What to exclude from a folder that holds the table, which would otherwise be read and give its answers away."""
    table, root = table.resolve(), root.expanduser().resolve()
    return [glob.escape(table.relative_to(root).as_posix())] if root in table.parents else []


def read_questions(table: Path, library: Library, root: Path) -> list[Exchange]:
    """A row's document is one of the library at `root`: by its path from the table or from `root`, or by its end."""
    names, root = library.names, root.expanduser().resolve()

    def named(name: str) -> Document:
        file, wanted = (table.parent / name).resolve(), path_of(name)
        exact = [file.relative_to(root).as_posix()] if file.is_relative_to(root) else []
        matches = [each for each in [*exact, name] if each in names][:1] or [
            each for each in names if (own := path_of(each))[: len(wanted)] == wanted[: len(own)]
        ]
        require(matches, f"{name} is not among the documents that were read from {root}.")
        require(len(matches) == 1, f"{name} could be {' or '.join(matches[:3])}. Give its folder too.")
        return library.document(matches[0])

    exchanges = [each for each in read_exchanges(table, named) if each.span or not small_talk(each.user)]
    require(exchanges, f"{table} has no questions under its header.")
    return exchanges


def evaluate(
    assistant: Assistant, library: Library, exchanges: Sequence[Exchange], approved: Sequence[Approved] = ()
) -> Evaluation:
    """Each turn goes on from the table's earlier turns, not the assistant's, so one miss doesn't cause the next."""
    results = []
    for exchange, history in tqdm(list(with_histories(exchanges)), "Asking", leave=False, disable=None):
        earlier = [(turn.role, turn.text) for turn in history[:-1]]
        answer = assistant.conversation(library, history=earlier).ask(exchange.user)
        wanted, name = (exchange.span.text.strip(), exchange.span.document.id) if exchange.span else (None, None)
        scores = scores_of(answer.span, answer.document, [wanted] if wanted else [], [name] if name else [])
        given = answer.document, answer.span, answer.confidence
        results.append(Result(exchange.dialogue, exchange.user, name, wanted, *given, scores))
    known = {Question(answer.question).plain for answer in approved}
    return Evaluation(results, sum(Question(result.question).plain in known for result in results))
