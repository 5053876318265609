"""Continued masked-language-model training."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForMaskedLM

from dialdoc_agents.common.errors import require
from dialdoc_agents.common.options import option
from dialdoc_agents.models.batching import attention_mask, padded
from dialdoc_agents.models.learner import Learner
from dialdoc_agents.models.masking import Masked, mask_words, pack
from dialdoc_agents.models.pretrained import check_length, load_pretrained
from dialdoc_agents.models.training_settings import TrainingSettings


@dataclass(frozen=True)
class PretrainingSettings:
    encoder: str = option("FacebookAI/roberta-base", "a hub name or a folder")
    input_tokens: int = option(512, "tokens in a packed sequence")
    mask_rate: float = option(0.15, "share of the tokens to predict")
    random_head: bool = option(False, "accept an encoder that has no language-model head, and start one from nothing")

    def __post_init__(self) -> None:
        require(self.input_tokens >= 8, f"--input-tokens must be at least 8, not {self.input_tokens}.")
        require(0 < self.mask_rate < 1, f"--mask-rate must be between 0 and 1, not {self.mask_rate}.")


class MaskedLanguageModel(Learner):
    kind = "mlm"
    auto_class = AutoModelForMaskedLM
    recipe = TrainingSettings(learningrate=1e-4)
    settings: PretrainingSettings

    def set_up(self) -> None:
        check_length(self.transformer, self.tokenizer, self.settings.input_tokens)
        if not self.settings.random_head and not self.trained_folder():
            _, loaded = load_pretrained(self.auto_class, self.source, output_loading_info=True)
            require(
                not loaded["missing_keys"],
                f"{self.source} has no language-model head, as is so of ELECTRA's discriminators and of fine-tuned "
                "models. A random one would first undo what the encoder has learned. Pre-train an encoder that has "
                "one, such as FacebookAI/roberta-base, or give --random-head true.",
            )

    def items(self, examples: Sequence[str], rng: np.random.Generator) -> list[Masked]:
        sequences = pack(examples, self.tokenizer, self.settings.input_tokens)
        return [mask_words(sequence, self.tokenizer, self.settings.mask_rate, rng) for sequence in sequences]

    def _losses(self, items: Sequence[Masked]) -> torch.Tensor:
        """One for each hidden token. The vocabulary layer is costly, so only those positions reach it."""
        device, rows = self.hardware.device, [item.ids for item in items]
        owners = np.repeat(np.arange(len(items)), [item.weight for item in items])
        positions = np.concatenate([item.positions for item in items])

        def keep_hidden_positions(_module: Any, _inputs: Any, output: Any) -> None:
            output["last_hidden_state"] = output.last_hidden_state[owners, positions]  # [hidden tokens, width]

        with self.transformer.base_model.register_forward_hook(keep_hidden_positions):
            ids = padded(rows, self.tokenizer.pad_token_id, device)
            logits = self.transformer(input_ids=ids, attention_mask=attention_mask(rows, device)).logits
        labels = torch.as_tensor(np.concatenate([item.labels for item in items]), device=device)
        return torch.nn.functional.cross_entropy(logits.float(), labels, reduction="none")

    def forward(self, items: Sequence[Masked]) -> torch.Tensor:
        return self._losses(items).sum()

    def measure(self, text: str) -> tuple[float, int]:
        """The summed loss and the number of hidden tokens. The masks depend only on the text, so runs compare."""
        items = self.items([text], np.random.default_rng(zlib.crc32(text.encode())))
        losses = self.infer(items, lambda batch: self._losses(batch).split([item.weight for item in batch]))
        return float(sum(loss.sum() for loss in losses)), sum(item.weight for item in items)
