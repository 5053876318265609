"""The base of every trainable model: a transformer, its tokenizer, and whatever small head sits on top."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_model, save_model

from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.common.storage import IF_DAMAGED, writing_folder
from dialdoc_agents.models.adapters import merged_weights
from dialdoc_agents.models.batching import in_groups
from dialdoc_agents.models.device import Hardware
from dialdoc_agents.models.manifest import Manifest
from dialdoc_agents.models.pretrained import inference, load_tokenizer, load_transformer
from dialdoc_agents.models.training_settings import TrainingSettings

HEAD_FILE = "head.safetensors"


class Item(Protocol):
    """One input to the transformer. Its length is in tokens."""

    @property
    def weight(self) -> int:
        """What the loss is averaged over: 1 for an example, or a count of target tokens."""

    def __len__(self) -> int: ...


class Learner(torch.nn.Module, ABC):
    kind: ClassVar[str]
    auto_class: ClassVar[Any]
    config: ClassVar[dict[str, Any]] = {}  # replaces values in the source's own configuration
    recipe: ClassVar[TrainingSettings]

    def __init__(self, source: str, settings: Any, hardware: Hardware, *, training: bool = False) -> None:
        """`source` is a hub name or a folder. Training keeps fp32 weights; inference holds them as it computes."""
        super().__init__()
        self.source, self.settings, self.hardware = source, settings, hardware
        self.tokenizer = load_tokenizer(source)
        dtype = torch.float32 if training else hardware.dtype
        self.transformer = load_transformer(self.auto_class, source, hardware, dtype, **self.config)
        self.head: Any = torch.nn.Module()
        self.set_up()
        self.eval()

    @abstractmethod
    def set_up(self) -> None:
        """Check the settings against the transformer, and attach a head if there is one."""

    @abstractmethod
    def items(self, examples: Sequence[Any], rng: np.random.Generator) -> list[Any]:
        """The training inputs for a batch of examples: at least one."""

    @abstractmethod
    def forward(self, items: Sequence[Any]) -> torch.Tensor:
        """The summed loss."""

    def infer[In: Item, Out](self, items: Sequence[In], read: Callable[[list[In]], Sequence[Out]]) -> list[Out]:
        """Apply `read` to batches of similar length, and return its results in the order of `items`."""
        if self.transformer.training:
            self.eval()
        with inference(self.transformer, self.hardware):
            return in_groups(items, self.hardware.inference_tokens, read)

    def trained_folder(self) -> Path | None:
        """The source, if it is a trained model of this kind rather than a bare encoder."""
        folder = Path(self.source)
        return folder if Manifest.exists(folder) and Manifest.read(folder).kind == self.kind else None

    def attach_head(self, head: torch.nn.Module) -> None:
        """Use `head`, with its stored weights if the source is a trained model."""
        self.head = head.to(self.hardware.device)
        if folder := self.trained_folder():
            try:
                load_model(head, folder / HEAD_FILE)
            except (OSError, RuntimeError, SafetensorError) as error:
                raise DialdocError(f"{folder / HEAD_FILE} is damaged: {error}. {IF_DAMAGED}") from error

    def write_extras(self, folder: Path) -> None:
        """Write any further files that belong in the model folder."""

    def save(self, folder: Path, validation: dict[str, float]) -> None:
        with writing_folder(folder) as draft:
            self.transformer.save_pretrained(draft, state_dict=merged_weights(self.transformer))
            self.tokenizer.save_pretrained(draft)
            if self.head.state_dict():
                save_model(self.head, str(draft / HEAD_FILE))
            self.write_extras(draft)
            Manifest(self.kind, asdict(self.settings), validation).write(draft)
