"""Scores an assistant on a user's own questions."""

import re
from collections.abc import Collection, Sequence

from dialdoc_agents.data.scores.squad import f1, normalise

READ_WORDS = 150  # of an answer, for `found`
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
