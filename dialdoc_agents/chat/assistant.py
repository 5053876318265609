"""An extractor and a responder together: from a query to a reply and the span behind it."""

import shutil
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Self

from dialdoc_agents.chat.approved import read_approved, write_approved
from dialdoc_agents.chat.conversation import Conversation
from dialdoc_agents.chat.finder import Finder
from dialdoc_agents.chat.judgement import Judgement
from dialdoc_agents.chat.library import Library
from dialdoc_agents.chat.relevance import Relevance
from dialdoc_agents.chat.settings import ChatSettings
from dialdoc_agents.common.options import updated
from dialdoc_agents.common.storage import expecting, writing_folder
from dialdoc_agents.data.dialogue import Example, Query, Role, Utterance
from dialdoc_agents.documents.document import Document, Span
from dialdoc_agents.documents.reading import read_documents
from dialdoc_agents.models.candidates import Extractor
from dialdoc_agents.models.device import Hardware
from dialdoc_agents.models.folders import load_extractor
from dialdoc_agents.models.manifest import MANIFEST_FILE, Manifest, part_of
from dialdoc_agents.models.response.responder import Reply, Responder, ResponderSettings
from dialdoc_agents.models.response.wording import polish
from dialdoc_agents.zoo.catalogue import DEFAULT_MODEL, locate


def save_assistant(
    folder: Path,
    extractor: Path,
    responder: Path,
    approved: Sequence[Example] = (),
    settings: ChatSettings | None = None,
) -> None:
    with writing_folder(folder) as draft:
        for name, source in (("extractor", extractor), ("responder", responder)):
            shutil.copytree(part_of(source, name), draft / name)
        write_approved(draft, approved)
        Manifest("assistant", asdict(settings or ChatSettings())).write(draft)


class Assistant:
    """It takes only queries, so no gold span can reach it."""

    def __init__(self, extractor: Path, responder: Path, hardware: Hardware | None = None) -> None:
        """Each model is read from its folder when it is first needed."""
        self._approved = read_approved(extractor)
        self._extractor, self._responder = part_of(extractor, "extractor"), part_of(responder, "responder")
        with expecting(self._responder / MANIFEST_FILE, "a model manifest"):
            self._wording: ResponderSettings = updated(ResponderSettings(), Manifest.read(self._responder).settings)
        self._hardware = hardware or Hardware.detect()

    @classmethod
    def load(
        cls,
        model: str | Path = DEFAULT_MODEL,
        *,
        hardware: Hardware | None = None,
        lazy: bool = False,
        llm: object = None,
    ) -> Self:
        """`model` is an assistant's folder, or a `zoo:` name. `lazy` suits one question, which may not need all."""
        Manifest.read(folder := locate(model), "assistant")
        assistant = cls(folder, folder, hardware)
        if not lazy:
            _ = assistant.extractor, assistant.responder
        return assistant

    @cached_property
    def extractor(self) -> Extractor:
        return load_extractor(self._extractor, self._hardware)

    @cached_property
    def responder(self) -> Responder:
        return Responder(str(self._responder), self._wording, self._hardware)

    @cached_property
    def finder(self) -> Finder:
        return Finder(self.extractor, Relevance(self._hardware), self._approved)

    @cached_property
    def _judgement(self) -> Judgement:
        return Judgement.load()

    def prepare(self, library: Library) -> None:
        self.finder.prepare(library)

    def conversation(
        self, *documents: Document | Library | str | Path, history: Sequence[tuple[Role, str]] = ()
    ) -> Conversation:
        """Start a conversation about documents, files or folders. A `Library` is indexed once, for many of them."""
        if len(documents) == 1 and isinstance(documents[0], Library):
            library = documents[0]
        else:
            library = Library([document for source in documents for document in _documents_in(source)])
            self.finder.prepare(library)
        return Conversation(
            library, self.finder, self._judgement, self._word, tuple(Utterance(*turn) for turn in history)
        )

    def _word(self, query: Query, span: Span) -> str:
        return self.responder.respond([query], [span])[0].text if self._wording.rewrites(span) else polish(span.text)

    def reply(self, queries: Sequence[Query]) -> list[Reply]:
        """As the benchmark wants it: the extractor's span as it is, and always an answer."""
        return self.responder.respond(queries, [ranking[0].span for ranking in self.extractor.rank(queries)])


def _documents_in(source: Document | Library | str | Path) -> list[Document]:
    if isinstance(source, str | Path):
        return read_documents(Path(source))
    return source.documents if isinstance(source, Library) else [source]
