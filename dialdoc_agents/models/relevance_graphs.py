"""The embedder and the reranker as torch modules."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import AutoModel, AutoModelForSequenceClassification

from dialdoc_agents.common.errors import require
from dialdoc_agents.common.storage import expecting, read_json
from dialdoc_agents.models.device import Hardware
from dialdoc_agents.models.engine import calibration
from dialdoc_agents.models.engine.graph import Graph, encoded
from dialdoc_agents.models.engine.network import Inputs
from dialdoc_agents.models.hub import MODULES_FILE
from dialdoc_agents.models.pretrained import load_tokenizer, load_transformer
from dialdoc_agents.models.relevance import in_batches, paired, single

# Each pooling mode, in the order in which sentence-transformers joins them, and its flag in older configurations.
_MODES = {
    "cls": "cls_token",
    "max": "max_tokens",
    "mean": "mean_tokens",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean": "weightedmean_tokens",
    "lasttoken": "lasttoken",
}


def _pooled(mode: str, hidden: Tensor, mask: Tensor) -> Tensor:
    """[texts, width], from `hidden` [texts, tokens, width] and `mask` [texts, tokens, 1]."""
    if mode == "cls":
        return hidden[:, 0]
    if mode == "max":
        return hidden.masked_fill(mask == 0, -1e9).amax(1)
    position, count = mask.cumsum(1) * mask, mask.sum(1, keepdim=True)
    weights = {"weightedmean": position, "lasttoken": (position == count).float()}.get(mode, mask)
    total = weights.sum(1).clamp(min=1e-9)
    return (hidden * weights).sum(1) / (total.sqrt() if mode == "mean_sqrt_len_tokens" else total)


class _Normalise(nn.Module):
    def forward(self, vectors: Tensor) -> Tensor:
        return nn.functional.normalize(vectors)


class _Pooling(nn.Module):
    """What a sentence-transformers folder puts after its transformer."""

    def __init__(self, folder: Path, width: int) -> None:
        super().__init__()
        self.modes, self.layers, self.width = ["mean"], nn.Sequential(), width
        with expecting(path := folder / MODULES_FILE, "a list of sentence-transformers modules"):
            for module in read_json(path) if path.exists() else ():
                self._add(module["type"].rpartition(".")[2], folder / module["path"])

    def _add(self, kind: str, folder: Path) -> None:
        if kind == "Pooling":
            config = read_json(folder / "config.json")
            modes = config.get("pooling_mode") or [
                m for m, flag in _MODES.items() if config.get(f"pooling_mode_{flag}")
            ]
            self.modes = [modes] if isinstance(modes, str) else modes
            require(self.modes and set(self.modes) <= set(_MODES), f"The pooling must be among {', '.join(_MODES)}.")
            self.width *= len(self.modes)
        elif kind == "Dense":
            config = read_json(folder / "config.json")
            require((folder / "model.safetensors").exists(), f"{folder} has no model.safetensors.")
            linear = nn.Linear(config["in_features"], config["out_features"], config["bias"])
            weights = load_file(folder / "model.safetensors")
            linear.load_state_dict({name.removeprefix("linear."): value for name, value in weights.items()})
            self.layers.extend([linear, getattr(nn, config["activation_function"].rpartition(".")[2])()])
            self.width = linear.out_features
        elif kind == "Normalize":
            self.layers.append(_Normalise())
        else:
            require(kind == "Transformer", f"A {kind} module can't be used; Pooling, Dense and Normalize can.")

    def forward(self, hidden: Tensor, mask: Tensor) -> Tensor:
        pooled = [_pooled(mode, hidden.float(), mask[..., None].float()) for mode in self.modes]
        return nn.functional.normalize(self.layers(torch.cat(pooled, -1)))


def _load(auto_class: Any, folder: Path, hardware: Hardware) -> tuple[Any, Any]:
    return load_transformer(auto_class, str(folder), hardware, hardware.dtype), load_tokenizer(str(folder))


class EmbedderGraph(Graph):
    keeps_word_vectors = True

    def __init__(self, folder: Path, hardware: Hardware) -> None:
        super().__init__(*_load(AutoModel, folder, hardware))
        self.head = _Pooling(folder, self.facts.width).to(hardware.device)
        self.facts = replace(self.facts, width=self.head.width)

    def forward(self, ids: Tensor, segments: Tensor, mask: Tensor) -> tuple[Tensor]:
        output = encoded(self.transformer, segments, input_ids=ids, attention_mask=mask)
        return (self.head(output.last_hidden_state, mask),)

    def samples(self) -> list[Inputs]:
        texts = [pair[index % 4 != 1] for index, pair in enumerate(calibration.pairs())]  # a quarter are questions
        encodings = [single(self.tokenizer, text, min(self.facts.longest, 128)) for text in texts]
        return [inputs for _, inputs in in_batches(encodings, self.facts, 1)]


class RerankerGraph(Graph):
    def __init__(self, folder: Path, hardware: Hardware) -> None:
        super().__init__(*_load(AutoModelForSequenceClassification, folder, hardware))
        config = self.transformer.config
        require(
            any(name.endswith("ForSequenceClassification") for name in config.architectures or ())
            and config.num_labels <= 2,
            f"{folder} is not a reranker: that is a cross-encoder, trained to give a pair of texts one score.",
        )

    def forward(self, ids: Tensor, segments: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        output = encoded(self.transformer, segments, input_ids=ids, attention_mask=mask)
        logits = output.logits.float()
        logit = logits[:, 0] if self.transformer.config.num_labels == 1 else logits[:, 1] - logits[:, 0]
        return logit, output.hidden_states[-2]

    def samples(self) -> list[Inputs]:
        encodings = [paired(self.tokenizer, *pair, min(self.facts.longest, 192))[0] for pair in calibration.pairs()]
        return [inputs for _, inputs in in_batches(encodings, self.facts, 1)]
