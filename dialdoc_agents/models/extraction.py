"""What the two readers share without torch: windows of tokens, and their way through the network."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dialdoc_agents.data.dialogue import Query
from dialdoc_agents.models.batching import in_groups, stacked
from dialdoc_agents.models.candidates import Ranking
from dialdoc_agents.models.device import Hardware
from dialdoc_agents.models.encoding import Pair, PairEncoder
from dialdoc_agents.models.engine.network import Inputs, Network
from dialdoc_agents.models.extractor_settings import ExtractorSettings
from dialdoc_agents.models.focused.layout import Floats


@dataclass(frozen=True, kw_only=True)
class Window:
    """One input to the encoder. Only `pair` is ever read by it; `act` is a label."""

    pair: Pair
    act: str = ""
    weight: int = 1

    def __len__(self) -> int:
        return len(self.pair.ids)


class WindowExtractor[W: Window](ABC):
    def __init__(self, network: Network, settings: ExtractorSettings, hardware: Hardware) -> None:
        self.network, self.settings, self._hardware = network, settings, hardware
        self.pairs = PairEncoder(network.tokenizer, settings.history_tokens)

    @abstractmethod
    def windows(self, query: Query) -> list[W]: ...

    @abstractmethod
    def rank(self, queries: Sequence[Query]) -> list[Ranking]: ...

    @abstractmethod
    def _own_inputs(self, windows: Sequence[W]) -> Inputs:
        """What this reader's graph takes beside the tokens."""

    def inputs(self, windows: Sequence[W]) -> Inputs:
        """There is a mask only if something is padded. Without one, attention takes its fastest path."""
        inputs = {
            "ids": stacked([window.pair.ids for window in windows], self.network.facts.padding),
            "segments": stacked([window.pair.segments for window in windows]),
            **self._own_inputs(windows),
        }
        if len({len(window) for window in windows}) > 1:
            inputs["mask"] = stacked([np.ones(len(window), np.int64) for window in windows])
        return inputs

    def _scores(self, windows: Sequence[W]) -> list[Floats]:
        """The graph's first output for each window, which may be padded."""
        return in_groups(windows, self._hardware.inference_tokens, lambda group: self.network(self.inputs(group))[0])
