"""An extractor and a responder together, and the conversations that they hold."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Self

from dialdoc_agents.chat.approved import APPROVED_FILE, Approved, read_approved, write_approved
from dialdoc_agents.chat.conversation import Chat, Conversation
from dialdoc_agents.chat.library import Library
from dialdoc_agents.chat.llm import LanguageModel
from dialdoc_agents.chat.memory import Memory
from dialdoc_agents.chat.pipeline import Models
from dialdoc_agents.chat.rank import PassageReader
from dialdoc_agents.chat.settings import ChatSettings
from dialdoc_agents.chat.weights import Weights
from dialdoc_agents.chat.word import Wording
from dialdoc_agents.common.storage import writing_folder
from dialdoc_agents.data.dialogue import Query
from dialdoc_agents.documents.document import Document
from dialdoc_agents.models.candidates import Extractor
from dialdoc_agents.models.device import Hardware
from dialdoc_agents.models.folders import load_extractor
from dialdoc_agents.models.manifest import Manifest, part_of
from dialdoc_agents.models.relevance import Embedder, Reranker
from dialdoc_agents.models.response.wording import Reply
from dialdoc_agents.zoo.catalogue import DEFAULT_MODEL, locate

Source = Document | Library | str | Path


def save_assistant(
    folder: Path,
    extractor: Path,
    responder: Path,
    approved: Sequence[Approved] = (),
    settings: ChatSettings | None = None,
    weights: Weights | None = None,
) -> None:
    """Weights that are not given are those of the assistant that `extractor` names, or else the packaged ones."""
    with writing_folder(folder) as draft:
        for name, source in (("extractor", extractor), ("responder", responder)):
            shutil.copytree(part_of(source, name), draft / name)
        write_approved(draft, approved)
        (weights or Weights.of(extractor)).write(draft)
        Manifest("assistant", asdict((settings or ChatSettings()).anchored())).write(draft)
        earlier = [folder / APPROVED_FILE, *(folder / "extractor").rglob("*"), *(folder / "responder").rglob("*")]
        replaced = [path for path in earlier if not (draft / path.relative_to(folder)).exists()]
    for path in sorted(replaced, reverse=True):
        path.rmdir() if path.is_dir() else path.unlink(missing_ok=True)


class Assistant:
    """It takes only queries, so no gold span can reach it."""

    def __init__(
        self,
        extractor: Path,
        responder: Path,
        hardware: Hardware | None = None,
        *,
        settings: ChatSettings | None = None,
        llm: LanguageModel | None = None,
    ) -> None:
        """Each model is read from its folder when it is first needed."""
        self.settings = settings or ChatSettings.of(extractor)
        self._approved, self._weights = read_approved(extractor), Weights.of(extractor)
        self._extractor, self._hardware = part_of(extractor, "extractor"), hardware or Hardware.detect()
        self._wording = Wording(responder, self._hardware, llm)

    @classmethod
    def load(
        cls,
        model: str | Path = DEFAULT_MODEL,
        *,
        hardware: Hardware | None = None,
        lazy: bool = False,
        llm: LanguageModel | None = None,
    ) -> Self:
        """`model` is an assistant's folder, or a `zoo:` name. `lazy` suits one question, which may not need all."""
        Manifest.read(folder := locate(model), "assistant")
        assistant = cls(folder, folder, hardware, llm=llm)
        if not lazy:
            assistant.chat.wording.prepare()
        return assistant

    @cached_property
    def extractor(self) -> Extractor:
        return load_extractor(self._extractor, self._hardware)

    @cached_property
    def models(self) -> Models:
        embedder, reranker = self.settings.embedder, self.settings.reranker
        reader = PassageReader(Reranker(reranker, self._hardware))
        return Models(Embedder(embedder, self._hardware), reader, reranker, self.extractor)

    @cached_property
    def chat(self) -> Chat:
        memory = Memory(self._approved, self.models.embedder.embed)
        return Chat(self.models, self._weights, self.settings, memory, self._wording)

    def prepare(self, library: Library) -> None:
        """Do now all the indexing that the first turn would otherwise wait for."""
        library.embed(self.models.embedder)

    def conversation(self, *documents: Source, history: Iterable[tuple[str, str]] = ()) -> Conversation:
        """Start a conversation about documents, files or folders. A `Library` is indexed once, for many of them.

        `history` has the turns to go on from, oldest first, each as `("user" or "agent", text)`.
        """
        library = Library.joining([Library.open(each) if isinstance(each, str | Path) else each for each in documents])
        self.prepare(library)
        return Conversation(library, self.chat, history)

    def reply(self, queries: Sequence[Query]) -> list[Reply]:
        """As the benchmark wants it: the extractor's span as it is, and always an answer."""
        return self._wording.respond(queries, [ranking[0].span for ranking in self.extractor.rank(queries)])
