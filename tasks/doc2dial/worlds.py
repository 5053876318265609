"""`parlai interactive -t doc2dial`: a chat about one of the data set's documents."""

import random
from pathlib import Path
from typing import Any

from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser
from parlai.tasks.interactive.worlds import InteractiveWorld as ChatWorld

from dialdoc_agents.common.errors import require
from dialdoc_agents.data.doc2dial import SAMPLE, Doc2Dial

from .build import build


class InteractiveWorld(ChatWorld):
    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        parser.add_argument("--doc-id", help="part of the id of the document to talk about; by default, any one")
        return super().add_cmdline_args(parser, partial_opt)

    def __init__(self, opt: Opt, agents: list[Any], shared: dict[str, Any] | None = None) -> None:
        super().__init__(opt, agents, shared)
        assistant = self.get_model_agent()
        require(hasattr(assistant, "talk_about"), "A chat needs an assistant, such as -mf zoo:dialdoc/base/model.")
        if opt.get("document"):
            return
        wanted = (opt.get("doc_id") or "").lower()
        documents = Doc2Dial(self.folder()).documents
        documents = [document for document in documents if wanted in document.id.lower()]
        require(documents, f"No document's id contains {wanted!r}.")
        document = min(documents, key=lambda document: len(document.id)) if wanted else random.choice(documents)
        print(f"The document is [{document.domain}] {document.id}\n{document.text[:400].strip()} ...")
        assistant.talk_about([document])

    def folder(self) -> Path:
        return build(self.opt)


class InteractiveSampleWorld(InteractiveWorld):
    def folder(self) -> Path:
        return SAMPLE


class InteractiveResponseWorld(InteractiveWorld):
    pass
