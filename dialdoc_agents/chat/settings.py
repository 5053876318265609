"""The options of an assistant's chat."""

from dataclasses import dataclass

from dialdoc_agents.common.errors import require
from dialdoc_agents.common.options import option


@dataclass(frozen=True)
class ChatSettings:
    embedder: str = option("sentence-transformers/all-MiniLM-L6-v2", "finds passages: a hub name or a folder")
    reranker: str = option("cross-encoder/ms-marco-MiniLM-L6-v2", "a cross-encoder that ranks them: the same")
    refusal_threshold: float = option(0.5, "decline when the answerability, from 0 to 1, is below this")
    refusal_message: str = option("I can't find that in the documents.", "what to say then")

    def __post_init__(self) -> None:
        threshold = self.refusal_threshold
        require(0 <= threshold <= 1, f"--refusal-threshold must be from 0 to 1, not {threshold}.")
        require(self.refusal_message.strip(), "--refusal-message can't be empty.")
