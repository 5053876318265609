"""Wrong spans, sorted into kinds, each with the part of its document that shows what happened."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from dialdoc_agents.data.dialogue import Example
from dialdoc_agents.data.scores.squad import exact_match, f1
from dialdoc_agents.documents.document import Span

_CONTEXT = 250  # characters on each side of a span


@dataclass(frozen=True)
class Stretch:
    start: int
    end: int
    mark: str  # gold, predicted, both, nothing, or gap for text that is left out


@dataclass(frozen=True)
class Mistake:
    example: Example
    prediction: str
    f1: float
    other: str | None  # the other system's prediction
    excerpt: list[Stretch]  # of the whole document, in order

    @property
    def other_is_right(self) -> bool:
        return self.other is not None and bool(exact_match(self.other, self.example.gold.text))


def place_of(text: str, gold: Span) -> Span | None:
    """A submission has no offsets. This is the occurrence nearest to the gold span, whatever its spacing or case."""
    if not text.strip():
        return None
    document = gold.document.text
    found = re.finditer(
        re.escape(text.strip()) if text.strip() in document else _loosely(text), document, re.IGNORECASE
    )
    nearest = min(found, key=lambda match: abs(match.start() - gold.start), default=None)
    return Span(gold.document, *nearest.span()) if nearest else None


def _loosely(text: str) -> str:
    return r"\s*".join(map(re.escape, "".join(text.split())))


def _kind(predicted: Span | None, gold: Span) -> str:
    if predicted is None:
        return "Missing, or not in the document"
    if predicted.end <= gold.start or gold.end <= predicted.start:
        beside = predicted.units[0] <= gold.units[1] + 1 and gold.units[0] <= predicted.units[1] + 1
        return "Next to the gold span" if beside else "Elsewhere in the document"
    if predicted.start <= gold.start and gold.end <= predicted.end:
        return "Too long"
    return "Too short" if gold.start <= predicted.start and predicted.end <= gold.end else "Overlapping"


def _excerpt(predicted: Span | None, gold: Span) -> list[Stretch]:
    text, spans = gold.document.text, {"gold": gold} | ({"predicted": predicted} if predicted else {})
    shown = [(max(span.start - _CONTEXT, 0), min(span.end + _CONTEXT, len(text))) for span in spans.values()]
    edges = {0, len(text), *(edge for pair in shown for edge in pair)}
    edges |= {edge for span in spans.values() for edge in (span.start, span.end)}
    stretches = []
    for start, end in pairwise(sorted(edges)):
        marks = [name for name, span in spans.items() if span.start <= start < span.end]
        if any(left <= start < right for left, right in shown):
            stretches.append(Stretch(start, end, "both" if len(marks) == 2 else "".join(marks)))
        else:
            stretches.append(Stretch(start, end, "gap"))
    return stretches


def mistakes(examples: Sequence[Example], systems: Sequence[Sequence[str]]) -> dict[str, list[Mistake]]:
    """The first system's, with the commonest kind first."""
    kinds: dict[str, list[Mistake]] = {}
    for example, text, *others in zip(examples, *systems, strict=True):
        gold = example.gold.stripped()
        if not exact_match(text, gold.text):
            predicted = place_of(text, gold)
            mistake = Mistake(example, text, f1(text, gold.text), next(iter(others), None), _excerpt(predicted, gold))
            kinds.setdefault(_kind(predicted, gold), []).append(mistake)
    return dict(sorted(kinds.items(), key=lambda kind: -len(kind[1])))
