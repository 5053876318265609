"""Finds a model's files, in a folder or on the Hugging Face hub. The hub is asked only for what is not here yet."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import huggingface_hub  # which loads each of its parts on first use
from huggingface_hub.constants import HF_HUB_CACHE

from dialdoc_agents.common.errors import DialdocError, require

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
# The chat's weights were fitted to these revisions.
PINNED = {EMBEDDER: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41", RERANKER: "233902d25c440f23af6f7d6e94d2946bac0bee0a"}

BASE_FILES = ["config.json", "generation_config.json", "model.safetensors", "tokenizer*.json"]
BASE_FILES += ["special_tokens_map.json", "vocab.*", "merges.txt", "spiece.model"]
MODULES_FILE = "modules.json"  # where sentence-transformers lists a model's pooling and further layers
_ENCODER_FILES = [*BASE_FILES, "sentencepiece.bpe.model", "spm.model", "[0-9]_*/*.json", "[0-9]_*/*.safetensors"]
_ESSENTIAL = ("config.json", "model.safetensors", "tokenizer.json")


def from_hub(repository: str, file: str | None = None, **options: Any) -> Path:
    try:
        if file:
            return Path(huggingface_hub.hf_hub_download(repository, file, **options))
        return Path(str(huggingface_hub.snapshot_download(repository, **options)))
    except Exception as error:  # the hub client raises its own, its HTTP library's and the file system's
        raise DialdocError(
            f"Can't download {repository} from the Hugging Face hub. It is needed once; after that no network is. "
            f"The cause: {error}"
        ) from error


def is_out_of_reach(source: str) -> bool:
    """If the hub is away or busy, its client retries for minutes before it turns to its cache. This asks once."""
    from huggingface_hub.errors import HfHubHTTPError  # which brings in an HTTP library

    if Path(source).is_dir():
        return False
    try:
        huggingface_hub.get_hf_file_metadata(huggingface_hub.hf_hub_url(source, "config.json"))
    except HfHubHTTPError as error:  # a busy hub is worth waiting for if there is no copy here
        busy = error.response.status_code in (408, 429) or error.response.status_code >= 500
        return busy and isinstance(huggingface_hub.try_to_load_from_cache(source, "config.json"), str)
    except ValueError:  # a bad name, which transformers explains
        return False
    except Exception:  # whatever the hub client's HTTP library raises
        return True
    return False


def cached_revision(name: str, revision: str, files: Iterable[str]) -> Path | None:
    """By the cache's documented layout, since the hub's client takes a tenth of a start-up to import."""
    folder = Path(HF_HUB_CACHE, f"models--{name.replace('/', '--')}", "snapshots", revision)
    return folder if all((folder / file).exists() for file in files) else None


def encoder_folder(source: str | Path) -> Path:
    """The folder of an embedder or a reranker."""
    if (folder := Path(source).expanduser()).is_dir():
        return folder
    name = str(source)
    require(
        re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name),
        f"{name!r} is neither a folder nor the name of a model on the Hugging Face hub.",
    )
    if cached := _cached(name):
        return cached
    from huggingface_hub.errors import RemoteEntryNotFoundError

    folder = from_hub(name, revision=PINNED.get(name), allow_patterns=_ENCODER_FILES)
    require((folder / "model.safetensors").exists(), f"{name} has no model.safetensors, and pickles are never read.")
    if name not in PINNED:
        # Last, since the cache then knows whether this file exists, and that marks the download as complete.
        try:
            from_hub(name, MODULES_FILE, revision=folder.name)
        except DialdocError as error:
            if not isinstance(error.__cause__, RemoteEntryNotFoundError):
                raise
    return folder


def _cached(name: str) -> Path | None:
    if name in PINNED:
        return cached_revision(name, PINNED[name], _ESSENTIAL)
    weights, modules = (huggingface_hub.try_to_load_from_cache(name, f) for f in ("model.safetensors", MODULES_FILE))
    return Path(weights).parent if isinstance(weights, str) and modules is not None else None
