"""Two small general-purpose models, never trained on Doc2Dial, that say how well a sentence fits a question."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from transformers import AutoModel, AutoModelForSequenceClassification

from dialdoc_agents.models.batching import by_length
from dialdoc_agents.models.device import Hardware
from dialdoc_agents.models.focused.layout import Floats
from dialdoc_agents.models.pretrained import CHARACTERS_A_TOKEN, load_tokenizer, load_transformer
from dialdoc_agents.zoo.bases import chat_model

_TOKENS = 96
_NEIGHBOURS, _RELATED = 12, 0.35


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

    @cached_property
    def _words(self) -> tuple[dict[str, int], list[str], torch.Tensor]:
        """The whole words of the vocabulary: each one's row, the words by row, and their unit vectors."""
        ids = {word: at for word, at in self._tokenizer.get_vocab().items() if word.isalpha() and word.isascii()}
        vectors = self._meaning.get_input_embeddings().weight.detach()[[ids[word] for word in sorted(ids)]]
        vectors = torch.nn.functional.normalize(vectors - vectors.mean(0))
        return {word: row for row, word in enumerate(sorted(ids))}, sorted(ids), vectors

    def related(self, words: Sequence[str]) -> list[dict[str, float]]:
        """Each word's nearest neighbours, with cosines, so that a search for "vacation" also finds "holiday"."""
        rows, names, vectors = self._words
        known = [word for word in words if word in rows]
        cosines, nearest = (part.tolist() for part in (vectors[[rows[w] for w in known]] @ vectors.T).topk(_NEIGHBOURS))
        found = {
            word: {names[row]: cosine for row, cosine in zip(*pair, strict=True) if cosine >= _RELATED}
            for word, *pair in zip(known, nearest, cosines, strict=True)
        }
        return [found.get(word, {}) | {word: 1.0} for word in words]

    def is_common_word(self, word: str) -> bool:
        return len(self._tokenizer.tokenize(word)) == 1
