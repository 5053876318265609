"""What all of dialdoc's ParlAI agents have in common."""

import os
import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from parlai.core.agents import Agent
from parlai.core.message import Message
from parlai.core.metrics import AverageMetric, Metric
from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser

from dialdoc_agents.agents.messages import ExampleMessage, messages_of, task_names, teacher_for
from dialdoc_agents.agents.options import agent_name, is_scoring_run, is_training_run, resumes, tidy_model_file
from dialdoc_agents.common.errors import DialdocError, require
from dialdoc_agents.common.storage import writing
from dialdoc_agents.data.dialogue import Example
from dialdoc_agents.data.fingerprints import fingerprint
from dialdoc_agents.data.messages import OpenQuestion, Transcript, labels_of, read_task
from dialdoc_agents.data.scores.squad import METRICS
from dialdoc_agents.models.candidates import Ranking
from dialdoc_agents.models.device import Hardware
from dialdoc_agents.models.manifest import Manifest
from dialdoc_agents.training import ranks
from dialdoc_agents.training.record import claim, release

_ENOUGH_TO_TELL = 100  # messages, to see whether a task's answers are in its passages


class NoDictionary:
    """Stops ParlAI from building a vocabulary: every model brings its own tokenizer."""

    def __init__(self, opt: Opt) -> None:
        pass

    def is_prebuilt(self) -> bool:
        return True


@dataclass
class Split:
    """One split of all the tasks, as the agent reads it."""

    examples: list[Any] = field(default_factory=list)  # without augmentation
    size: int = 0  # the messages in one pass, with it
    exchanges: set[str] = field(default_factory=set)
    augmentations: list[str] = field(default_factory=list)  # their checksums


