"""The base of dialdoc's teachers: episode order, ranks, resuming, and which agent goes with a task."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from parlai.core.message import Message
from parlai.core.metrics import Metric, SumMetric, TeacherMetrics
from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser, get_model_name
from parlai.core.teachers import FixedDialogTeacher
from parlai.utils import logging
from parlai.utils.data import DatatypeHelper

from dialdoc_agents.agents.options import add_seed, agent_name, initial_model, is_scoring_run, is_training_run
from dialdoc_agents.agents.statistics import batches_taken
from dialdoc_agents.common.errors import require
from dialdoc_agents.common.storage import check_output
from dialdoc_agents.data.episodes import DialogueEpisodes, Episodes
from dialdoc_agents.data.fingerprints import read_fingerprints, without_seen
from dialdoc_agents.models.manifest import Manifest, model_files
from dialdoc_agents.training import ranks
from dialdoc_agents.zoo.catalogue import locate


class _OwnMetrics(TeacherMetrics):
    """ParlAI's F1, accuracy and BLEU are not the task's, so the teacher chooses what to add."""

    def evaluate_response(self, observation: Message, labels: list[str]) -> None:
        pass


@dataclass
class _Order:
    """This rank's episodes in the current pass. All copies of a teacher in a batch draw from one."""

    epoch: int = -1
    indices: np.ndarray = field(default_factory=lambda: np.empty(0))
    start: int = 0  # how many episodes an earlier, interrupted run had used
    served: int = 0  # messages


