"""Everything that `dialdoc fit` fits, and how it is stored."""

from dataclasses import asdict, dataclass
from pathlib import Path

from dialdoc_agents.chat.scorer import Phrasing, Scorer
from dialdoc_agents.common.storage import expecting, read_versioned, write_versioned
from dialdoc_agents.models.manifest import CHAT_FILE

_SCORERS = ("retrieval", "ranking", "span", "answerability", "confidence")


@dataclass(frozen=True)
class Weights:
    dependence: Phrasing  # the log-odds that a turn leans on the ones before it
    length: Phrasing  # the log of the number of words that its answer needs
    retrieval: Scorer
    ranking: Scorer
    probe: dict[str, list[float]]  # by the reranker's name: reads its states for which sentences answer
    span: Scorer
    answerability: Scorer
    confidence: Scorer

    @classmethod
    def of(cls, model: Path) -> Weights:
        """A model's own weights if it has any, or else those that were fitted with the zoo's `base`."""
        path = model / CHAT_FILE if (model / CHAT_FILE).exists() else Path(__file__).with_name(CHAT_FILE)
        content = read_versioned(path)
        with expecting(path, "a chat's weights"):
            phrasings = {name: Phrasing(**content[name]) for name in ("dependence", "length")}
            scorers = {name: Scorer(**content[name]) for name in _SCORERS}
            return cls(**phrasings, **scorers, probe=dict(content["probe"]))  # type: ignore[arg-type]

    def write(self, model: Path) -> None:
        write_versioned(model / CHAT_FILE, asdict(self))
