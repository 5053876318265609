"""The options of an assistant's chat."""

from dataclasses import dataclass, replace
from pathlib import Path

from dialdoc_agents.common.errors import require
from dialdoc_agents.common.options import option, updated
from dialdoc_agents.common.storage import expecting
from dialdoc_agents.models.hub import EMBEDDER, RERANKER
from dialdoc_agents.models.manifest import MANIFEST_FILE, Manifest


@dataclass(frozen=True)
class ChatSettings:
    embedder: str = option(EMBEDDER, "finds passages: a hub name or a folder")
    reranker: str = option(RERANKER, "a cross-encoder that ranks them: the same")
    refusal_threshold: float = option(0.5, "decline when the answerability, from 0 to 1, is below this")
    refusal_message: str = option("I can't find that in the documents.", "what to say then")

    def __post_init__(self) -> None:
        threshold = self.refusal_threshold
        require(0 <= threshold <= 1, f"--refusal-threshold must be from 0 to 1, not {threshold}.")
        require(self.refusal_message.strip(), "--refusal-message can't be empty.")

    def anchored(self) -> ChatSettings:
        """For storing: a model in a folder is named so that it is found from any directory."""
        embedder, reranker = (
            str(Path(name).resolve()) if Path(name).is_dir() else name for name in (self.embedder, self.reranker)
        )
        return replace(self, embedder=embedder, reranker=reranker)

    @classmethod
    def of(cls, model: Path) -> ChatSettings:
        """What an assistant has stored; the defaults, for any other model."""
        manifest = Manifest.read(model)
        with expecting(model / MANIFEST_FILE, "a model manifest"):
            return updated(cls(), manifest.settings)
