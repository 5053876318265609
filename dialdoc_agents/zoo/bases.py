"""The published models that entries build on."""

from pathlib import Path
from typing import Any

from dialdoc_agents.common.errors import require
from dialdoc_agents.models.hub import EMBEDDER, RERANKER, encoder_folder, from_hub

CHAT_MODELS = {"relevance": RERANKER, "meaning": EMBEDDER}


def base_folder(name: str, patterns: list[str], revision: str | None = None, *, again: bool = False) -> Path:
    if Path(name).is_dir():
        return Path(name)
    return from_hub(name, allow_patterns=patterns, revision=revision, force_download=again)


def chat_model(role: str) -> Path:
    return encoder_folder(CHAT_MODELS[role])


def load_base(folder: Path, kind: str) -> Any:
    import torch
    import transformers

    from dialdoc_agents.models.pretrained import load_pretrained

    require((folder / "model.safetensors").exists(), f"{folder} has no model.safetensors, and pickles are never read.")
    auto_class, config = {
        "extractor": (transformers.AutoModelForQuestionAnswering, {"num_labels": 2}),
        "responder": (transformers.AutoModelForSeq2SeqLM, {}),
        "mlm": (transformers.AutoModelForMaskedLM, {}),
    }[kind]
    return load_pretrained(auto_class, str(folder), dtype=torch.float32, use_safetensors=True, **config)
