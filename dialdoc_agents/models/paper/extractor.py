"""The published reader at work: sliding windows, a start and an end token, and boundaries repaired afterwards."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from dialdoc_agents.data.dialogue import Query
from dialdoc_agents.documents.document import Document, PerDocument, Span
from dialdoc_agents.models.batching import stacked
from dialdoc_agents.models.candidates import Candidate, Ranking, distinct
from dialdoc_agents.models.device import Hardware
from dialdoc_agents.models.engine.network import Inputs, Network
from dialdoc_agents.models.extraction import Window, WindowExtractor
from dialdoc_agents.models.extractor_settings import ExtractorSettings
from dialdoc_agents.models.focused.layout import Floats, Ints
from dialdoc_agents.models.paper.boundaries import repair
from dialdoc_agents.models.paper.windows import Tokens, cut_windows, longest_span


@dataclass(frozen=True, kw_only=True)
class SlidingWindow(Window):
    tokens: range  # of the document
    allowed: np.ndarray  # [input]: where a span may start or end; position 0 stands for "not in this window"
    answer: tuple[int, int] = (0, 0)


@dataclass(frozen=True)
class Reading:
    """The encoder's verdict on one window: the log-probability of each token as the start, and as the end."""

    tokens: range
    starts: Floats
    ends: Floats


class PaperExtractor(WindowExtractor[SlidingWindow]):
    def __init__(self, network: Network, settings: ExtractorSettings, hardware: Hardware) -> None:
        super().__init__(network, settings, hardware)
        self.tokens = PerDocument(partial(Tokens.of, tokenizer=network.tokenizer))

    def windows(self, query: Query) -> list[SlidingWindow]:
        tokens, history = self.tokens(query.document), np.concatenate(self.pairs.history(query))
        room = self.settings.input_tokens - self.pairs.special_tokens - len(history)
        windows = []
        for part in cut_windows(tokens.words, room, self.settings.span_words):
            pair = self.pairs.pair(history, tokens.ids[part.start : part.stop])
            allowed = np.arange(len(pair.ids)) == 0
            allowed[pair.document] = tokens.visible[part.start : part.stop]
            windows.append(SlidingWindow(pair=pair, tokens=part, allowed=allowed))
        return windows

    def _own_inputs(self, windows: Sequence[SlidingWindow]) -> Inputs:
        return {"allowed": stacked([window.allowed for window in windows])}

    def read(self, queries: Sequence[Query]) -> list[list[Reading]]:
        windows = [self.windows(query) for query in queries]
        scores = iter(self._scores([window for group in windows for window in group]))
        return [[Reading(w.tokens, *next(scores)[:, w.pair.document]) for w in group] for group in windows]

    def rank(self, queries: Sequence[Query]) -> list[Ranking]:
        return [self.decode(q.document, readings) for q, readings in zip(queries, self.read(queries), strict=True)]

    def decode(self, document: Document, readings: list[Reading]) -> Ranking:
        """The best spans across all windows."""
        tokens = self.tokens(document)
        spans = [self._spans(tokens, reading) for reading in readings]
        first, last, scores = (np.concatenate(column) for column in zip(*spans, strict=True))
        return distinct(self._repaired(document, tokens.starts[first], tokens.ends[last], scores), self.settings.top_n)

    def _spans(self, tokens: Tokens, reading: Reading) -> tuple[Ints, Ints, Floats]:
        words = tokens.words[reading.tokens.start : reading.tokens.stop]
        index = np.arange(len(words))
        stop = np.minimum(
            np.searchsorted(words, words + self.settings.span_words), index + longest_span(self.settings.room)
        )
        scores = reading.starts[:, None] + reading.ends  # [start, end]
        first, last = np.nonzero((index >= index[:, None]) & (index < stop[:, None]) & np.isfinite(scores))
        return first + reading.tokens.start, last + reading.tokens.start, scores[first, last]

    def _repaired(self, document: Document, starts: Ints, ends: Ints, scores: Floats) -> Iterator[Candidate]:
        """Candidates from best to worst. They are sorted in growing slices, since few are ever asked for."""
        count, ceiling = 2048, np.inf
        while ceiling > scores.min():
            floor = np.partition(scores, -count)[-count] if count < len(scores) else scores.min()
            chosen = np.flatnonzero((scores >= floor) & (scores < ceiling))
            chosen = chosen[np.argsort(-scores[chosen], kind="stable")]
            left, right = repair(
                document, starts[chosen], ends[chosen], expand=self.settings.expand, nearest=self.settings.nearest
            )
            for at in np.sort(np.unique(left * (len(document.text) + 1) + right, return_index=True)[1]):
                yield Candidate(Span(document, int(left[at]), int(right[at])), float(scores[chosen[at]]))
            count, ceiling = count * 8, float(floor)
