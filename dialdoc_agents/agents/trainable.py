"""Drives a `Trainer` from ParlAI's training loop, and closes the gaps in that loop."""

import json
import math
import os
import signal
import sys
import threading
import traceback
from abc import abstractmethod
from contextlib import suppress
from logging import LogRecord
from pathlib import Path
from typing import Any, ClassVar

import torch
from parlai.core.metrics import AverageMetric, GlobalAverageMetric, Metric, aggregate_unnamed_reports
from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser
from parlai.scripts.train_model import load_eval_worlds
from parlai.utils import logging

from dialdoc_agents.agents.base import DialdocAgent
from dialdoc_agents.agents.options import add_settings, is_training_run
from dialdoc_agents.common.errors import require
from dialdoc_agents.common.options import updated
from dialdoc_agents.common.storage import check_writable, remove_scratch, write_json
from dialdoc_agents.models.learner import Learner
from dialdoc_agents.models.manifest import Manifest, first_trainable
from dialdoc_agents.models.training_settings import TrainingSettings
from dialdoc_agents.training import ranks
from dialdoc_agents.training.checkpoint import read_progress, restore_checkpoint, save_checkpoint
from dialdoc_agents.training.shortlist import prepare
from dialdoc_agents.training.trainer import Budget, Trainer
from dialdoc_agents.zoo.catalogue import locate


def _is_not_about_initial_options(record: LogRecord) -> bool:
    """ParlAI would advise copying --init-model's options, even `-m dialdoc/assistant`. Its manifest is read instead."""
    return not str(record.msg).startswith("your model is being loaded with opts")


