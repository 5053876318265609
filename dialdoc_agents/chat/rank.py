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
from dialdoc_agents.documents.terms import terms
from dialdoc_agents.models.relevance import Reranker

_TOKENS = 200
# With these too, the ranking learns each collection's habits, and does worse on new ones.
_ONLY_FOR_RETRIEVAL = {
    *(f"{search} {reading}, relative" for search in ("keywords", "embedder") for reading in ("alone", "in context")),
    *("place", "document size", "keywords gain", "embedder gain", "embedder alone", "quoted", "after quoted", "stays"),
}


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
    features = {
        "reranker alone": alone,
        "reranker blended": blended,
        "reranker rank": np.log1p(np.argsort(np.argsort(-blended, kind="stable"))),
        "covered": [turn.covered_by(frozenset(passage.terms)) for passage in passages],
        "identifiers": [len(named & identifiers(passage.text)) / max(len(named), 1) for passage in passages],
        "phrases": [len(phrases & set(pairwise(passage.terms))) / (len(phrases) + 1) for passage in passages],
        "words": [np.log(max(len(passage.text.split()), 1)) for passage in passages],
    }
    # A long turn describes a problem, and so matches the heading of a problem, rather than that of its answer.
    headings = [frozenset(terms(passage.span.heading)) for passage in passages]
    by_shape = {
        "covered by heading": [turn.covered_by(heading) for heading in headings],
        "heading asked for": [len(heading & turn.importance.keys()) / (len(heading) + 1) for heading in headings],
        "opens section": [sentences_of(passage.document).opens_section(passage.first) for passage in passages],
    }
    features |= {name: turn.is_short * np.array(values, float) for name, values in by_shape.items()}
    return Read(passages, readings, hits.features | {name: np.asarray(row) for name, row in features.items()})


def ranking_features(found: Read) -> Features:
    return {name: values for name, values in found.features.items() if name not in _ONLY_FOR_RETRIEVAL}


def rank(found: Read, scorer: Scorer) -> list[Ranked]:
    """Best first."""
    shares = softmax(scorer(ranking_features(found)))
    return [
        Ranked(
            found.passages[at],
            float(shares[at]),
            [readings[at] for readings in found.readings],
            {name: float(values[at]) for name, values in found.features.items()},
        )
        for at in np.argsort(-shares, kind="stable")
    ]
