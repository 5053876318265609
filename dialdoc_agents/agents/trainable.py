"""Drives a `Run` from ParlAI's training loop."""

import math
import os
import random
import signal
import sys
import threading
import traceback
from abc import abstractmethod
from logging import LogRecord
from pathlib import Path
from typing import Any, ClassVar

from parlai.core.exceptions import StopTrainException
from parlai.core.metrics import (
    AverageMetric,
    GlobalAverageMetric,
    Metric,
    aggregate_named_reports,
    aggregate_unnamed_reports,
)
from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser
from parlai.scripts.train_model import load_eval_worlds
from parlai.utils import logging

from dialdoc_agents.agents.base import DialdocAgent
from dialdoc_agents.agents.options import add_settings, initial_model, is_training_run
from dialdoc_agents.agents.statistics import align_statistics
from dialdoc_agents.common.errors import DialdocError, require
from dialdoc_agents.common.options import updated
from dialdoc_agents.data.fingerprints import digest_of_examples
from dialdoc_agents.models.learner import Learner
from dialdoc_agents.models.manifest import Manifest, first_trainable
from dialdoc_agents.training import ranks
from dialdoc_agents.training.record import as_options
from dialdoc_agents.training.run import Plan, Run, starting_point
from dialdoc_agents.training.trainer import Budget
from dialdoc_agents.zoo.catalogue import locate

_LIMITS = ("max_train_steps", "num_epochs", "max_train_time")
_SCHEDULE = (*_LIMITS, "validation_patience", *(f"validation_every_n_{unit}" for unit in ("steps", "epochs", "secs")))
_CHOICES = ("model", "datatype", "multitask_weights", "validation_metric", "validation_max_exs")


def _is_not_about_initial_options(record: LogRecord) -> bool:
    """ParlAI would advise copying --init-model's options, even `-m dialdoc/assistant`. Its manifest is read instead."""
    return not str(record.msg).startswith("your model is being loaded with opts")


