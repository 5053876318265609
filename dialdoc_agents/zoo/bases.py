"""The published models that entries build on."""

from pathlib import Path
from typing import Any

import torch
import transformers

from dialdoc_agents.common.errors import require
from dialdoc_agents.models.hub import cached_revision, from_hub
from dialdoc_agents.models.pretrained import load_pretrained


def base_folder(name: str, patterns: list[str], revision: str | None = None, *, again: bool = False) -> Path:
    if Path(name).is_dir():
        return Path(name)
    if revision and not again and (folder := cached_revision(name, revision, patterns)):
        return folder
    return from_hub(name, allow_patterns=patterns, revision=revision, force_download=again)


def load_base(folder: Path, kind: str) -> Any:
    require((folder / "model.safetensors").exists(), f"{folder} has no model.safetensors, and pickles are never read.")
    auto_class, config = {
        "extractor": (transformers.AutoModelForQuestionAnswering, {"num_labels": 2}),
        "responder": (transformers.AutoModelForSeq2SeqLM, {}),
        "mlm": (transformers.AutoModelForMaskedLM, {}),
    }[kind]
    return load_pretrained(auto_class, str(folder), dtype=torch.float32, use_safetensors=True, **config)
