"""The layers that the focused reader adds to an encoder: input marks, and a joint score for each run of units."""

from typing import Any

import torch
from torch import Tensor, nn

from dialdoc_agents.models.focused.matching import MAX_RUN
from dialdoc_agents.models.focused.window import AFTER_GAP, LONGEST_RUN, TOKEN_MARKS, UNIT_MARKS
from dialdoc_agents.models.reader import ActHead

_WIDTH = 128
_MIX_SCALE = 4.0  # Adam moves a weight by about its learning rate a step; this lets the few scalar ones go far enough


class RunHead(ActHead):
    """Scores each run three times, and each score builds on the one before and has its own loss.

    `usual`: whether agents quote such a run at all. `own`: the encoder's verdict on this turn. `final`: that, mixed
    with the shortlist's. Trained through `final` alone, the encoder leans on the shortlist and learns too little.
    Outside training, `shortlist_share` of the final score is the shortlist's own.
    """

    shortlist_share: Tensor

    def __init__(self, width: int, embedding_width: int) -> None:
        super().__init__(width)
        self.marks = nn.Linear(TOKEN_MARKS, embedding_width, bias=False)
        self.unit = nn.Linear(3 * width + UNIT_MARKS, 3 * _WIDTH)
        self.beside = nn.Linear(width + UNIT_MARKS, 2 * _WIDTH, bias=False)
        self.turn = nn.Linear(width, _WIDTH)
        self.size = nn.Embedding(LONGEST_RUN, _WIDTH)
        self.score = nn.Linear(_WIDTH, 3, bias=False)
        self.mix = nn.Parameter(torch.tensor([0.25, 0.25, 0.7, 0.3, -1.0]) / _MIX_SCALE)
        self.register_buffer("shortlist_share", torch.zeros(1))
        for layer in (self.marks, self.beside, self.size):
            nn.init.zeros_(layer.weight)
        self.register_load_state_dict_pre_hook(_widen)

    def forward(
        self, output: Any, inside: Tensor, unit_marks: Tensor, first: Tensor, last: Tensor, prior: Tensor
    ) -> Tensor:
        """Logits, [windows, 3, runs]: usual, own and final. `inside` is [windows, units, input]."""
        hidden = output.hidden_states[-1].float()  # [windows, input, width]
        sizes = inside.sum(-1).clamp(min=1)
        opening = (inside.cumsum(-1) == 0).sum(-1) % inside.shape[-1]  # a unit of padding has no token
        rows = torch.arange(hidden.shape[0], device=hidden.device)[:, None]
        pooled = [hidden[rows, opening], hidden[rows, opening + sizes - 1], inside.float() @ hidden / sizes[..., None]]
        as_first, as_last, as_part = self.unit(torch.cat([*pooled, unit_marks], -1)).chunk(3, -1)  # [windows, units, _]

        total = nn.functional.pad(as_part.cumsum(1), (0, 0, 1, 0))
        mean = (total[rows, last + 1] - total[rows, first]) / (last - first + 1)[..., None]
        run = as_first[rows, first] + as_last[rows, last] + mean + self.size(last - first) + self.turn(hidden[:, :1])

        # A user who raises a condition matches the unit before the answer, and the unit after says if it goes on.
        as_anchor, as_sequel = self.beside(torch.cat([pooled[2], unit_marks], -1)).chunk(2, -1)
        joined = (1 - unit_marks[..., AFTER_GAP, None]) * inside.any(-1, keepdim=True)  # to the unit before
        run = run + (nn.functional.pad(as_anchor, (0, 0, 1, 0))[:, :-1] * joined)[rows, first]
        run = run + nn.functional.pad(as_sequel * joined, (0, 0, 0, 1))[rows, last + 1]

        qa_start, qa_end = (
            logits.float()[:, None].masked_fill(~inside, -1e4).logsumexp(-1)  # [windows, units]
            for logits in (output.start_logits, output.end_logits)
        )
        by_start, by_end, by_prior, by_own, by_excess = self.mix * _MIX_SCALE
        usual, own, final = self.score(nn.functional.gelu(run)).unbind(-1)
        own = own + usual + by_start * qa_start[rows, first] + by_end * qa_end[rows, last]
        excess = (last - first + 1 - MAX_RUN).clamp(min=0)  # the shortlist scored only the start of a longer run
        final = final / _MIX_SCALE + by_prior * prior + by_own * own + by_excess * excess
        if not self.training:
            final = final + self.shortlist_share * (prior - excess - final)
        return torch.stack([usual, own, final], 1)


def _widen(head: RunHead, weights: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """A head that was stored with fewer inputs gives the others no weight, and so scores as it did."""
    for name in ("beside.weight", "shortlist_share"):
        weights.setdefault(prefix + name, torch.zeros_like(head.state_dict()[name]))
    for name in ("marks", "unit"):
        if (stored := weights.get(key := f"{prefix}{name}.weight")) is not None:
            weights[key] = nn.functional.pad(stored, (0, max(0, getattr(head, name).in_features - stored.shape[1])))
