"""The options of both readers."""

from dataclasses import dataclass
from pathlib import Path

from dialdoc_agents.common.errors import require
from dialdoc_agents.common.options import option, updated
from dialdoc_agents.common.storage import expecting
from dialdoc_agents.models.manifest import MANIFEST_FILE, Manifest


@dataclass(frozen=True)
class ExtractorSettings:
    encoder: str = option("deepset/roberta-base-squad2", "a hub name or a folder")
    reader: str = option("focused", "one window around a shortlist, or the paper's windows", ("focused", "paper"))
    history_tokens: int = option(60, "tokens of dialogue, newest turn first")
    input_tokens: int = option(512, "most tokens in one input")
    span_words: int = option(90, "most words in a span")
    top_n: int = option(20, "candidates kept for each turn")
    act_weight: float = option(0.0, "weight of a second loss: the dialogue act of the turn being predicted")
    expand: bool = option(True, "paper reader: a span inside one unit grows to that unit")
    nearest: bool = option(True, "paper reader: a span across units moves to the nearest boundaries")
    answerless_windows: float = option(0.5, "paper reader: windows without the answer trained on, per example")
    window_tokens: int = option(288, "focused reader: most tokens of the document that it reads")
    history_dropout: float = option(0.1, "focused reader: share of training examples whose oldest turns are cut")

    def __post_init__(self) -> None:
        require(self.reader in ("focused", "paper"), f"--reader must be focused or paper, not {self.reader!r}.")
        least = {"history_tokens": 8, "span_words": 1, "top_n": 1, "window_tokens": 16}
        for name, bound in (least | dict.fromkeys(("act_weight", "answerless_windows", "history_dropout"), 0)).items():
            value = getattr(self, name)
            require(value >= bound, f"--{name.replace('_', '-')} must be at least {bound}, not {value}.")
        need = 2 * self.span_words if self.reader == "paper" else 16
        require(
            self.room >= need,
            f"--input-tokens {self.input_tokens} less --history-tokens {self.history_tokens} leaves {self.room} tokens "
            f"for the document, but this reader needs {need}. Raise the first, or lower the second or --span-words.",
        )

    @property
    def room(self) -> int:
        """Document tokens that fit beside the longest history and the separators."""
        return self.input_tokens - self.history_tokens - 4


def stored_settings(folder: Path) -> ExtractorSettings:
    manifest = Manifest.read(folder, "extractor")
    with expecting(folder / MANIFEST_FILE, "a model manifest"):
        return updated(ExtractorSettings(), manifest.settings)
