"""Two small general-purpose models, never trained on Doc2Dial, that say how well a sentence fits a question."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from transformers import AutoModel, AutoModelForSequenceClassification

from dialdoc_agents.grounding.layout import Floats
from dialdoc_agents.training.batching import by_length
from dialdoc_agents.training.device import Hardware
from dialdoc_agents.training.pretrained import CHARACTERS_A_TOKEN, load_tokenizer, load_transformer
from dialdoc_agents.zoo.bases import chat_model

_TOKENS = 96


class Relevance:
    def __init__(self, hardware: Hardware) -> None:
        cross, meaning = str(chat_model("relevance")), str(chat_model("meaning"))
        self._device = hardware.device
        self._tokenizer = load_tokenizer(cross)  # both have BERT's uncased vocabulary
        self._cross = load_transformer(AutoModelForSequenceClassification, cross, hardware, hardware.dtype)
        self._meaning = load_transformer(AutoModel, meaning, hardware, hardware.dtype)

    def _inputs(self, *columns: Sequence[str]) -> Any:
        return self._tokenizer(
            *([text[: CHARACTERS_A_TOKEN * _TOKENS] for text in column] for column in columns),
            padding=True,
            truncation=True,
            max_length=_TOKENS,
            split_special_tokens=True,
            return_token_type_ids=True,
            return_tensors="pt",
        ).to(self._device)

    @torch.no_grad()
    def answers(self, question: str, texts: Sequence[str]) -> list[float]:
        """A cross-encoder's logits: about 10 for a direct answer, and about -11 for one in other words, or none."""
        return list(self._cross(**self._inputs([question] * len(texts), texts)).logits[:, 0].float().tolist())

    @torch.no_grad()
    def embed(self, texts: Sequence[str]) -> Floats:
        """Unit vectors, [texts, width]. They find paraphrases, which the cross-encoder and keywords miss."""
        vectors = np.zeros((len(texts), self._meaning.config.hidden_size), np.float32)
        for group in by_length(texts, 4000):  # characters, here
            inputs = self._inputs([texts[index] for index in group])
            total = (self._meaning(**inputs).last_hidden_state.float() * inputs["attention_mask"][..., None]).sum(1)
            vectors[group] = torch.nn.functional.normalize(total).cpu().numpy()
        return vectors

    def is_common_word(self, word: str) -> bool:
        return len(self._tokenizer.tokenize(word)) == 1
