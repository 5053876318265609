"""The published reader's torch module, and its training."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from dialdoc_agents.data.dialogue import Example
from dialdoc_agents.models.paper.extractor import PaperExtractor, SlidingWindow
from dialdoc_agents.models.reader import ActHead, Reader, ReaderGraph
from dialdoc_agents.models.training_settings import TrainingSettings


class PaperGraph(ReaderGraph):
    def forward(self, ids: Tensor, segments: Tensor, allowed: Tensor, mask: Tensor | None = None) -> tuple[Tensor, ...]:
        """Log-probabilities of each token as the start and as the end, [windows, 2, input], and the acts' logits."""
        output = self.encode(ids, segments, mask)
        logits = torch.stack([output.start_logits, output.end_logits], dim=1).float()
        return logits.masked_fill(~allowed[:, None], -torch.inf).log_softmax(-1), self.acts(output)


class PaperReader(Reader):
    recipe = TrainingSettings()
    extractor: PaperExtractor

    def set_up(self) -> None:
        self.attach_head(ActHead(self.transformer.config.hidden_size))
        self.extractor = PaperExtractor(self.network(PaperGraph), self.settings, self.hardware)

    def items(self, examples: Sequence[Example], rng: np.random.Generator) -> list[SlidingWindow]:
        items = []
        for example in examples:
            tokens, windows = self.extractor.tokens(example.query.document), self.extractor.windows(example.query)
            first, last = tokens.covering(example.gold.start, example.gold.end)
            # A gold span too long for any window is cut at the end of the one that holds most of it.
            reach = max(window.tokens.stop for window in windows if first in window.tokens)
            last = min(last, int(np.flatnonzero(tokens.visible[:reach])[-1]))
            holding = [window for window in windows if first in window.tokens and last in window.tokens]
            chosen = holding[rng.integers(len(holding))]
            shift = chosen.pair.document.start - chosen.tokens.start
            items.append(replace(chosen, answer=(first + shift, last + shift), act=example.act))
            answerless = [window for window in windows if window.tokens.stop <= first or window.tokens.start > last]
            count = int(self.settings.answerless_windows + rng.random())
            items += [replace(answerless[index], weight=0) for index in rng.permutation(len(answerless))[:count]]
        return items

    def forward(self, items: Sequence[SlidingWindow]) -> Tensor:
        scores, acts = self.outputs(items)
        answers = torch.tensor([item.answer for item in items], device=scores.device)  # [windows, 2]
        return self.act_loss(items, acts) - scores.gather(2, answers[..., None]).sum()
