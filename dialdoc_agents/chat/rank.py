"""Stage 3: the reranker reads each passage beside the turn."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from dialdoc_agents.chat.library import Library
from dialdoc_agents.chat.passages import Passage, sentences_of
from dialdoc_agents.chat.resolve import Turn, identifiers
from dialdoc_agents.chat.retrieve import Hits
from dialdoc_agents.chat.scorer import Features, Floats, Scorer, softmax
from dialdoc_agents.documents.structure import Kind
from dialdoc_agents.documents.terms import terms
from dialdoc_agents.models.relevance import Reranker

_TOKENS = 200


@dataclass(frozen=True)
class Reading:
    logit: float
    states: Floats  # [sentences, width]: the reranker's mean state in each; zero for one that it didn't get to


class PassageReader:
    def __init__(self, reranker: Reranker) -> None:
        self._reranker = reranker

    def read(self, question: str, passages: Sequence[Passage]) -> list[Reading]:
        readings = []
        for passage, raw in zip(
            passages, self._reranker.read(question, [p.text for p in passages], _TOKENS), strict=True
        ):
            _, *sentences = np.split(raw.states, np.searchsorted(raw.offsets[:, 0], passage.edges))
            readings.append(Reading(raw.logit, np.array([rows.sum(axis=0) / max(len(rows), 1) for rows in sentences])))
        return readings


@dataclass(frozen=True)
class Read:
    passages: list[Passage]
    readings: list[list[Reading]]  # for each way of reading the turn, one for each passage
    features: dict[str, Floats]


@dataclass(frozen=True)
class Ranked:
    passage: Passage
    share: float  # the probability that the answer is here, if it is in any passage that was read
    readings: list[Reading]
    features: dict[str, float]


def read(turn: Turn, hits: Hits, library: Library, reader: PassageReader) -> Read:
    passages = [library.passage(row) for row in hits.rows.tolist()]
    readings = [reader.read(text, passages) for text in turn.readings]
    alone, in_context = (np.array([reading.logit for reading in readings[at]]) for at in (0, -1))
    blended = alone + turn.dependence * (in_context - alone)
    named, phrases = identifiers(turn.text), set(pairwise(terms(turn.text)))
    headings = [frozenset(terms(passage.span.heading)) for passage in passages]
    features = {
        "reranker alone": alone,
        "reranker in context": in_context,
        "reranker blended": blended,
        "reranker alone, relative": np.exp((alone - alone.max()) / 3),
        "reranker blended, relative": np.exp((blended - blended.max()) / 3),
        "reranker rank": np.log1p(np.argsort(np.argsort(-blended, kind="stable"))),
        "covered": [turn.covered_by(frozenset(passage.terms)) for passage in passages],
        "covered by title": [turn.covered_by(frozenset(terms(passage.context))) for passage in passages],
        "covered by heading": [turn.covered_by(heading) for heading in headings],
        "heading asked for": [len(heading & turn.importance.keys()) / (len(heading) + 1) for heading in headings],
        "identifiers": [len(named & identifiers(passage.text)) / max(len(named), 1) for passage in passages],
        "phrases": [len(phrases & set(pairwise(passage.terms))) / (len(phrases) + 1) for passage in passages],
        "words": [np.log(max(len(passage.text.split()), 1)) for passage in passages],
        "opens section": [sentences_of(passage.document).opens_section(passage.first) for passage in passages],
        "whole sentences": [np.mean([piece.endswith(".") for piece in passage.pieces]) for passage in passages],
        "asks": [any(piece.endswith("?") for piece in passage.pieces) for passage in passages],
        **{kind.value: [passage.share_of(kind) for passage in passages] for kind in (Kind.ITEM, Kind.CODE, Kind.PROSE)},
    }
    return Read(passages, readings, hits.features | {name: np.asarray(row) for name, row in features.items()})


def ranking_features(turn: Turn, found: Read) -> Features:
    return {**found.features, **turn.features}


def rank(turn: Turn, found: Read, scorer: Scorer) -> list[Ranked]:
    """Best first."""
    shares = softmax(scorer(ranking_features(turn, found)))
    return [
        Ranked(
            found.passages[at],
            float(shares[at]),
            [readings[at] for readings in found.readings],
            {name: float(values[at]) for name, values in found.features.items()},
        )
        for at in np.argsort(-shares, kind="stable")
    ]
