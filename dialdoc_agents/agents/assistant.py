"""`-m dialdoc/assistant`: chooses the span, then writes the reply. Training it only stores its two parts together."""

from functools import cached_property
from typing import Any

from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser

from dialdoc_agents.agents.base import DialdocAgent
from dialdoc_agents.agents.responder import reply_fields
from dialdoc_agents.assistant import Assistant, load_responder, save_assistant
from dialdoc_agents.corpus.dialogue import Example
from dialdoc_agents.errors import require
from dialdoc_agents.grounding.folders import load_extractor
from dialdoc_agents.manifest import Manifest
from dialdoc_agents.zoo.catalogue import locate


class AssistantAgent(DialdocAgent):
    kind = "assistant"

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        super().add_cmdline_args(parser, partial_opt)
        group = parser.add_argument_group("Assistant")
        group.add_argument("--extractor", help="a trained extractor or ensemble, or an assistant whose own to use")
        group.add_argument("--responder", help="a trained responder, or an assistant whose own to use")
        parser.set_defaults(max_train_steps=1)
        return parser

    def set_up(self) -> None:
        stored = self.folder is not None and Manifest.exists(self.folder)
        names = [self.opt.get(part) or (self.folder if stored else None) for part in ("extractor", "responder")]
        require(all(names), "An assistant needs --extractor and --responder, or the --model-file of a stored one.")
        self._extractor, self._responder = (locate(str(name)) for name in names)
        self._stored = stored

    @cached_property
    def assistant(self) -> Assistant:
        return Assistant(load_extractor(self._extractor, self.hardware), load_responder(self._responder, self.hardware))

    def learn(self, examples: list[Example]) -> None:
        require(
            not self._stored,
            f"{self.folder} already holds an assistant. To fine-tune one, train an extractor or a responder with it "
            "as --init-model, and a new --model-file.",
        )
        save_assistant(self.model_folder, self._extractor, self._responder)
        self.save_options(extractor=None, responder=None)

    def answer(self, examples: list[Example]) -> list[dict[str, Any]]:
        return [reply_fields(reply) for reply in self.assistant.reply([example.query for example in examples])]
