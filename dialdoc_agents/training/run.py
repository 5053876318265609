"""One model's training from start to finish: where it resumes, and which weights are kept."""

import logging
import math
from collections.abc import Mapping, Sequence, Set
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import torch

from dialdoc_agents.common.errors import require
from dialdoc_agents.common.options import updated
from dialdoc_agents.common.storage import check_writable, remove_scratch
from dialdoc_agents.data.fingerprints import joined, read_fingerprints, write_fingerprints
from dialdoc_agents.models.device import Hardware
from dialdoc_agents.models.learner import Learner
from dialdoc_agents.models.manifest import Manifest
from dialdoc_agents.models.training_settings import TrainingSettings
from dialdoc_agents.training import ranks
from dialdoc_agents.training.checkpoint import read_progress, restore_checkpoint, save_checkpoint
from dialdoc_agents.training.record import Record, as_options, digest_of_model, writing_model
from dialdoc_agents.training.shortlist import prepare
from dialdoc_agents.training.trainer import Budget, Trainer

logger = logging.getLogger(__name__)


def starting_point(model: Path | None, defaults: Any, options: Mapping[str, Any]) -> tuple[str, Any]:
    """The source of the weights, and the settings: the options given, then those of `model`, then the defaults."""
    stored = Manifest.read(model).settings if model else {}
    settings = updated(defaults, stored, options)
    require(
        stored.get("encoder", settings.encoder) == settings.encoder,
        f"This model is built on {stored.get('encoder')}, not {settings.encoder}. "
        "To train another encoder, use a new --model-file and no --init-model.",
    )
    source = model or Path(settings.encoder)
    return str(source.resolve()) if source.exists() else settings.encoder, settings


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What a command asks for."""

    learner_class: type[Learner]
    source: str  # a hub name or a folder
    settings: Any
    training: TrainingSettings
    examples: Sequence[Any]  # the training set, without augmentation
    exchanges: Set[str]  # their fingerprints
    made_from: dict[str, Any]  # for the record, beside the source and the settings
    schedule: dict[str, float]
    budget: Budget
    epoch_steps: float

    def record(self) -> Record:
        settings = asdict(self.settings) | asdict(self.training)
        del settings["gradient_checkpointing"]  # it changes no result
        start = digest_of_model(Path(self.source)) if Path(self.source).is_dir() else self.source
        return Record(self.made_from | as_options(settings) | {"model that it starts from": start}, self.schedule)


class Run:
    """The model folder always holds the best weights so far. The checkpoint beside it holds the latest."""

    def __init__(self, folder: Path, metric: str, *, lower_is_better: bool, use_checkpoint: bool = True) -> None:
        self.folder, self.metric, self._sign = folder, metric, -1 if lower_is_better else 1
        self.checkpoint = Path(f"{folder}.checkpoint")
        self.has_model = Manifest.exists(folder)
        self.best = Manifest.read(folder).validation.get(metric) if self.has_model else None
        self.trainer: Trainer | None = None
        self._validated_at = -1
        self._progress = read_progress(self.checkpoint) if use_checkpoint and self.checkpoint.exists() else None
        if self._progress and self._progress.record.finished and not self.has_model:
            self._progress = None  # the result was deleted, so it is to be made again
        stored = Record.read(folder) if self.has_model else None
        self._earlier = [record for record in (self._progress and self._progress.record, stored) if record]
        require(
            self._earlier or not self.has_model,
            f"{folder} holds a model with no record of how it was trained. {self._way_forward}",
        )

    @property
    def _way_forward(self) -> str:
        if not self.has_model:
            return f"Use a new --model-file, or delete {self.checkpoint} to start again."
        return f"Use a new --model-file, with --init-model {self.folder} if it should start from this model."

    @property
    def position(self) -> Record | None:
        """How far an earlier process got, if there was one."""
        return self._earlier[0] if self._earlier else None

    def has_work(self, plan: Plan) -> bool:
        """False if this very run has finished. A different run is refused."""
        self._plan, self._record = plan, ranks.gather(plan.record())[0]
        for record in self._earlier:
            changes = record.differences(self._record.made_from)
            require(not changes, f"{self.folder} belongs to a different run: {'; '.join(changes)}. {self._way_forward}")
        if self.position is None or self.position.schedule == plan.schedule:
            return not (self.position and self.position.finished)
        require(
            self.position.steps < plan.budget.steps and self.position.seconds < plan.budget.seconds,
            f"The run in {self.folder} has taken {self.position.steps} steps, and these limits leave it no more. "
            f"Raise them to train on. For another run: {self._way_forward}",
        )
        return True

    def start(self, hardware: Hardware) -> Trainer:
        """After `has_work`. Without a checkpoint, an earlier process's run goes on from its best weights."""
        plan, own = self._plan, str(self.folder.resolve())
        check_writable(self.folder)
        from_own = self._progress.source == own if self._progress else self.has_model
        source = own if from_own and self.has_model else plan.source
        torch.manual_seed(plan.training.seed)
        learner = plan.learner_class(source, plan.settings, hardware, training=True)
        self._exchanges = joined({*plan.exchanges, *read_fingerprints(Path(plan.source))})
        if ranks.rank() == 0:
            for path in (self.folder, self.checkpoint):
                remove_scratch(path)
        prepare(learner, plan.examples, self.folder, plan.training.seed)
        trainer = Trainer(learner, plan.training, plan.budget)
        if self._progress:
            restore_checkpoint(self.checkpoint, trainer)
        elif self.position:
            trainer.steps, trainer.seconds = self.position.steps, self.position.seconds
        if self.position:
            logger.warning("Resuming at step %d%s.", trainer.steps, "" if self._progress else ", from the best weights")
        self.trainer = trainer
        return trainer

    def step(self, examples: Sequence[Any]) -> tuple[float, int]:
        """A question with no answer teaches nothing. If a batch has only those, another example stands in."""
        if self.trainer is None:
            raise ValueError("The run has not started.")
        usable = [example for example in examples if isinstance(example, str) or example.span]
        return self.trainer.step(usable or [self._plan.examples[self.trainer.steps % len(self._plan.examples)]])

    def _now(self, trainer: Trainer, *, finished: bool = False) -> Record:
        seconds = trainer.seconds if math.isfinite(trainer.budget.seconds) else 0.0
        epochs = trainer.steps / self._plan.epoch_steps
        return replace(self._record, steps=trainer.steps, seconds=seconds, epochs=epochs, finished=finished)

    def save_checkpoint(self, *, finished: bool = False) -> None:
        if (trainer := self.trainer) and ranks.rank() == 0:
            replaces_source = trainer.learner.source == str(self.folder.resolve())
            save_checkpoint(
                self.checkpoint, trainer, self._now(trainer, finished=finished), with_frozen=replaces_source
            )

    def _store(self, trainer: Trainer, validation: dict[str, float]) -> None:
        self.save_checkpoint()
        if ranks.rank() == 0:
            with writing_model(self.folder, self._now(trainer)) as draft:
                trainer.learner.save(draft, validation)
                write_fingerprints(draft, self._exchanges)
        self.has_model = True

    def validated(self, score: float) -> bool:
        """Keep the current weights if they are the best so far, and say whether they were."""
        if self.trainer:
            self._validated_at = self.trainer.steps
            if self.best is None or self._sign * score > self._sign * self.best:
                self._store(self.trainer, {self.metric: score})
                self.best = score
                return True
        return False

    @property
    def needs_validation(self) -> bool:
        """Whether the current weights have a rival, and no score yet."""
        return bool(self.trainer and self.best is not None and self._validated_at != self.trainer.steps)

    def finish(self) -> None:
        """With no validation at all, the last weights are the result."""
        if trainer := self.trainer:
            if self.best is None:
                self._store(trainer, {})
            self.save_checkpoint(finished=True)
            if ranks.rank() == 0:
                self._now(trainer, finished=True).write(self.folder)
            self.trainer = None
            ranks.gather(None)