class EpisodeTeacher(FixedDialogTeacher, ABC):
    default_model: ClassVar[str]
    validation_metric: ClassVar[str]

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        super().add_cmdline_args(parser, partial_opt)
        add_seed(parser)
        parser.add_argument(
            "--score-seen",
            type="bool",
            nargs="?",
            const=True,
            default=False,
            help="also score the turns that the model was trained on",
        )
        if partial_opt and is_training_run(partial_opt):
            parser.set_defaults(validation_metric=cls.validation_metric)
        if partial_opt and "model" in partial_opt and get_model_name(partial_opt) is None:
            cls._choose_model(parser, partial_opt)
        return parser

    @classmethod
    def _choose_model(cls, parser: ParlaiParser, opt: Opt) -> None:
        """Makes -m optional: a model folder names its agent, and each task has one that it trains."""
        folder = locate(opt.get("model_file") or "")
        kind = Manifest.read(folder).kind if opt.get("model_file") and Manifest.exists(folder) else None
        if kind and not (kind == "extractor" and is_training_run(opt)):
            model = f"dialdoc/{kind}"
        elif is_training_run(opt) or opt.get("model_file"):
            model = cls.default_model
        else:
            return
        parser.set_defaults(model=model)
        parser.add_model_subargs(model, opt)

    def __init__(self, opt: Opt, shared: dict[str, Any] | None = None) -> None:
        self.metrics = _OwnMetrics(shared=shared["metrics"] if shared else None)
        super().__init__(opt, shared)
        self.id = opt["task"]
        self.split = {"valid": "validation"}.get(fold := DatatypeHelper.fold(opt["datatype"]), fold)
        self.original: Any = shared["original"] if shared else self
        self.model: str = self.original.model if shared else agent_name(opt)
        self.is_stock = not self.model.startswith("dialdoc/") and self.model != "local_human"
        self.counts: dict[str, int] = {}
        self.episodes: Episodes = self.original.episodes if shared else self._unseen(self.load())
        for name in () if shared else filter(None, map(opt.get, ("report_filename", "world_logs"))):
            check_output(Path(name), *self.inputs(), *(file for m in self.scored_models() for file in model_files(m)))
        self._shard = range(ranks.rank(), len(self.episodes), ranks.size())
        if self.cycle and not self._shard:  # more ranks than episodes: a rank must still take its steps
            self._shard = range(len(self.episodes))
        self._order: _Order = self.original._order if shared else _Order()
        self._episode: tuple[int, list[Any]] = (-1, [])
        if shared is None and self.cycle:
            self._order.start = self._episodes_used()
        self.reset()

    @abstractmethod
    def load(self) -> Episodes: ...

    @abstractmethod
    def fields(self, example: Any, previous: Any | None) -> dict[str, Any]:
        """The message for an example, which follows `previous` in its episode."""

    @abstractmethod
    def score(self, example: Any, label: str, response: Message) -> dict[str, Metric]: ...

    @abstractmethod
    def inputs(self) -> list[Path]:
        """The files that the data comes from."""

    def scored_models(self) -> list[Path]:
        """While a model is being trained, its validation split must stay the same, so only its sources count."""
        in_training = is_training_run(self.opt) and self.split != "test"
        names = [initial_model(self.opt), *(self.opt.get("members") or ())]
        if self.model == "dialdoc/assistant" and not is_training_run(self.opt):
            names += [self.opt.get("extractor"), self.opt.get("responder")]
        names += [] if in_training else [self.opt.get("model_file")]
        return [] if self.is_stock else [locate(name) for name in names if name]

    def _unseen(self, episodes: Episodes) -> Episodes:
        """Without the turns that the model was trained on. Whoever asks for the training split means to score them."""
        if self.training or not isinstance(episodes, DialogueEpisodes):
            return episodes
        rest = DialogueEpisodes(without_seen(episodes.dialogues, read_fingerprints(*self.scored_models())))
        if not (count := episodes.example_count - rest.example_count):
            return episodes
        fact = f"The model was trained on {count} of the {episodes.example_count} {self.split} turns"
        if self.split == "train" or self.opt.get("score_seen"):
            logging.warning(f"{fact}, and they are scored too.")
            self.counts["seen"] = count
            return episodes
        advice = f"{fact}, so they are left out. --score-seen true scores them."
        require(rest.example_count or (is_training_run(self.opt) and self.split == "test"), advice)
        logging.warning(advice)
        self.counts["left_out"] = count
        return rest

    def share(self) -> dict[str, Any]:
        return {**super().share(), "original": self.original}

    def plain_examples(self) -> list[Any]:
        """The whole split, without augmentation, whatever this rank's share is."""
        return self.episodes.plain_examples()

    def exchanges(self) -> list[Any]:
        """The examples that a model sees by training on this split."""
        return self.plain_examples()

    def plain_messages(self) -> Iterator[Message]:
        for examples in map(self.episodes.__getitem__, range(self.episodes.plain_count)):
            messages: Any = [self._message(examples, at) for at in range(len(examples))]
            for mutator in self.mutators:
                messages = mutator(messages)
            yield from messages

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
        if not is_training_run(self.opt) or not self._shard:
            return 0
        examples, position = batches_taken(self.opt) * self.opt["batchsize"], 0
        while examples > 0:
            examples -= self.episodes.size(self._shuffled(position))
            position += 1
        return position

    def next_episode_idx(self, num_eps: int | None = None, loop: bool | None = None) -> int:
        self.index.value += 1
        at = int(self.index.value % len(self._shard) if self.training and self._shard else self.index.value)
        if at < len(self._shard):
            index = self._shuffled(self._order.start + self.index.value) if self.cycle else self._shard[at]
            self._episode = at, self.episodes[index]
        return at

    def _message(self, examples: list[Any], at: int) -> Message:
        fields = self.fields(examples[at], examples[at - 1] if at else None)
        return Message(fields, episode_done=at == len(examples) - 1)

    def get(self, episode_idx: int, entry_idx: int = 0) -> Message:
        examples = self._episode[1] if self._episode[0] == episode_idx else self.episodes[self._shard[episode_idx]]
        return self._message(examples, entry_idx)

    def reset(self) -> None:
        super().reset()
        self._order.served = 0

    def next_example(self) -> tuple[Message, bool]:
        """eval_model would round --num-examples up to whole batches."""
        if is_scoring_run(self.opt) and 0 < self.opt["num_examples"] <= self._order.served:
            return Message.padding_example(), True
        message, epoch_done = super().next_example()
        self._order.served += not message.get("batch_padding")
        return message, epoch_done

    def custom_evaluation(self, teacher_action: Message, labels: list[str], model_response: Message) -> None:
        metrics = {"exs": SumMetric(1), **model_response.get("metrics", {})}
        if self.is_stock:
            usual = TeacherMetrics(self.opt.get("metrics", "default"))
            usual.evaluate_response(model_response, labels)
            metrics = usual.report()
        if model_response.get("text") is not None:
            name = teacher_action.get("example_id")
            example = next(example for example in self._episode[1] if getattr(example, "id", None) == name)
            metrics |= self.score(example, labels[0], model_response)
        for key, metric in metrics.items():
            self.metrics.add(key, metric)

    def report(self) -> dict[str, Metric]:
        counts = {name: SumMetric(count) for name, count in self.original.counts.items() if ranks.rank() == 0}
        return {**super().report(), **counts}
