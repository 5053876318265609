"""Fits the shortlist's tagger. Training turns rarely name their anchor or act, so labels are inferred from answers."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, vstack
from sklearn.linear_model import LogisticRegression

from dialdoc_agents.data.dialogue import Example
from dialdoc_agents.documents.document import Document
from dialdoc_agents.models.focused.layout import Floats
from dialdoc_agents.models.focused.matching import MAX_RUN
from dialdoc_agents.models.focused.outline import NONE, outline_of
from dialdoc_agents.models.focused.precedents import is_question
from dialdoc_agents.models.focused.shortlist import FOLDS, fold_of
from dialdoc_agents.models.focused.tags import (
    BUCKETS,
    TURN_TAGS,
    UNIT_TAGS,
    Linear,
    Tagger,
    Terms,
    turn_terms,
    unit_terms,
)
from dialdoc_agents.models.focused.traces import Trace

_GOOD_MATCH = 0.2  # a cosine from which the user's best match is taken to be the anchor
_NEARBY = 15  # units from the agent's question, within which an answer may be a move from it
_PENALTY = 1 / 0.12


def fit_taggers(examples: Sequence[Example]) -> dict[int | None, Tagger]:
    """One for each fold, fitted without that fold's documents, and under None one fitted to them all."""
    votes: dict[Document, dict[tuple[int, str], list[bool]]] = defaultdict(lambda: defaultdict(list))
    turn_labels = []
    for example in examples:
        user = Trace(example.query, example.query.history[-1].text)
        for unit, tag, label in _unit_votes(example, user):
            votes[example.query.document][unit, tag].append(label)
        turn_labels.append(_turn_labels(example, user))
    unit_labels = [_majorities(cast, len(document)) for document, cast in votes.items()]
    units = _Problem([unit_terms(document) for document in votes], np.vstack(unit_labels), list(votes))
    queries = [example.query for example in examples]
    turns = _Problem(list(map(turn_terms, queries)), np.array(turn_labels, "f"), [query.document for query in queries])
    return {fold: Tagger(units.fit(fold), turns.fit(fold)) for fold in (None, *range(FOLDS))}


def _unit_votes(example: Example, user: Trace) -> list[tuple[int, str, bool]]:
    first, last = example.gold.units
    votes = [(first, "condition", is_question(example)), (first, "starts", True)]
    votes += [(unit, tag, False) for unit in range(first + 1, last + 1) for tag in ("condition", "starts")]
    votes += [(unit, "goes_on", unit < last) for unit in range(first, min(last + 1, first + MAX_RUN - 1))]
    if first:
        votes.append((first - 1, "goes_on", False))
    if user.last == first - 1 and user.best > _GOOD_MATCH:
        votes.append((first - 1, "condition", True))
    return votes


def _majorities(votes: dict[tuple[int, str], list[bool]], count: int) -> Floats:
    labels = np.full((count, len(UNIT_TAGS)), np.nan, np.float32)
    for (unit, tag), cast in votes.items():
        labels[unit, UNIT_TAGS.index(tag)] = 2 * sum(cast) >= len(cast)
    return labels


def _turn_labels(example: Example, user: Trace) -> list[float]:
    (first, last), query = example.gold.units, example.query
    labels: dict[str, float] = {
        "yes": False,
        "no": False,
        "wants_solution": first <= user.last <= last,
        "raises_condition": user.last == first - 1,
        "gets_question": is_question(example),
    }
    if len(query.history) > 1 and query.history[-2].role == "agent":
        asked, outline = Trace(query, query.history[-2].text), outline_of(query.document)
        moved = "?" in asked.text and abs(first - asked.last) < _NEARBY and not first - 1 <= user.last <= last
        labels["yes"] = first == asked.last + 1
        labels["no"] = moved and not labels["yes"]
        if moved and outline.lead_in[asked.last] != NONE and not outline.sentences_on[asked.last]:
            labels["yes"] = labels["no"] = np.nan  # in a list, either answer can lead either way
    return [labels[tag] for tag in TURN_TAGS]


class _Problem:
    def __init__(self, terms: list[Terms], labels: Floats, documents: list[Document]) -> None:
        """`labels` is [rows, tags], and NaN where unknown. Each of `terms` is from one of `documents`."""
        rows = vstack([csr_array((np.ones(len(t.rows)), (t.rows, t.terms)), (t.count, BUCKETS)) for t in terms], "csr")
        folds = np.repeat(list(map(fold_of, documents)), [part.count for part in terms])
        labelled = ~np.isnan(labels).all(axis=1)
        self._rows, self._labels, self._folds = rows[labelled], labels[labelled], folds[labelled]

    def fit(self, held_out: int | None) -> Linear:
        kept = (self._folds != held_out) | (self._folds == held_out).all()
        rows, labels = self._rows[kept], self._labels[kept]
        terms = np.union1d(np.flatnonzero(np.bincount(rows.indices) > 1), [0])
        rows = csr_array(rows[:, terms].astype(np.float64))
        weights, bias = np.zeros((len(terms), labels.shape[1]), np.float32), np.zeros(labels.shape[1], np.float32)
        for tag, column in enumerate(labels.T):
            known = ~np.isnan(column)
            ones, zeros = (column == 1).sum(), (column == 0).sum()
            bias[tag] = np.log((ones + 1) / (zeros + 1))
            if ones and zeros:
                model = LogisticRegression(alpha=_PENALTY, solver="newton-cg").fit(rows[known], column[known])
                weights[:, tag], bias[tag] = model.coef_[0], model.intercept_[0]
        return Linear(terms, weights, bias)
