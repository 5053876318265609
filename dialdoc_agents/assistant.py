"""An extractor and a responder together: from a query to a reply and the span behind it."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dialdoc_agents.corpus.dialogue import Query
from dialdoc_agents.grounding.candidates import Extractor
from dialdoc_agents.grounding.folders import load_extractor
from dialdoc_agents.manifest import Manifest, part_of
from dialdoc_agents.response.responder import Reply, Responder, ResponderSettings
from dialdoc_agents.settings import updated
from dialdoc_agents.storage import writing_folder
from dialdoc_agents.training.device import Hardware
from dialdoc_agents.zoo.catalogue import DEFAULT_MODEL, locate


def load_responder(folder: Path, hardware: Hardware, overrides: Mapping[str, Any] | None = None) -> Responder:
    folder = part_of(folder, "responder")
    return Responder(
        str(folder), updated(ResponderSettings(), Manifest.read(folder).settings, overrides or {}), hardware
    )


def save_assistant(folder: Path, extractor: Path, responder: Path) -> None:
    with writing_folder(folder) as draft:
        for name, source in (("extractor", extractor), ("responder", responder)):
            shutil.copytree(part_of(source, name), draft / name)
        Manifest("assistant").write(draft)


class Assistant:
    """It takes only queries, so no gold span can reach it."""

    def __init__(self, extractor: Extractor, responder: Responder) -> None:
        self.extractor, self.responder = extractor, responder

    @classmethod
    def load(cls, model: str | Path = DEFAULT_MODEL, *, hardware: Hardware | None = None) -> "Assistant":
        """`model` is an assistant's folder, or a `zoo:` name."""
        folder, hardware = locate(model), hardware or Hardware.detect()
        Manifest.read(folder, "assistant")
        return cls(load_extractor(folder, hardware), load_responder(folder, hardware))

    def reply(self, queries: Sequence[Query]) -> list[Reply]:
        return self.responder.respond(queries, [ranking[0].span for ranking in self.extractor.rank(queries)])