class TrainableAgent(DialdocAgent):
    """The checkpoint is read only when a training batch arrives. Until then the agent answers with the best model,
    which is what makes ParlAI's final report right after a resumed run.
    """

    defaults: ClassVar[Any]  # the model's settings
    loop_defaults: ClassVar[dict[str, Any]] = {}

    @classmethod
    @abstractmethod
    def learner_class(cls, settings: Any) -> type[Learner]: ...

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        super().add_cmdline_args(parser, partial_opt)
        add_settings(parser, "Model", cls.defaults)
        if partial_opt and is_training_run(partial_opt):
            logging.logger.addFilter(_is_not_about_initial_options)
            add_settings(parser, "Optimiser", cls.learner_class(updated(cls.defaults, partial_opt)).recipe)
            parser.add_argument("--update-freq", type=int, default=1, help="batches to accumulate for each step")
            limited = partial_opt["max_train_steps"] > 0 or partial_opt["max_train_time"] > 0
            parser.set_defaults(
                num_epochs=-1 if limited else 2,
                validation_every_n_epochs=0.5,
                validation_patience=3,
                save_every_n_secs=300,
                log_every_n_steps=20,
                **cls.loop_defaults,
            )
        return parser

    def set_up(self) -> None:
        self.trainer: Trainer | None = None
        self._learner: Learner | None = None
        self._pending: list[list[Any]] = []
        self._loss: AverageMetric | None = None
        self._validated: tuple[int, float] | None = None  # at which step, and with what score
        self._terminated = False
        self._checkpoint = Path(f"{self.opt.get('model_file')}.checkpoint")
        self._resuming = Path(self.opt.get("init_model") or "") == self._checkpoint
        self._trained = self.folder is not None and Manifest.exists(self.folder)
        initial = None if self._resuming else self.opt.get("init_model")
        if self._resuming:
            progress = read_progress(self._checkpoint)
            self._source, stored = progress.source, progress.settings
        elif self._trained or initial:
            start = self.model_folder if self._trained else first_trainable(locate(str(initial)), self.kind)
            self._source, stored = str(start.resolve()), Manifest.read(start, self.kind).settings
        else:
            self._source, stored = "", {}
        self.settings = updated(self.defaults, stored, self.opt)
        require(
            stored.get("encoder", self.settings.encoder) == self.settings.encoder,
            f"This model is built on {stored.get('encoder')}, not {self.settings.encoder}. "
            "To train another encoder, use a new --model-file and no --init-model.",
        )
        encoder = Path(self.settings.encoder)
        self._source = self._source or (str(encoder.resolve()) if encoder.exists() else self.settings.encoder)
        self._training: TrainingSettings = updated(self.learner_class(self.settings).recipe, stored, self.opt)
        if self._resuming:
            self._repair_statistics()

    @property
    def learner(self) -> Any:
        if self._learner is None:
            initial = self.opt.get("init_model") and not self._resuming
            require(self._trained or initial, f"There is no trained model at {self.folder}. Check --model-file.")
            source = str(self.folder) if self._trained else self._source
            self._learner = self.learner_class(self.settings)(source, self.settings, self.hardware)
        return self._learner

    def _start_training(self) -> Trainer:
        if self.opt.get("multiprocessing"):
            ranks.exit_when_a_peer_fails()
        check_writable(self.model_folder)
        teachers = self.teachers("train")
        step_size = self.opt["batchsize"] * self.opt["update_freq"] * ranks.size()
        self._epoch_steps = sum(teacher.num_examples() for teacher in teachers) / step_size
        steps, epochs, seconds = (
            self.opt[name] if self.opt[name] > 0 else math.inf
            for name in ("max_train_steps", "num_epochs", "max_train_time")
        )
        require(min(steps, epochs, seconds) < math.inf, "Give --num-epochs, --max-train-steps or --max-train-time.")
        torch.manual_seed(self._training.seed)
        learner = self.learner_class(self.settings)(self._source, self.settings, self.hardware, training=True)
        if ranks.rank() == 0:
            for path in (self.model_folder, self._checkpoint):
                remove_scratch(path)
        prepare(learner, [example for teacher in teachers for example in teacher.plain_examples()], self.model_folder)
        trainer = Trainer(
            learner, self._training, Budget(min(steps, math.ceil(min(epochs * self._epoch_steps, 1e15))), seconds)
        )
        if self._resuming:
            restore_checkpoint(self._checkpoint, trainer)
            logging.info(f"Resuming at step {trainer.steps}.")
        if threading.current_thread() is threading.main_thread():
            self._previous_handler = signal.signal(signal.SIGTERM, lambda *_: setattr(self, "_terminated", True))
        self._learner = learner
        return trainer

    def learn(self, examples: list[Any]) -> None:
        self.trainer = self.trainer or self._start_training()
        self._pending.append(examples)
        if len(self._pending) < self.opt["update_freq"]:
            return
        if any(ranks.gather(self._terminated)):
            self._stop()
        self._loss += AverageMetric(*self.trainer.step([example for batch in self._pending for example in batch]))
        self._pending.clear()

    def batch_act(self, observations: list[Any]) -> list[Any]:
        validating = not any("labels" in message for message in observations)
        if self.original is self and self._terminated and validating and ranks.size() == 1:
            self._stop()
        return super().batch_act(observations)

    def _stop(self) -> None:
        if ranks.rank() == 0:
            self._save_checkpoint()
            logging.info(f"Terminated. The same command resumes from {self._checkpoint}.")
        ranks.gather(None)
        raise SystemExit(128 + signal.SIGTERM)

    def report(self) -> dict[str, Metric]:
        if self.trainer is None or self._loss is None:
            return {}
        return {"loss": self._loss, "lr": GlobalAverageMetric(self.trainer.learning_rate)}

    def reset_metrics(self) -> None:
        self._loss = None

    def receive_metrics(self, report: dict[str, Metric]) -> None:
        metric = self.opt["validation_metric"]
        require(metric in report, f"Validation gave no '{metric}', only {sorted(report)}. Check --validation-metric.")
        if self.trainer:
            self._validated = self.trainer.steps, report[metric].value()

    def _best_score(self) -> float | None:
        """The stored model's score, if this run stored it. One from another run may be on other data."""
        if not (self._checkpoint.exists() and Manifest.exists(self.model_folder)):
            return None
        return Manifest.read(self.model_folder).validation.get(self.opt["validation_metric"])

    def _current_score(self) -> float | None:
        return (
            self._validated[1]
            if self.trainer and self._validated and self._validated[0] == self.trainer.steps
            else None
        )

    def save(self, path: str | None = None) -> None:
        """ParlAI also calls this with the last weights at the end of a resumed run, so worse ones are turned away."""
        if self.trainer is None:
            return
        score, best = self._current_score(), self._best_score()
        self._save_checkpoint()
        if path and Path(path) == self._checkpoint:
            return
        lower = self.opt["validation_metric"] == "ppl" or self.opt.get("validation_metric_mode") == "min"
        if best is None or (score is not None and (score < best if lower else score > best)):
            validation = {} if score is None else {self.opt["validation_metric"]: score}
            self.trainer.learner.save(self.model_folder, validation)
            self.save_options()

    def _save_checkpoint(self) -> None:
        if self.trainer:
            overwrites_source = Path(self._source) == self.model_folder.resolve()
            epochs = self.trainer.steps / self._epoch_steps
            save_checkpoint(self._checkpoint, self.trainer, epochs, with_frozen=overwrites_source)

    def _repair_statistics(self) -> None:
        """ParlAI resumes from a file that it writes unsafely, and after the checkpoint. Make the two agree."""
        path, statistics = Path(f"{self._checkpoint}.trainstats"), {}
        if ranks.rank() == 0:
            with suppress(OSError, ValueError):
                statistics = json.loads(path.read_bytes())
            progress = read_progress(self._checkpoint)
            statistics |= {
                "parleys": progress.steps * self.opt["update_freq"],
                "train_steps": progress.steps,
                "train_time": progress.seconds,
                "total_epochs": progress.epochs,
                "best_valid": self._best_score(),
            }
            write_json(path, statistics)
        ranks.gather(None)

    def shutdown(self) -> None:
        """ParlAI ends a run without validating its last weights, which are usually the best. Give them their turn."""
        if self.original is not self or self.trainer is None:
            return
        if hasattr(self, "_previous_handler"):
            signal.signal(signal.SIGTERM, self._previous_handler)
        error = sys.exception()
        if isinstance(error, KeyboardInterrupt) and ranks.rank() == 0:
            self._save_checkpoint()
        if isinstance(error, Exception) and self.opt.get("multiprocessing"):
            traceback.print_exception(error)
            os._exit(1)  # an orderly exit would wait for peers that are waiting for this rank
        if error is None and self._current_score() is None and ranks.gather(self._best_score())[0] is not None:
            self.receive_metrics(self._validate())
            logging.info(f"The last weights score {self._current_score():.4g}.")
            if ranks.rank() == 0:
                self.save()

    def _validate(self) -> dict[str, Metric]:
        limit = self.opt["validation_max_exs"] / ranks.size() if self.opt["validation_max_exs"] > 0 else math.inf
        reports = []
        for world in load_eval_worlds(self, self.opt, "valid"):
            while not world.epoch_done() and float(world.report().get("exs", 0)) < limit:
                world.parley()
            reports += ranks.gather(world.report())
        return dict(aggregate_unnamed_reports(reports))
