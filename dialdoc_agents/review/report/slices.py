"""Scores on parts of a split: by domain, the user's act, turn depth and span length."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dialdoc_agents.data.dialogue import Example
from dialdoc_agents.data.scores.estimates import bleu_estimate, span_estimates
from dialdoc_agents.data.scores.intervals import Estimate
from dialdoc_agents.data.scores.squad import normalise


@dataclass(frozen=True)
class Slice:
    name: str
    turns: int
    dialogues: int
    scores: list[dict[str, Estimate]]  # each system's and, with two, the first less the second


def _band(value: int, starts: Sequence[int]) -> tuple[int, str]:
    at = max(bisect_right(starts, value) - 1, 0)
    if at + 1 == len(starts):
        return at, f"{starts[at]} or more"
    return at, str(starts[at]) if starts[at] + 1 == starts[at + 1] else f"{starts[at]} to {starts[at + 1] - 1}"


_ACTS = {
    "response_negative": "says no",
    "response_positive": "says yes",
    "query_condition": "raises a condition or heading",
    "query_solution": "asks for a solution",
}


def act_of(example: Example) -> str:
    """What the user's turn does, or nothing if the data doesn't say."""
    return _ACTS.get(example.user_act, example.user_act)


def _units(example: Example) -> int:
    first, last = example.gold.units
    return last - first + 1


# Each gives an example's place in the table, and the name of its row, which is empty if it has none.
_GROUPINGS: dict[str, Callable[[Example], tuple[int, str]]] = {
    "Overall": lambda example: (0, "all turns"),
    "By domain": lambda example: (0, example.query.document.domain),
    "By what the user's turn does": lambda example: (0, act_of(example)),
    "By turn depth: the user's turns so far": lambda example: _band(len(example.query.newest("user")), (1, 2, 3, 5, 7)),
    "By the gold span's units": lambda example: _band(_units(example), (1, 2, 3, 4)),
    "By the gold span's words": lambda example: _band(len(normalise(example.gold.text)), (0, 10, 20, 40)),
}


def _estimates(subtask: int, examples: Sequence[Example], *texts: Sequence[str]) -> dict[str, Estimate]:
    return span_estimates(examples, *texts) if subtask == 1 else {"sacreBLEU": bleu_estimate(examples, *texts)}


def slices(examples: Sequence[Example], systems: Sequence[Sequence[str]], subtask: int) -> dict[str, list[Slice]]:
    tables: dict[str, list[Slice]] = {}
    for title, group_of in _GROUPINGS.items():
        groups = [group_of(example) for example in examples]
        for group in sorted({group for group in groups if group[1]}):
            rows = [at for at, own in enumerate(groups) if own == group]
            kept, texts = [examples[at] for at in rows], [[system[at] for at in rows] for system in systems]
            scores = [_estimates(subtask, kept, own) for own in texts]
            scores += [_estimates(subtask, kept, *texts)] if len(texts) == 2 else []
            tables.setdefault(title, []).append(Slice(group[1], len(kept), len({e.dialogue_id for e in kept}), scores))
    return tables
