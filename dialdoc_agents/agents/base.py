"""What all of dialdoc's ParlAI agents have in common."""

import os
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar

from parlai.core.agents import Agent
from parlai.core.message import Message
from parlai.core.metrics import Metric
from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser
from parlai.core.teachers import create_task_agent_from_taskname

from dialdoc_agents.agents.options import is_training_run
from dialdoc_agents.common.errors import require
from dialdoc_agents.common.storage import writing
from dialdoc_agents.data.dialogue import Example
from dialdoc_agents.models.candidates import Ranking
from dialdoc_agents.models.device import Hardware
from dialdoc_agents.models.manifest import Manifest


class NoDictionary:
    """Stops ParlAI from building a vocabulary: every model brings its own tokenizer."""

    def __init__(self, opt: Opt) -> None:
        pass

    def is_prebuilt(self) -> bool:
        return True


class DialdocAgent(Agent, ABC):
    """Messages carry their whole history, so the copies that ParlAI makes for a batch only pass them on."""

    kind: ClassVar[str]
    task: ClassVar[str] = "doc2dial"
    example_type: ClassVar[type] = Example

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        parser.add_argument_group("Device").add_argument("--no-cuda", type="bool", nargs="?", const=True, default=False)
        if partial_opt and (is_training_run(partial_opt) or "report_filename" in partial_opt):
            parser.set_defaults(batchsize=16)
        return parser

    @staticmethod
    def dictionary_class() -> type:
        return NoDictionary

    def __init__(self, opt: Opt, shared: dict[str, Any] | None = None) -> None:
        super().__init__(opt, shared)
        self.id = f"dialdoc/{self.kind}"
        self.original: DialdocAgent = shared["original"] if shared else self
        if shared is None:
            require(not opt.get("num_workers"), "dialdoc's agents don't support --num-workers.")
            self.hardware = Hardware.detect(cuda=not opt.get("no_cuda"))
            self.folder = Path(opt["model_file"]) if opt.get("model_file") else None
            if self.folder and self.folder.exists() and not (self.folder.is_dir() and not any(self.folder.iterdir())):
                Manifest.read(self.folder, self.kind)
            self.set_up()

    @abstractmethod
    def set_up(self) -> None:
        """Check the options. Models load on first use."""

    @abstractmethod
    def answer(self, examples: list[Any]) -> list[dict[str, Any]]:
        """The fields of a reply to each example."""

    @abstractmethod
    def learn(self, examples: list[Any]) -> None: ...

    def share(self) -> dict[str, Any]:
        return {**super().share(), "original": self.original}

    def act(self) -> Message:
        return self.original.batch_act([self.observation])[0]

    def batch_act(self, observations: list[Message]) -> list[Message]:
        if self.original is not self:
            return self.original.batch_act(observations)
        replies = [Message(id=self.id, episode_done=False) for _ in observations]
        asked = [index for index, message in enumerate(observations) if not message.get("batch_padding")]
        examples = [getattr(observations[index], "example", None) for index in asked]
        require(all(isinstance(e, self.example_type) for e in examples), f"{self.id} needs a task like -t {self.task}.")
        if is_training_run(self.opt) and any("labels" in message for message in observations):
            self.learn(examples)
        elif examples:
            for index, fields in zip(asked, self.answer(examples), strict=True):
                replies[index].update(fields)
        return replies

    def report(self) -> dict[str, Metric]:
        return {}

    @property
    def model_folder(self) -> Path:
        require(self.folder, f"{self.id} needs --model-file, the folder that holds the model.")
        return Path(str(self.folder))

    def teachers(self, split: str) -> list[Any]:
        tasks = (self.opt.get("evaltask") if split == "valid" else None) or self.opt["task"]
        return [create_task_agent_from_taskname(Opt(self.opt, task=t, datatype=split))[0] for t in tasks.split(",")]

    def save_options(self, **changes: Any) -> None:
        """Write the file from which ParlAI learns which agent a model file is for."""
        with writing(Path(f"{self.opt['model_file']}.opt")) as draft:
            Opt(self.opt, init_model=None, dict_file=os.devnull, **changes).save(str(draft))


def span_fields(ranking: Ranking) -> dict[str, Any]:
    best = ranking[0].span
    candidates = [candidate.span.text for candidate in ranking]
    return {"text": best.text, "span_start": best.start, "span_end": best.end, "text_candidates": candidates}
