"""What every extractor returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from dialdoc_agents.data.dialogue import Query
from dialdoc_agents.data.scores.squad import normalise
from dialdoc_agents.documents.document import Span


@dataclass(frozen=True)
class Candidate:
    span: Span
    score: float  # a log-probability


Ranking = list[Candidate]  # best first, and never empty


class Extractor(Protocol):
    def rank(self, queries: Sequence[Query]) -> list[Ranking]: ...


def log_softmax(scores: NDArray) -> NDArray:
    shifted = scores - scores.max()
    return shifted - np.log(np.exp(shifted).sum())


def distinct(candidates: Iterable[Candidate], count: int) -> Ranking:
    """The first `count` candidates that don't match an earlier one exactly."""
    kept: dict[tuple[str, ...], Candidate] = {}
    for candidate in candidates:
        kept.setdefault(normalise(candidate.span.text), candidate)
        if len(kept) == count:
            break
    return list(kept.values())
