"""`-m dialdoc/assistant`: chooses the span, then writes the reply. Training it only stores its parts together."""

from functools import cached_property
from pathlib import Path
from typing import Any

from parlai.core.message import Message
from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser

from dialdoc_agents.agents.base import DialdocAgent
from dialdoc_agents.agents.messages import ExampleMessage
from dialdoc_agents.agents.responder import reply_fields
from dialdoc_agents.chat.assistant import Assistant, save_assistant
from dialdoc_agents.chat.conversation import Answer, Conversation
from dialdoc_agents.common.errors import DialdocError, require
from dialdoc_agents.data.dialogue import Example
from dialdoc_agents.documents.document import Document
from dialdoc_agents.documents.reading import read_documents
from dialdoc_agents.models.manifest import Manifest
from dialdoc_agents.review.approvals import read_approvals
from dialdoc_agents.zoo.catalogue import locate


class AssistantAgent(DialdocAgent):
    kind = "assistant"

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        super().add_cmdline_args(parser, partial_opt)
        group = parser.add_argument_group("Assistant")
        group.add_argument("--extractor", help="a trained extractor or ensemble, or an assistant whose own to use")
        group.add_argument("--responder", help="a trained responder, or an assistant whose own to use")
        group.add_argument("--document", help="for a chat: the file or folder to talk about")
        parser.set_defaults(max_train_steps=1)
        return parser

    def set_up(self) -> None:
        stored = self.folder is not None and Manifest.exists(self.folder)
        names = [self.opt.get(part) or (self.folder if stored else None) for part in ("extractor", "responder")]
        require(all(names), "An assistant needs --extractor and --responder, or the --model-file of a stored one.")
        self._extractor, self._responder = (locate(str(name)) for name in names)
        self._stored = stored
        self._conversation: Conversation | None = None
        if self.opt.get("document"):
            self.talk_about(read_documents(Path(self.opt["document"])))
        elif self.opt.get("interactive_mode"):
            require(self.opt.get("task") != "interactive", "Say what to talk about: --document PATH, or -t doc2dial.")

    def talk_about(self, documents: list[Document]) -> None:
        self._conversation = self.assistant.conversation(*documents)

    def reset(self) -> None:
        super().reset()
        if self.original is self and self._conversation:
            self._conversation.reset()

    def act(self) -> Message:
        if self.original is not self or self._conversation is None or isinstance(self.observation, ExampleMessage):
            return super().act()
        try:
            answer = self._conversation.ask(self.observation.get("text", ""))
        except DialdocError as error:
            answer = Answer(str(error))
        if self.observation.get("episode_done"):
            self._conversation.reset()
        return Message(answer.as_json(), id=self.id, text=str(answer), episode_done=False)

    @cached_property
    def assistant(self) -> Assistant:
        return Assistant(self._extractor, self._responder, self.hardware)

    def learn(self, examples: list[Example]) -> None:
        require(
            not self._stored,
            f"{self.folder} already holds an assistant. To fine-tune one, train an extractor or a responder with it "
            "as --init-model, and a new --model-file.",
        )
        approvals = read_approvals([Path(name) for name in self.opt.get("dialogues") or ()])
        save_assistant(self.model_folder, self._extractor, self._responder, approvals.answers)
        self.save_options(extractor=None, responder=None)

    def answer(self, examples: list[Example]) -> list[dict[str, Any]]:
        return [reply_fields(reply) for reply in self.assistant.reply([example.query for example in examples])]
