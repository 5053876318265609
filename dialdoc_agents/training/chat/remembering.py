"""The chat's models, with their results kept. Fitting several times then costs little more than fitting once."""

import hashlib
from collections.abc import Callable, MutableMapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from dialdoc_agents.chat.passages import Passage
from dialdoc_agents.chat.pipeline import Models
from dialdoc_agents.chat.rank import Reading
from dialdoc_agents.chat.scorer import Floats
from dialdoc_agents.data.dialogue import Query
from dialdoc_agents.documents.document import Span
from dialdoc_agents.models.candidates import Candidate, Ranking


class _Remembering:
    """Stands in for the embedder, the passage reader and the extractor."""

    def __init__(self, models: Models, results: MutableMapping[str, Any], extractor: str) -> None:
        self._models, self._results, self._extractor = models, results, extractor
        self.key, self.tokenizer = models.embedder.key, models.embedder.tokenizer
        self.word_vectors = models.embedder.word_vectors

    def _recall(self, items: Sequence[Any], key: Callable[[Any], Any], run: Callable[[list[Any]], Any]) -> list[Any]:
        keys = [hashlib.sha256(ascii(key(item)).encode()).hexdigest()[:32] for item in items]
        if new := {name: item for name, item in zip(keys, items, strict=True) if name not in self._results}:
            self._results.update(zip(new, run(list(new.values())), strict=True))
        return [self._results[name] for name in keys]

    def embed(self, texts: Sequence[str]) -> Floats:
        return np.array(self._recall(texts, str, self._models.embedder.embed))

    def read(self, question: str, passages: Sequence[Passage]) -> list[Reading]:
        return self._recall(
            passages,
            lambda each: (question, each.context, each.pieces),
            lambda new: self._models.reader.read(question, new),
        )

    def rank(self, queries: Sequence[Query]) -> list[Ranking]:
        def run(new: list[Query]) -> list[list[tuple[int, int, float]]]:
            rankings = self._models.extractor.rank(new) if self._models.extractor else []
            return [[(each.span.start, each.span.end, each.score) for each in ranking] for ranking in rankings]

        found = self._recall(queries, lambda query: (self._extractor, query.document.units(), query.history), run)
        return [
            [Candidate(Span(query.document, start, end), score) for start, end, score in ranking]
            for query, ranking in zip(queries, found, strict=True)
        ]


def remembering(models: Models, results: MutableMapping[str, Any], extractor: str) -> Models:
    """`extractor` names its weights, so that kept results are not taken for those of a retrained one."""
    stand_in = cast(Any, _Remembering(models, results, extractor))
    return replace(models, embedder=stand_in, reader=stand_in, extractor=models.extractor and stand_in)
