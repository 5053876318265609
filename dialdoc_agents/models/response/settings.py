"""A responder's options, which the chat reads without loading the model."""

from dataclasses import dataclass
from pathlib import Path

from dialdoc_agents.common.errors import require
from dialdoc_agents.common.options import option, updated
from dialdoc_agents.common.storage import expecting
from dialdoc_agents.documents.document import Span
from dialdoc_agents.models.manifest import MANIFEST_FILE, Manifest
from dialdoc_agents.models.response.wording import is_fragment, is_sentences, question_for


@dataclass(frozen=True)
class ResponderSettings:
    encoder: str = option("google/flan-t5-base", "a sequence-to-sequence model: a hub name or a folder")
    history_tokens: int = option(48, "tokens of dialogue, newest turn first")
    rewrite: str = option(
        "fragments", "which spans the model words; a chat uses it only with all", ("fragments", "all")
    )
    guard: bool = option(True, "replace a reply that invents a fact, or reverses its span, by the span")

    def __post_init__(self) -> None:
        require(self.history_tokens >= 0, f"--history-tokens can't be {self.history_tokens}.")

    @classmethod
    def read(cls, folder: Path) -> ResponderSettings:
        with expecting(folder / MANIFEST_FILE, "a model manifest"):
            return updated(cls(), Manifest.read(folder).settings)

    def rewrites(self, span: Span) -> bool:
        """By default only Doc2Dial's fragments, where no rule makes a good question. Never code, lists or rows."""
        if not span.document.domain:
            return self.rewrite == "all" and is_sentences(span)
        return self.rewrite == "all" or (is_fragment(span.text) and not question_for(span.text))
