"""Loading from transformers: a hub name or a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from tokenizers import Tokenizer

from dialdoc_agents.common.errors import DialdocError, require
from dialdoc_agents.common.storage import IF_DAMAGED
from dialdoc_agents.models.device import Hardware
from dialdoc_agents.models.hub import is_out_of_reach
from dialdoc_agents.models.tokens import read_tokenizer

_loading = Lock()


def load_pretrained(auto_class: Any, source: str, **options: Any) -> Any:
    """One at a time: transformers patches its own classes while it loads, and two threads can leave them patched."""
    with _loading:
        return _load(auto_class, source, **options)


def _load(auto_class: Any, source: str, **options: Any) -> Any:
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()  # a fresh task head is expected, so its long warning is noise
    transformers.logging.disable_progress_bar()
    try:
        return auto_class.from_pretrained(source, local_files_only=is_out_of_reach(source), **options)
    except (OSError, ValueError, SafetensorError) as error:
        raise DialdocError(
            f"Can't load {source!r}. It must be a complete transformers folder, or a model on the Hugging Face hub "
            f"that this machine can reach: {error}{f'. {IF_DAMAGED}' if Path(source).is_dir() else ''}"
        ) from error
    finally:
        transformers.logging.set_verbosity(verbosity)


def load_transformer(auto_class: Any, source: str, hardware: Hardware, dtype: torch.dtype, **config: Any) -> Any:
    """With `use_kernels` left on, training on a GPU would download compiled code from the hub, and run it."""
    options = {"dtype": dtype, "attn_implementation": hardware.attention, "use_kernels": False}
    return load_pretrained(auto_class, source, **options, **config).to(hardware.device)


@contextmanager
def inference(transformer: Any, hardware: Hardware) -> Iterator[None]:
    """No gradients, and the hardware's precision even while training keeps the weights in fp32."""
    mixed = hardware.bf16 and transformer.dtype == torch.float32
    with torch.no_grad(), torch.autocast(hardware.device.type, torch.bfloat16, enabled=mixed):
        yield


def load_tokenizer(source: str) -> Any:
    tokenizer = load_pretrained(transformers.AutoTokenizer, source)
    require(
        tokenizer.is_fast and len(tokenizer) > len(tokenizer.all_special_ids),
        f"{source} has no usable tokenizer: it needs a tokenizer.json, or a vocabulary to build one from.",
    )
    return tokenizer


def plain_tokenizer(tokenizer: Any) -> Tokenizer:
    """A copy of a transformers tokenizer that works without transformers."""
    return read_tokenizer(tokenizer.backend_tokenizer.to_str())


def encode(tokenizer: Any, text: str | list[str], **options: Any) -> Any:
    """Tokenise users' text whole. A literal "[SEP]" or "</s>" in it stays text."""
    return tokenizer(text, add_special_tokens=False, split_special_tokens=True, verbose=False, **options)


def longest_input(transformer: Any, tokenizer: Any) -> int:
    positions = getattr(transformer.config, "max_position_embeddings", tokenizer.model_max_length)
    # RoBERTa and its kin count positions from just after their padding index.
    unused = getattr(getattr(transformer.base_model, "embeddings", None), "padding_idx", -1) + 1
    return int(min(tokenizer.model_max_length, positions - unused))


def check_length(transformer: Any, tokenizer: Any, tokens: int) -> None:
    limit = longest_input(transformer, tokenizer)
    require(tokens <= limit, f"--input-tokens is {tokens}, but this encoder reads at most {limit}.")
