"""The default reader at work: a shortlist picks one window, and the encoder scores the runs of units in it."""

from collections.abc import Sequence

import numpy as np

from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.data.dialogue import Query
from dialdoc_agents.models.batching import stacked
from dialdoc_agents.models.candidates import Candidate, Ranking, distinct
from dialdoc_agents.models.device import Hardware
from dialdoc_agents.models.engine.network import Inputs, Network
from dialdoc_agents.models.extraction import WindowExtractor
from dialdoc_agents.models.extractor_settings import ExtractorSettings
from dialdoc_agents.models.focused.layout import Floats
from dialdoc_agents.models.focused.shortlist import Shortlist
from dialdoc_agents.models.focused.window import Focus, FocusedWindow


class FocusedExtractor(WindowExtractor[FocusedWindow]):
    def __init__(
        self, network: Network, settings: ExtractorSettings, hardware: Hardware, shortlist: Shortlist | None
    ) -> None:
        """There is no shortlist until training has fitted one."""
        super().__init__(network, settings, hardware)
        self.focus, self._shortlist = Focus(network.tokenizer, self.pairs, settings), shortlist

    @property
    def shortlist(self) -> Shortlist:
        if self._shortlist is None:
            raise DialdocError(
                f"{self.settings.encoder} has not been trained as an extractor. Use parlai train_model first."
            )
        return self._shortlist

    @shortlist.setter
    def shortlist(self, shortlist: Shortlist) -> None:
        self._shortlist = shortlist

    def windows(self, query: Query) -> list[FocusedWindow]:
        hurry = self.network.precision == "int8"  # whoever turns int8 off wants the model exactly as it was trained
        return [self.focus.window(query, self.shortlist.score(query), hurry=hurry)]

    def _own_inputs(self, windows: Sequence[FocusedWindow]) -> Inputs:
        inside = np.zeros((len(windows), max(len(w.units) for w in windows), max(map(len, windows))), np.bool_)
        for row, window in zip(inside, windows, strict=True):
            row[window.unit_of_token, np.arange(window.pair.document.start, window.pair.document.stop)] = True
        return {
            "marks": stacked([window.marks for window in windows]),
            "inside": inside,
            **{name: stacked([getattr(w, name) for w in windows]) for name in ("unit_marks", "first", "last", "prior")},
            "real": stacked([np.ones(len(window.first), np.bool_) for window in windows]),
        }

    def rank(self, queries: Sequence[Query]) -> list[Ranking]:
        windows = [window for query in queries for window in self.windows(query)]
        scores = [heads[-1] for heads in self._scores(windows)]
        return [self._decode(*entry) for entry in zip(queries, windows, scores, strict=True)]

    def _decode(self, query: Query, window: FocusedWindow, scores: Floats) -> Ranking:
        first, last = window.units[window.first], window.units[window.last]
        order = np.argsort(-scores[: len(first)], kind="stable")
        candidates = (Candidate(query.document.run(first[at], last[at]), float(scores[at])) for at in order)
        return distinct(candidates, self.settings.top_n)
