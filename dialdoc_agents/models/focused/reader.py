"""The default reader: a shortlist picks one window, and the encoder scores the runs of units in it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.data.dialogue import Example, Query
from dialdoc_agents.models.batching import padded
from dialdoc_agents.models.candidates import Candidate, Ranking, distinct
from dialdoc_agents.models.focused.layout import Floats
from dialdoc_agents.models.focused.run_head import RunHead
from dialdoc_agents.models.focused.shortlist import Shortlist, soft_targets
from dialdoc_agents.models.focused.window import Focus, FocusedWindow
from dialdoc_agents.models.reader import Reader
from dialdoc_agents.models.training_settings import TrainingSettings

SHORTLIST_FILE = "shortlist.json"
_PARTIAL_CREDIT = 0.1
_USUAL_WEIGHT = 0.5


class FocusedReader(Reader):
    recipe = TrainingSettings(lora_rank=16, dropout=0.0)

    def set_up(self) -> None:
        super().set_up()
        embedding_width = self.transformer.get_input_embeddings().embedding_dim
        self.attach_head(RunHead(self.transformer.config.hidden_size, embedding_width))
        self._focus = Focus(self.tokenizer, self.pairs, self.settings)
        self._usual: dict[tuple[str, str], set[tuple[int, int]]] = defaultdict(set)
        folder = self.trained_folder()
        self._shortlist = Shortlist.read(folder / SHORTLIST_FILE) if folder else None

    @property
    def shortlist(self) -> Shortlist:
        if self._shortlist is None:
            raise DialdocError(f"{self.source} has not been trained as an extractor. Use parlai train_model first.")
        return self._shortlist

    @shortlist.setter
    def shortlist(self, shortlist: Shortlist) -> None:
        self._shortlist = shortlist

    def note_usual(self, examples: Sequence[Example]) -> None:
        """Remember which runs the training dialogues quote, for one of the losses."""
        for example in examples:
            self._usual[example.query.document.domain, example.query.document.id].add(example.gold.units)

    def write_extras(self, folder: Path) -> None:
        self.shortlist.write(folder / SHORTLIST_FILE)

    def items(self, examples: Sequence[Example], rng: np.random.Generator) -> list[FocusedWindow]:
        items = []
        for example in examples:
            query = example.query
            if len(query.history) > 3 and rng.random() < self.settings.history_dropout:
                query = replace(query, history=query.history[rng.integers(1, len(query.history) - 2) :])
            window = self._focus.window(query, self.shortlist.score(query, training_on=example))
            first, last = window.units[window.first], window.units[window.last]
            targets = soft_targets(first, last, example.gold.units, _PARTIAL_CREDIT)
            quoted = self._usual[query.document.domain, query.document.id]
            usual = np.array([run in quoted for run in zip(first, last, strict=True)], np.float32)
            usual /= max(usual.sum(), 1)
            items.append(replace(window, targets=targets, usual=usual, act=example.act, weight=int(targets.any())))
        return [item for item in items if item.weight] or items[:1]

    def _log_probabilities(self, windows: Sequence[FocusedWindow]) -> tuple[torch.Tensor, Any]:
        device = self.hardware.device
        output = self.encode(windows, self.head.marks(padded([window.marks for window in windows], 0, device)))
        with torch.autocast(device.type, enabled=False):
            return self.head(windows, output), output

    def forward(self, items: Sequence[Any]) -> torch.Tensor:
        scores, output = self._log_probabilities(items)
        targets, usual = (padded([getattr(i, name) for i in items], 0, scores.device) for name in ("targets", "usual"))
        wanted = torch.stack([_USUAL_WEIGHT * usual, targets, targets], 1)
        return self.act_loss(items, output) - (wanted * scores).sum()

    def rank(self, queries: Sequence[Query]) -> list[Ranking]:
        windows = [self._focus.window(query, self.shortlist.score(query)) for query in queries]
        scores = self.infer(windows, lambda batch: list(self._log_probabilities(batch)[0][:, -1].cpu().numpy()))
        return [self._decode(*entry) for entry in zip(queries, windows, scores, strict=True)]

    def _decode(self, query: Query, window: FocusedWindow, scores: Floats) -> Ranking:
        first, last = window.units[window.first], window.units[window.last]
        order = np.argsort(-scores[: len(first)], kind="stable")
        candidates = (Candidate(query.document.run(first[at], last[at]), float(scores[at])) for at in order)
        return distinct(candidates, self.settings.top_n)
