"""Merges several extractors' top-N lists, and learns how to weigh them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np
from numpy.typing import NDArray

from dialdoc_agents.common.errors import require
from dialdoc_agents.data.dialogue import Query
from dialdoc_agents.data.scores.squad import METRICS, normalise
from dialdoc_agents.documents.document import Span
from dialdoc_agents.models.candidates import Candidate, Extractor, Ranking, log_softmax

RULES = ("ranks", "scores")
_STEPS = 10  # weights are multiples of 0.1


@dataclass(frozen=True)
class Mixture:
    """`ranks` is the paper's rule: rank j counts 1 / (j + 1). `scores` adds log-probabilities."""

    rule: str
    weights: tuple[float, ...]  # one for each member; with two, the paper's p is the first

    def __post_init__(self) -> None:
        require(self.rule in RULES, f"The ensemble's rule must be one of {RULES}, not {self.rule!r}.")
        require(
            min(self.weights, default=-1) >= 0 and np.isclose(sum(self.weights), 1),
            f"The ensemble's weights must be shares that add up to 1, not {self.weights}.",
        )


class Ballot:
    """The members' lists for one turn, with spans that match exactly as one row."""

    def __init__(self, rankings: Sequence[Ranking]) -> None:
        rows: dict[tuple[str, ...], int] = {}
        self.spans: list[Span] = []
        shape = (sum(map(len, rankings)), len(rankings))
        ranks, scores = np.zeros(shape), np.empty(shape)
        for member, ranking in enumerate(rankings):
            scores[:, member] = ranking[-1].score - 1  # an unlisted span is a little worse than the last listed
            for rank, candidate in enumerate(ranking, start=1):
                row = rows.setdefault(normalise(candidate.span.text), len(rows))
                if row == len(self.spans):
                    self.spans.append(candidate.span)
                if not ranks[row, member]:
                    ranks[row, member], scores[row, member] = 1 / (rank + 1), candidate.score
        self._votes = {"ranks": ranks[: len(rows)], "scores": scores[: len(rows)]}

    def totals(self, mixture: Mixture) -> NDArray[np.float64]:
        """Rounded, so that a tie is a tie on every machine; the earlier member's better rank then wins."""
        return np.asarray(self._votes[mixture.rule] @ mixture.weights).round(9)

    def ranking(self, mixture: Mixture, count: int) -> Ranking:
        totals = self.totals(mixture)
        scores = log_softmax(np.log(totals + 1e-12) if mixture.rule == "ranks" else totals)
        return [Candidate(self.spans[row], float(scores[row])) for row in np.argsort(-totals, kind="stable")[:count]]


class Ensemble:
    def __init__(self, members: Sequence[Extractor], mixture: Mixture) -> None:
        self.members, self.mixture = members, mixture

    def rank(self, queries: Sequence[Query]) -> list[Ranking]:
        voters = [(member, weight) for member, weight in zip(self.members, self.mixture.weights, strict=True) if weight]
        mixture = Mixture(self.mixture.rule, tuple(weight for _, weight in voters))
        by_turn = zip(*(member.rank(queries) for member, _ in voters), strict=True)
        return [Ballot(rankings).ranking(mixture, max(map(len, rankings))) for rankings in by_turn]


def _grid(members: int) -> Iterator[tuple[float, ...]]:
    for bars in combinations(range(_STEPS + members - 1), members - 1):
        yield tuple((right - left - 1) / _STEPS for left, right in pairwise((-1, *bars, _STEPS + members - 1)))


def try_mixtures(
    rankings: Sequence[Sequence[Ranking]], golds: Sequence[str], rules: Sequence[str] = RULES
) -> dict[Mixture, dict[str, float]]:
    """EM and F1 of every mixture on the grid. `rankings` has one list for each member, with one entry for each turn."""
    mixtures = [Mixture(rule, weights) for rule in rules for weights in _grid(len(rankings))]
    sums = np.zeros((len(mixtures), len(METRICS)))
    for gold, *lists in zip(golds, *rankings, strict=True):
        ballot = Ballot(lists)
        rows, winner = np.unique([ballot.totals(mixture).argmax() for mixture in mixtures], return_inverse=True)
        sums += np.array([[score(ballot.spans[row].text, gold) for score in METRICS.values()] for row in rows])[winner]
    means = (sums / len(golds)).tolist()
    return {mixture: dict(zip(METRICS, row, strict=True)) for mixture, row in zip(mixtures, means, strict=True)}


def best_mixture(table: dict[Mixture, dict[str, float]], metric: str) -> Mixture:
    """The other metric breaks ties, and then the order of the table."""
    return max(table, key=lambda mixture: (table[mixture][metric], sum(table[mixture].values())))