class TrainableAgent(DialdocAgent):
    """Training starts when its first batch arrives. Until then the agent answers with the stored model, which is what
    makes ParlAI's final report right after a resumed run.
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
                given_init_model=partial_opt.get("init_model"),
                num_epochs=-1 if limited else 2,
                validation_every_n_epochs=0.5,
                validation_patience=3,
                save_every_n_secs=300,
                log_every_n_steps=20,
                **cls.loop_defaults,
            )
        return parser

    def set_up(self) -> None:
        self.run: Run | None = None
        self._plan: Plan | None = None
        self._stored: Learner | None = None
        self._pending: list[list[Any]] = []
        self._loss: AverageMetric | None = None
        self._terminated = False
        if is_training_run(self.opt):
            metric = self.opt["validation_metric"]
            lower = metric in ("ppl", "loss") or self.opt.get("validation_metric_mode") == "min"
            use_checkpoint = self.opt["load_from_checkpoint"]
            self.run = Run(self.model_folder, metric, lower_is_better=lower, use_checkpoint=use_checkpoint)
            align_statistics(self.opt, self.run)
            # ParlAI draws from this to choose among tasks, and most teachers to choose an episode.
            random.seed(f"{self.opt.get('seed') or 0} {ranks.rank()} {self.run.position and self.run.position.steps}")

    def _initial(self) -> Path | None:
        name = initial_model(self.opt)
        return first_trainable(locate(name), self.kind) if name else None

    @property
    def learner(self) -> Any:
        if self.run and self.run.trainer:
            return self.run.trainer.learner
        if self._stored is None:
            folder = self.folder if self.folder and Manifest.exists(self.folder) else self._initial()
            if folder is None:
                raise DialdocError(f"There is no trained model at {self.model_folder}. Check --model-file.")
            source, settings = starting_point(folder, self.defaults, self.opt)
            self._stored = self.learner_class(settings)(source, settings, self.hardware)
        return self._stored

    def _make_plan(self) -> Plan:
        source, settings = starting_point(self._initial(), self.defaults, self.opt)
        training = updated(self.learner_class(settings).recipe, self.opt)
        steps, epochs, seconds = (self.opt[name] if self.opt[name] > 0 else math.inf for name in _LIMITS)
        require(min(steps, epochs, seconds) < math.inf, "Give --num-epochs, --max-train-steps or --max-train-time.")
        data, validation = self.read_split("train"), self.read_split("valid")
        require(data.examples or data.augmentations, f"-t {self.opt['task']} has nothing to train on.")
        step_size = self.opt["batchsize"] * self.opt["update_freq"] * ranks.size()
        epoch_steps = data.size / step_size
        made_from = as_options({name: self.opt[name] for name in _CHOICES}) | {
            "training data": [digest_of_examples(data.examples), data.augmentations],
            "validation data": digest_of_examples(validation.examples),
            "--batchsize, over all ranks and updates,": step_size,
        }
        return Plan(
            learner_class=self.learner_class(settings),
            source=source,
            settings=settings,
            training=training,
            examples=data.examples,
            exchanges=data.exchanges,
            made_from=made_from,
            schedule=as_options({name: self.opt[name] for name in _SCHEDULE}),
            budget=Budget(min(steps, math.ceil(min(epochs * epoch_steps, 1e15))), seconds),
            epoch_steps=epoch_steps,
        )

    def _start(self, run: Run) -> None:
        if self.opt.get("multiprocessing"):
            ranks.exit_when_a_peer_fails()
        self._plan = self._make_plan()
        if not run.has_work(self._plan):
            logging.warning(f"This run has already finished, so {run.folder} is only scored.")
            return
        if run.has_model and run.best is None and run.metric in (report := self._validate()):
            run.best = report[run.metric].value()
        self._stored = None
        run.start(self.hardware)
        if threading.current_thread() is threading.main_thread():
            self._previous_handler = signal.signal(signal.SIGTERM, lambda *_: setattr(self, "_terminated", True))

    def learn(self, examples: list[Any]) -> None:
        if self.run is None or (self._plan and not self.run.trainer):
            raise StopTrainException("the end of the run")  # not at the first batch: ParlAI's loop fails without one
        if self._plan is None:
            self._start(self.run)
        self._pending.append(examples)
        if self.run.trainer and len(self._pending) == self.opt["update_freq"]:
            if any(ranks.gather(self._terminated)):
                self._stop(self.run)
            self._loss += AverageMetric(*self.run.step([example for batch in self._pending for example in batch]))
            self._pending.clear()

    def batch_act(self, observations: list[Any]) -> list[Any]:
        validating = not any("labels" in message for message in observations)
        if self.original is self and self.run and self._terminated and validating and ranks.size() == 1:
            self._stop(self.run)
        return super().batch_act(observations)

    def _stop(self, run: Run) -> None:
        run.save_checkpoint()
        logging.info(f"Terminated. The same command resumes from {run.checkpoint}.")
        ranks.gather(None)
        raise SystemExit(128 + signal.SIGTERM)

    def report(self) -> dict[str, Metric]:
        if self.original is not self or not (self.run and self.run.trainer) or self._loss is None:
            return {}
        return {"loss": self._loss, "lr": GlobalAverageMetric(self.run.trainer.learning_rate)}

    def reset_metrics(self) -> None:
        self._loss = None

    def receive_metrics(self, report: dict[str, Metric]) -> None:
        metric = self.opt["validation_metric"]
        require(metric in report, f"Validation gave no '{metric}', only {sorted(report)}. Check --validation-metric.")
        if self.run and self.run.validated(report[metric].value()):
            self.save_options()

    def save(self, path: str | None = None) -> None:
        """The run stores its best model itself: ParlAI also asks for that with weights that are worse."""
        if self.run and path != self.opt["model_file"]:
            self.run.save_checkpoint()

    def shutdown(self) -> None:
        """ParlAI ends a run without validating its last weights, which are usually the best. Give them their turn."""
        if self.original is self and self.run and self.run.trainer:
            if hasattr(self, "_previous_handler"):
                signal.signal(signal.SIGTERM, self._previous_handler)
            error = sys.exception()
            if isinstance(error, KeyboardInterrupt):
                self.run.save_checkpoint()
            if isinstance(error, Exception) and self.opt.get("multiprocessing"):
                traceback.print_exception(error)
                os._exit(1)  # an orderly exit would wait for peers that are waiting for this rank
            if error is None:
                if self.run.needs_validation:
                    self.receive_metrics(report := self._validate())
                    logging.info(f"The last weights score {report[self.run.metric].value():.4g}.")
                self.save_options()
                self.run.finish()
        super().shutdown()

    def _validate(self) -> dict[str, Metric]:
        worlds, most = load_eval_worlds(self.clone(), self.opt, "valid"), self.opt["validation_max_exs"]
        limit = most / (len(worlds) * ranks.size()) if most > 0 else math.inf
        for world in worlds:
            while not world.epoch_done() and float(world.report().get("exs", 0)) < limit:
                world.parley()
        reports = {world.getID(): world.report() for world in worlds}
        report = aggregate_named_reports(reports, micro_average=self.opt.get("aggregate_micro", False))
        return dict(aggregate_unnamed_reports(ranks.gather(report)))
