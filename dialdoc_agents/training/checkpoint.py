"""A run's state in one safetensors file, so that it is replaced whole or not at all."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file

from dialdoc_agents.common.errors import DialdocError, require
from dialdoc_agents.common.storage import FORMAT_VERSION, check_version, writing
from dialdoc_agents.training.record import Record, as_options
from dialdoc_agents.training.trainer import Trainer


@dataclass(frozen=True)
class Progress:
    source: str  # where the weights that training leaves frozen come from
    settings: dict[str, Any]
    steps: int
    seconds: float
    epochs: float
    run: dict[str, Any] | None = None

    @property
    def record(self) -> Record:
        """A checkpoint that has none is known by its settings alone."""
        settings = {name: value for name, value in self.settings.items() if name != "gradient_checkpointing"}
        return (
            Record(**self.run) if self.run else Record(as_options(settings), {}, self.steps, self.seconds, self.epochs)
        )


def save_checkpoint(path: Path, trainer: Trainer, record: Record, *, with_frozen: bool = False) -> None:
    learner = trainer.learner
    weights = dict(learner.named_parameters()) if with_frozen else trainer.parameters
    tensors = {f"weight/{name}": weight.detach() for name, weight in weights.items()}
    for name, weight in trainer.parameters.items():
        tensors |= {f"{moment}/{name}": value for moment, value in trainer.optimizer.state.get(weight, {}).items()}
    settings = asdict(learner.settings) | asdict(trainer.settings)
    progress = Progress(learner.source, settings, trainer.steps, trainer.seconds, record.epochs, asdict(record))
    with writing(path) as draft:
        save_file(tensors, draft, {"dialdoc": json.dumps({"version": FORMAT_VERSION, "progress": asdict(progress)})})


def read_progress(path: Path) -> Progress:
    try:
        with safe_open(path, "pt") as file:
            content = json.loads((file.metadata() or {})["dialdoc"])
    except (OSError, SafetensorError, KeyError) as error:
        raise DialdocError(
            f"{path} is not a readable dialdoc checkpoint ({error}). Remove it to go on from the best model."
        ) from error
    return Progress(**check_version(path, content)["progress"])


def restore_checkpoint(path: Path, trainer: Trainer) -> None:
    progress, tensors = read_progress(path), load_file(path)
    require(
        all(
            f"weight/{name}" in tensors and tensors[f"weight/{name}"].shape == weight.shape
            for name, weight in trainer.parameters.items()
        ),
        f"{path} belongs to a run with another encoder, reader or --lora-rank. Use a new --model-file.",
    )
    weights = dict(trainer.learner.named_parameters())
    for key, tensor in tensors.items():
        part, name = key.split("/", 1)
        if part == "weight":
            weights[name].data.copy_(tensor)
        else:
            trainer.optimizer.state[weights[name]][part] = tensor.to(weights[name].device, copy=True)
    trainer.steps, trainer.seconds = progress.steps, progress.seconds
