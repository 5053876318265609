"""`-m dialdoc/assistant`: chooses the span, then writes the reply. Training it only stores its parts together."""

from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

from parlai.core.message import Message
from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser
from parlai.utils import logging

from dialdoc_agents.agents.base import DialdocAgent, span_fields
from dialdoc_agents.agents.messages import ExampleMessage
from dialdoc_agents.agents.options import add_settings, is_training_run
from dialdoc_agents.agents.responder import reply_fields
from dialdoc_agents.chat.answer import Answer
from dialdoc_agents.chat.assistant import Assistant
from dialdoc_agents.chat.collection import Collection
from dialdoc_agents.chat.conversation import Conversation
from dialdoc_agents.chat.library import Library
from dialdoc_agents.chat.llm import KEY_VARIABLE, LanguageModel
from dialdoc_agents.chat.settings import ChatSettings
from dialdoc_agents.common.errors import DialdocError, require
from dialdoc_agents.common.options import updated
from dialdoc_agents.data.dialogue import Example
from dialdoc_agents.data.messages import OpenQuestion
from dialdoc_agents.documents.document import Document
from dialdoc_agents.models.manifest import Manifest
from dialdoc_agents.review.build import build_assistant, chat_source
from dialdoc_agents.zoo.catalogue import locate

_LLM_OPTIONS = ("llm", "llm_model", "llm_timeout")


class AssistantAgent(DialdocAgent):
    kind = "assistant"

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        super().add_cmdline_args(parser, partial_opt)
        group = parser.add_argument_group("Assistant")
        group.add_argument("--extractor", help="a trained extractor or ensemble, or an assistant whose own to use")
        group.add_argument("--responder", help="a trained responder, or an assistant whose own to use")
        group.add_argument("--document", help="for a chat: the file or folder to talk about")
        group.add_argument("--exclude", nargs="+", metavar="GLOB", help="leave out these files of that folder")
        add_settings(parser, "Chat", ChatSettings())
        group = parser.add_argument_group("Language model")
        group.add_argument(
            "--llm",
            metavar="URL",
            help="word replies with this OpenAI-compatible server, which is sent the dialogue and the chosen "
            f"passages; its key is read from {KEY_VARIABLE}",
        )
        group.add_argument("--llm-model", help="that server's name for its model")
        group.add_argument("--llm-timeout", type=float, help="after this many seconds, reply with the quote")
        parser.set_defaults(max_train_steps=1)
        return parser

    def set_up(self) -> None:
        stored = self.folder is not None and Manifest.exists(self.folder)
        names = [self.opt.get(part) or (self.folder if stored else None) for part in ("extractor", "responder")]
        require(all(names), "An assistant needs --extractor and --responder, or the --model-file of a stored one.")
        self._extractor, self._responder = (locate(str(name)) for name in names)
        self._settings = updated(ChatSettings.of(chat_source(self.folder, self._extractor)), self.opt)
        self._llm = LanguageModel.from_options(*map(self.opt.get, _LLM_OPTIONS))
        require(
            not (self._llm and is_training_run(self.opt)),
            "--llm is never stored with an assistant. Leave it out here, and give it when you chat.",
        )
        self._built = False
        self._collections: dict[Path, Collection] = {}
        self._conversation: Conversation | None = None
        if self.opt.get("document"):
            library = Library.open(Path(self.opt["document"]), self.opt.get("exclude") or ())
            for message in library.skipped:
                logging.warning(message)
            self._conversation = self.assistant.conversation(library)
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
        return Assistant(self._extractor, self._responder, self.hardware, settings=self._settings, llm=self._llm)

    def learn(self, examples: list[Example]) -> None:
        self.save()

    def save(self, path: str | None = None) -> None:
        """ParlAI calls this even if there was no example to learn from, as when every correction is a refusal."""
        if is_training_run(self.opt) and not self._built:
            dialogues = [Path(name) for name in self.opt.get("dialogues") or ()]
            print(build_assistant(self.model_folder, self._extractor, self._responder, dialogues, self._settings))
            self.save_options(extractor=None, responder=None)
            self._built = True

    def answer(self, examples: list[Example]) -> list[dict[str, Any]]:
        return [reply_fields(reply) for reply in self.assistant.reply([example.query for example in examples])]

    def answer_spans(self, examples: list[Example]) -> list[dict[str, Any]]:
        return [span_fields(ranking) for ranking in self.assistant.extractor.rank([each.query for each in examples])]

    def search(self, questions: list[OpenQuestion]) -> list[dict[str, Any]]:
        rankings = []
        for folder, group in groupby(questions, key=lambda question: question.collection):
            if folder not in self._collections:
                self._collections[folder] = Collection(self.assistant, folder)
            rankings += self._collections[folder].rank([question.history for question in group])
        return [span_fields(ranking) | {"document": ranking[0].span.document.id} for ranking in rankings]