class DialdocAgent(Agent, ABC):
    """Each copy that ParlAI makes for a batch follows its own episode. The original holds the model."""

    kind: ClassVar[str]
    task: ClassVar[str] = "doc2dial"
    # Of the messages that it can answer, and learn from. None is that of other tasks, such as SQuAD.
    label_types: ClassVar[tuple[str | None, ...]] = ("span", "reply")
    learns_from: ClassVar[tuple[str | None, ...]] = ("span", "reply")

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        parser.add_argument_group("Device").add_argument("--no-cuda", type="bool", nargs="?", const=True, default=False)
        tidy_model_file(parser)
        if partial_opt and (is_training_run(partial_opt) or is_scoring_run(partial_opt)):
            # eval_model counts --num-examples in whole batches.
            parser.set_defaults(batchsize=1 if partial_opt.get("num_examples", -1) > 0 else 16)
        return parser

    @classmethod
    def upgrade_opt(cls, opt_from_disk: Opt) -> Opt:
        """ParlAI would fill in an earlier command's options. A model's own are in its manifest."""
        return Opt(dict_file=os.devnull)

    @staticmethod
    def dictionary_class() -> type:
        return NoDictionary

    def __init__(self, opt: Opt, shared: dict[str, Any] | None = None) -> None:
        super().__init__(opt, shared)
        self.id = f"dialdoc/{self.kind}"
        self.original: DialdocAgent = shared["original"] if shared else self
        # With one example a batch, ParlAI validates with this same agent, in the middle of a training episode.
        self._training, self._scoring = Transcript(), Transcript()
        self._has_learned = False
        if shared is None:
            kept = ("model_file", *["init_model"] * resumes(opt))
            self.opt.update({key: value for key, value in opt.get("override", {}).items() if key not in kept})
            self.opt["model"] = agent_name(self.opt)
            require(not self.opt.get("num_workers"), "dialdoc's agents don't support --num-workers.")
            self.hardware = Hardware.detect(cuda=not self.opt.get("no_cuda"))
            self.folder = Path(opt["model_file"]) if opt.get("model_file") else None
            if self.folder and self.folder.exists() and not (self.folder.is_dir() and not any(self.folder.iterdir())):
                Manifest.read(self.folder, self.kind)
            if is_scoring_run(self.opt):
                self._check_other_tasks()
            if is_training_run(self.opt):
                claim(self.model_folder)
            try:
                self.set_up()
            except BaseException:
                self._release()
                raise

    @abstractmethod
    def set_up(self) -> None:
        """Check the options. Models load on first use."""

    @abstractmethod
    def answer(self, examples: list[Any]) -> list[dict[str, Any]]:
        """The fields of a reply to each example."""

    def answer_spans(self, examples: list[Example]) -> list[dict[str, Any]]:
        """The same, for a task that scores only spans."""
        return self.answer(examples)

    def search(self, questions: list[OpenQuestion]) -> list[dict[str, Any]]:
        """The same, with the id of the `document` that was found."""
        raise DialdocError(
            f"{self.id} reads a given document, but -t doc2dial:open leaves it to be found. "
            "Score an assistant on it, such as -mf zoo:dialdoc/base/model."
        )

    @abstractmethod
    def learn(self, examples: list[Any]) -> None: ...

    def share(self) -> dict[str, Any]:
        return {**super().share(), "original": self.original}

    def reset(self) -> None:
        super().reset()
        self._scoring.reset()
        if not is_training_run(self.opt):
            self._training.reset()

    def observe(self, observation: Message) -> Message:
        if not observation.get("batch_padding") and observation.get("label_type") in self.label_types:
            example = (self._training if "labels" in observation else self._scoring).read(observation)
            observation = observation if example is None else ExampleMessage.of(example, observation)
        self.observation = observation
        return observation

    def act(self) -> Message:
        return self.original.batch_act([self.observation])[0]

    def _needs(self, label_types: tuple[str | None, ...]) -> str:
        others = ", or one whose messages have a passage and its answers, like -t squad" * (None in label_types)
        return f"{self.id} needs a task like -t {self.task}{others}."

    def batch_act(self, observations: list[Message]) -> list[Message]:
        if self.original is not self:
            return self.original.batch_act(observations)
        replies = [Message(id=self.id, episode_done=False) for _ in observations]
        asked = {index: message for index, message in enumerate(observations) if not message.get("batch_padding")}
        require(all(isinstance(message, ExampleMessage) for message in asked.values()), self._needs(self.label_types))
        examples = [message.example for message in asked.values()]
        if is_training_run(self.opt) and any("labels" in message for message in observations):
            self._has_learned = True
            self.learn(examples)
        elif examples:
            if all(isinstance(example, OpenQuestion) for example in examples):
                answers = self.search(examples)
            elif all(message.get("label_type") in ("span", None) for message in asked.values()):
                answers = self.answer_spans(examples)
            else:
                answers = self.answer(examples)
            for (index, message), fields in zip(asked.items(), answers, strict=True):
                replies[index].update(fields)
                if "label_type" not in message and labels_of(message):  # other teachers know `f1`, but not `em`
                    em = max(METRICS["em"](fields["text"], label) for label in labels_of(message))
                    replies[index].update(metrics={"em": AverageMetric(em)})
        return replies

    def report(self) -> dict[str, Metric]:
        return {}

    def shutdown(self) -> None:
        """After training, ParlAI makes a new agent for its final report. The folder stays claimed through that."""
        if self.original is self and (sys.exception() or not self._has_learned):
            self._release()

    def _release(self) -> None:
        if is_training_run(self.opt):
            release(self.model_folder)

    @property
    def model_folder(self) -> Path:
        require(self.folder, f"{self.id} needs --model-file, the folder that holds the model.")
        return Path(str(self.folder))

    def teachers(self, split: str) -> list[Any]:
        return [teacher_for(self.opt, task, split) for task in task_names(self.opt, split)]

    def _read(self, teacher: Any, label_types: tuple[str | None, ...], limit: int | None = None) -> list[Any]:
        messages, refusal = list(messages_of(teacher, limit)), self._needs(label_types)
        require(all(message.get("label_type") in label_types for message in messages), refusal)
        return read_task(messages, f"-t {teacher.opt['task']}", refusal)

    def _check_other_tasks(self) -> None:
        for task in task_names(self.opt, "valid"):
            if task.partition(":")[0] != "doc2dial":
                teacher = teacher_for(Opt(self.opt, mutators=None, hide_labels=False), task, self.opt["datatype"])
                self._read(teacher, self.label_types, _ENOUGH_TO_TELL)

    def read_split(self, split: str) -> Split:
        """Refuses a task that this agent can't learn from."""
        found = Split()
        for teacher in self.teachers(split):
            examples = self._read(teacher, self.learns_from)
            found.examples += examples
            found.size += teacher.num_examples()
            own = hasattr(teacher, "exchanges")
            found.exchanges.update(map(fingerprint, teacher.exchanges() if own else examples))
            found.augmentations += teacher.augmentations() if own else []
        return found

    def save_options(self, **changes: Any) -> None:
        """Write the file from which ParlAI learns which agent a model file is for."""
        if ranks.rank() == 0:
            with writing(Path(f"{self.opt['model_file']}.opt")) as draft:
                Opt(self.opt, init_model=None, dict_file=os.devnull, **changes).save(str(draft))


def span_fields(ranking: Ranking) -> dict[str, Any]:
    best = ranking[0].span
    candidates = [candidate.span.text for candidate in ranking]
    return {"text": best.text, "span_start": best.start, "span_end": best.end, "text_candidates": candidates}
