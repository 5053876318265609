"""The base of dialdoc's teachers: episode order, ranks, resuming, and which agent goes with a task."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from parlai.core.message import Message
from parlai.core.metrics import Metric, SumMetric, TeacherMetrics
from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser, get_model_name
from parlai.core.teachers import FixedDialogTeacher
from parlai.utils.data import DatatypeHelper

from dialdoc_agents.agents.messages import ExampleMessage
from dialdoc_agents.agents.options import is_training_run
from dialdoc_agents.data.episodes import Episodes
from dialdoc_agents.models.manifest import Manifest
from dialdoc_agents.training import ranks
from dialdoc_agents.zoo.catalogue import locate


class _CountOnly(TeacherMetrics):
    """ParlAI's own F1, accuracy and BLEU are not the task's, so they are left out."""

    def evaluate_response(self, observation: Message, labels: list[str]) -> None:
        self.add("exs", SumMetric(1))
        for name, metric in observation.get("metrics", {}).items():
            self.add(name, metric)


@dataclass
class _Order:
    """This rank's episodes in the current pass. All copies of a teacher in a batch draw from one."""

    epoch: int = -1
    indices: np.ndarray = field(default_factory=lambda: np.empty(0))
    start: int = 0  # how many episodes an earlier, interrupted run had used


class EpisodeTeacher(FixedDialogTeacher, ABC):
    default_model: ClassVar[str]

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        super().add_cmdline_args(parser, partial_opt)
        if partial_opt and "model" in partial_opt and get_model_name(partial_opt) is None:
            cls._choose_model(parser, partial_opt)
        return parser

    @classmethod
    def _choose_model(cls, parser: ParlaiParser, opt: Opt) -> None:
        """Makes -m optional: a model folder names its agent, and each task has one that it trains."""
        folder = locate(opt.get("model_file") or "")
        if opt.get("model_file") and Manifest.exists(folder):
            model = f"dialdoc/{Manifest.read(folder).kind}"
        elif is_training_run(opt) or opt.get("model_file"):
            model = cls.default_model
        else:
            return
        parser.set_defaults(model=model)
        parser.add_model_subargs(model, opt)

    def __init__(self, opt: Opt, shared: dict[str, Any] | None = None) -> None:
        self.metrics = _CountOnly(shared=shared["metrics"] if shared else None)
        super().__init__(opt, shared)
        self.id = opt["task"]
        self.split = {"valid": "validation"}.get(fold := DatatypeHelper.fold(opt["datatype"]), fold)
        self.episodes: Episodes = shared["episodes"] if shared else self.load()
        self._shard = range(ranks.rank(), len(self.episodes), ranks.size())
        if self.cycle and not self._shard:  # more ranks than episodes: a rank must still take its steps
            self._shard = range(len(self.episodes))
        self._order: _Order = shared["order"] if shared else _Order()
        self._episode: tuple[int, list[Any]] = (-1, [])
        if shared is None and self.cycle:
            self._order.start = self._episodes_used()
        self.reset()

    @abstractmethod
    def load(self) -> Episodes: ...

    @abstractmethod
    def fields(self, example: Any, previous: Any | None) -> dict[str, Any]:
        """What a message shows: `text`, `labels`, and small identifiers."""

    def score(self, example: Any, response: Message) -> dict[str, Metric]:
        return {}

    def share(self) -> dict[str, Any]:
        return {**super().share(), "episodes": self.episodes, "order": self._order}

    def plain_examples(self) -> list[Any]:
        """The whole split, without augmentation, whatever this rank's share is."""
        return self.episodes.plain_examples()

    def num_episodes(self) -> int:
        return len(self._shard)

    def num_examples(self) -> int:
        return self.episodes.example_count

    def epoch_done(self) -> bool:
        return not self._shard or bool(super().epoch_done())

    def _shuffled(self, position: int) -> int:
        """The episode at a position of an endless series of passes. Every rank shuffles alike, then takes its share."""
        epoch, at = divmod(position, len(self._shard))
        if self._order.epoch != epoch:
            order = np.random.default_rng([self.opt.get("seed") or 0, epoch]).permutation(len(self.episodes))
            self._order.epoch, self._order.indices = epoch, order[self._shard.start :: self._shard.step]
        return int(self._order.indices[at])

    def _episodes_used(self) -> int:
        path = Path(f"{self.opt.get('init_model')}.trainstats")
        if self.opt.get("init_model") != f"{self.opt.get('model_file')}.checkpoint" or not path.exists():
            return 0
        examples, position = json.loads(path.read_bytes())["parleys"] * self.opt["batchsize"], 0
        while examples > 0:
            examples -= self.episodes.size(self._shuffled(position))
            position += 1
        return position

    def next_episode_idx(self, num_eps: int | None = None, loop: bool | None = None) -> int:
        self.index.value += 1
        at = int(self.index.value % len(self._shard) if self.training else self.index.value)
        if at < len(self._shard):
            index = self._shuffled(self._order.start + self.index.value) if self.cycle else self._shard[at]
            self._episode = at, self.episodes[index]
        return at

    def get(self, episode_idx: int, entry_idx: int = 0) -> Message:
        examples = self._episode[1] if self._episode[0] == episode_idx else self.episodes[self._shard[episode_idx]]
        fields = self.fields(examples[entry_idx], examples[entry_idx - 1] if entry_idx else None)
        return ExampleMessage.of(examples[entry_idx], **fields, episode_done=entry_idx == len(examples) - 1)

    def custom_evaluation(self, teacher_action: ExampleMessage, labels: list[str], model_response: Message) -> None:
        if model_response.get("text") is not None:
            for name, metric in self.score(teacher_action.example, model_response).items():
                self.metrics.add(name, metric)
