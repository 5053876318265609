"""The default reader's torch module, and its training."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dialdoc_agents.data.dialogue import Example
from dialdoc_agents.models.batching import padded
from dialdoc_agents.models.focused.extractor import FocusedExtractor
from dialdoc_agents.models.focused.run_head import RunHead
from dialdoc_agents.models.focused.shortlist import SHORTLIST_FILE, Shortlist, soft_targets
from dialdoc_agents.models.focused.window import FocusedWindow
from dialdoc_agents.models.reader import Reader, ReaderGraph
from dialdoc_agents.models.training_settings import TrainingSettings

_PARTIAL_CREDIT = 0.1
_USUAL_WEIGHT = 0.5


class FocusedGraph(ReaderGraph):
    def forward(
        self,
        ids: Tensor,
        segments: Tensor,
        marks: Tensor,
        inside: Tensor,
        unit_marks: Tensor,
        first: Tensor,
        last: Tensor,
        prior: Tensor,
        real: Tensor,
        mask: Tensor | None = None,
    ) -> tuple[Tensor, ...]:
        """The head's three log-probabilities for each run, [windows, 3, runs], and the acts' logits."""
        output = self.encode(ids, segments, mask, self.head.marks(marks))
        with torch.autocast(ids.device.type, enabled=False):
            logits = self.head(output, inside, unit_marks, first, last, prior)
        return logits.masked_fill(~real[:, None], -1e4).log_softmax(-1), self.acts(output)


class FocusedReader(Reader):
    recipe = TrainingSettings(lora_rank=16, dropout=0.0)
    extractor: FocusedExtractor

    def set_up(self) -> None:
        embedding_width = self.transformer.get_input_embeddings().embedding_dim
        self.attach_head(RunHead(self.transformer.config.hidden_size, embedding_width))
        self._usual: dict[tuple[str, str], set[tuple[int, int]]] = defaultdict(set)
        folder = self.trained_folder()
        shortlist = Shortlist.read(folder / SHORTLIST_FILE) if folder else None
        self.extractor = FocusedExtractor(self.network(FocusedGraph), self.settings, self.hardware, shortlist)

    @property
    def shortlist(self) -> Shortlist:
        return self.extractor.shortlist

    @shortlist.setter
    def shortlist(self, shortlist: Shortlist) -> None:
        self.extractor.shortlist = shortlist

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
            window = self.extractor.focus.window(query, self.shortlist.score(query, training_on=example))
            first, last = window.units[window.first], window.units[window.last]
            targets = soft_targets(first, last, example.gold.units, _PARTIAL_CREDIT)
            quoted = self._usual[query.document.domain, query.document.id]
            usual = np.array([run in quoted for run in zip(first, last, strict=True)], np.float32)
            usual /= max(float(usual.sum()), 1)
            items.append(replace(window, targets=targets, usual=usual, act=example.act, weight=int(targets.any())))
        return [item for item in items if item.weight] or items[:1]

    def forward(self, items: Sequence[Any]) -> torch.Tensor:
        scores, acts = self.outputs(items)
        targets, usual = (padded([getattr(i, name) for i in items], 0, scores.device) for name in ("targets", "usual"))
        wanted = torch.stack([_USUAL_WEIGHT * usual, targets, targets], 1)
        return self.act_loss(items, acts) - (wanted * scores).sum()
