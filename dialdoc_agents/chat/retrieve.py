"""Stage 2: the few passages worth reading, by keyword, by meaning, and by where the last reply came from."""

from dataclasses import dataclass

import numpy as np

from dialdoc_agents.chat.library import Library
from dialdoc_agents.chat.resolve import Turn
from dialdoc_agents.chat.scorer import Features, Floats, Ints, Scorer
from dialdoc_agents.documents.terms import terms
from dialdoc_agents.models.relevance import Embedder

READINGS = 10  # the reranker's budget for a turn: a later turn is read two ways, and so gets half the passages
_PROPOSED = 15  # by each search


@dataclass(frozen=True)
class Hits:
    rows: Ints  # of the library
    features: dict[str, Floats]

    def take(self, order: Ints) -> Hits:
        return Hits(self.rows[order], {name: values[order] for name, values in self.features.items()})


def _best(scores: Floats, count: int) -> Ints:
    return np.argpartition(-scores, min(count, len(scores) - 1))[:count]


def search(turn: Turn, library: Library, embedder: Embedder) -> Hits:
    """What any of the searches proposes, with every search's score for it."""
    searches = {
        "keywords": [library.match(terms(text)) for text in turn.readings],
        "embedder": [library.similarity(meaning, embedder) for meaning in turn.meanings],
    }
    quoted = library.match(terms(turn.last_reply))
    proposals = [_best(scores, _PROPOSED) for both in searches.values() for scores in both]
    if quoted.any():
        proposals.append((quoted.argmax() + np.arange(-1, 3)).clip(0, library.size - 1))
    rows = np.unique(np.concatenate(proposals))
    owners = np.searchsorted(library.document_rows, rows, side="right") - 1
    starts, stops = library.document_rows[owners], library.document_rows[owners + 1]

    def in_document(scores: Floats) -> Floats:
        return np.maximum.reduceat(scores, library.document_rows[:-1])[owners]

    def before(scores: Floats) -> Floats:
        return np.asarray(scores[np.maximum(rows - 1, starts)])

    features = {"place": np.log1p(rows - starts), "document size": np.log(stops - starts)}
    for name, both in searches.items():
        for reading, scores in (("alone", both[0]), ("in context", both[-1])):
            relative = scores / scores.max(initial=0.05)
            features[f"{name} {reading}"] = scores[rows]
            features[f"{name} {reading}, relative"] = relative[rows]
        features[f"{name} document"], features[f"{name} before"] = in_document(relative), before(relative)
        gain = features[f"{name} in context, relative"] - features[f"{name} alone, relative"]
        features[f"{name} gain"] = turn.dependence * gain
    quoted = (quoted / quoted.max(initial=0.05)) ** 2
    for name, values in (("quoted", quoted[rows]), ("after quoted", before(quoted)), ("stays", in_document(quoted))):
        features[name], features[f"{name}, dependent"] = values, turn.dependence * values
    return Hits(rows, features)


def retrieval_features(turn: Turn, hits: Hits) -> Features:
    return {**hits.features, **turn.features}


def retrieve(turn: Turn, hits: Hits, scorer: Scorer) -> Hits:
    """Best first."""
    order = np.argsort(-scorer(retrieval_features(turn, hits)), kind="stable")
    return hits.take(order[: READINGS // len(turn.readings)])
