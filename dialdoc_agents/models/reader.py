"""What the two readers share: the encoder call, and the dialogue act as a second target."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from transformers import AutoModelForQuestionAnswering

from dialdoc_agents.data.dialogue import Query
from dialdoc_agents.models.batching import attention_mask, padded
from dialdoc_agents.models.candidates import Ranking
from dialdoc_agents.models.encoding import Pair, PairEncoder
from dialdoc_agents.models.extractor_settings import ExtractorSettings
from dialdoc_agents.models.learner import Learner
from dialdoc_agents.models.pretrained import check_length

ACTS = ("respond_solution", "query_condition", "respond_solution_positive", "respond_solution_negative")


@dataclass(frozen=True, kw_only=True)
class Window:
    """One input to the encoder. Only `pair` is ever read by it; `act` is a label."""

    pair: Pair
    act: str = ""
    weight: int = 1

    def __len__(self) -> int:
        return len(self.pair.ids)


class ActHead(torch.nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.act = torch.nn.Linear(width, len(ACTS))


class Reader(Learner):
    kind = "extractor"
    auto_class = AutoModelForQuestionAnswering
    config: ClassVar[dict[str, Any]] = {"num_labels": 2}  # start and end, whatever the encoder last classified
    settings: ExtractorSettings

    def set_up(self) -> None:
        check_length(self.transformer, self.tokenizer, self.settings.input_tokens)
        self.pairs = PairEncoder(self.tokenizer, self.settings.history_tokens)

    @abstractmethod
    def rank(self, queries: Sequence[Query]) -> list[Ranking]: ...

    def encode(self, windows: Sequence[Window], marks: torch.Tensor | None = None) -> Any:
        """Start logits, end logits and hidden states. `marks` are added to the word embeddings."""
        device, rows = self.hardware.device, [window.pair.ids for window in windows]
        embedded = self.transformer.get_input_embeddings()(padded(rows, self.tokenizer.pad_token_id, device))
        inputs = {
            "inputs_embeds": embedded if marks is None else embedded + marks.to(embedded.dtype),
            "attention_mask": attention_mask(rows, device),
        }
        if getattr(self.transformer.config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = padded([window.pair.segments for window in windows], 0, device)
        return self.transformer(**inputs, output_hidden_states=True)

    def act_loss(self, windows: Sequence[Window], output: Any) -> torch.Tensor:
        logits = self.head.act(output.hidden_states[-1][:, 0].float()).float()  # [windows, acts]
        labels = torch.tensor([ACTS.index(w.act) if w.act in ACTS else -100 for w in windows], device=logits.device)
        return self.settings.act_weight * torch.nn.functional.cross_entropy(logits, labels, reduction="sum")
