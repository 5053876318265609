"""The published models that entries build on."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download, snapshot_download
from transformers import AutoModelForMaskedLM, AutoModelForQuestionAnswering, AutoModelForSeq2SeqLM

from dialdoc_agents.common.errors import DialdocError, require
from dialdoc_agents.models.pretrained import load_pretrained

BASE_FILES = ["config.json", "generation_config.json", "model.safetensors", "tokenizer*.json"]
BASE_FILES += ["special_tokens_map.json", "vocab.*", "merges.txt", "spiece.model"]
# Every conversation uses these beside the assistant's own models. The chat's thresholds were fitted to these revisions.
CHAT_MODELS = {
    "relevance": ("cross-encoder/ms-marco-MiniLM-L6-v2", "233902d25c440f23af6f7d6e94d2946bac0bee0a"),
    "meaning": ("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"),
}
_AUTO_CLASSES = {
    "extractor": (AutoModelForQuestionAnswering, {"num_labels": 2}),
    "responder": (AutoModelForSeq2SeqLM, {}),
    "mlm": (AutoModelForMaskedLM, {}),
}


def from_hub(repository: str, file: str | None = None, **options: Any) -> Path:
    try:
        return Path(hf_hub_download(repository, file, **options) if file else snapshot_download(repository, **options))
    except Exception as error:  # the hub client raises its own, its HTTP library's and the file system's
        raise DialdocError(
            f"Can't download {repository} from the Hugging Face hub. It is needed once; after that no network is. "
            f"The cause: {error}"
        ) from error


def base_folder(name: str, patterns: list[str], revision: str | None = None, *, again: bool = False) -> Path:
    if Path(name).is_dir():
        return Path(name)
    return from_hub(name, allow_patterns=patterns, revision=revision, force_download=again)


def chat_model(role: str) -> Path:
    """Once it is here, the hub is not asked again."""
    name, revision = CHAT_MODELS[role]
    with suppress(DialdocError):
        folder = from_hub(name, revision=revision, allow_patterns=BASE_FILES, local_files_only=True)
        if all((folder / file).exists() for file in ("config.json", "model.safetensors", "tokenizer.json")):
            return folder
    return from_hub(name, revision=revision, allow_patterns=BASE_FILES)


def load_base(folder: Path, kind: str) -> Any:
    require((folder / "model.safetensors").exists(), f"{folder} has no model.safetensors, and pickles are never read.")
    auto_class, config = _AUTO_CLASSES[kind]
    return load_pretrained(auto_class, str(folder), dtype=torch.float32, use_safetensors=True, **config)
