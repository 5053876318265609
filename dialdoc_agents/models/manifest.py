"""The file that says what a model folder holds."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from dialdoc_agents.common.errors import require
from dialdoc_agents.common.storage import expecting, read_versioned, settle, write_versioned

MANIFEST_FILE = "dialdoc.json"
CHAT_FILE = "chat.json"  # an assistant's own fitted weights, if it has any


@dataclass(frozen=True)
class Manifest:
    kind: str  # extractor, ensemble, mlm, responder or assistant
    settings: dict[str, Any] = field(default_factory=dict)
    validation: dict[str, float] = field(default_factory=dict)  # the score that these weights were chosen by

    @staticmethod
    def exists(folder: Path) -> bool:
        settle(folder)
        return (folder / MANIFEST_FILE).is_file()

    @classmethod
    def read(cls, folder: Path, *kinds: str) -> Manifest:
        """Read a folder's manifest, which must be of one of `kinds` if any are given."""
        path = folder / MANIFEST_FILE
        require(cls.exists(folder), f"{folder} is not a dialdoc model folder: there is no {path}.")
        content = read_versioned(path)
        with expecting(path, "a model manifest"):
            manifest = cls(content["kind"], dict(content["settings"]), dict(content["validation"]))
        require(
            not kinds or manifest.kind in kinds,
            f"{folder} holds a model of kind '{manifest.kind}', but this needs: {' or '.join(kinds)}.",
        )
        return manifest

    def write(self, folder: Path) -> None:
        write_versioned(folder / MANIFEST_FILE, asdict(self))


def part_of(folder: Path, part: str) -> Path:
    """The folder of a model that can act as an `extractor`, `responder` or `mlm`: itself, or an assistant's part."""
    kinds = {"extractor": ("ensemble", "assistant"), "responder": ("assistant",)}.get(part, ())
    return folder / part if Manifest.read(folder, part, *kinds).kind == "assistant" else folder


def model_files(folder: Path) -> list[Path]:
    """A model's folder, and what training keeps beside it."""
    return [folder, *(Path(f"{folder}.{suffix}") for suffix in ("opt", "checkpoint", "shortlist", "trainstats"))]


def member_of(ensemble: Path, index: int) -> Path:
    return ensemble / f"member-{index + 1}"


def first_trainable(folder: Path, kind: str) -> Path:
    """Where fine-tuning starts from: an assistant stands for its part, and an ensemble for its first member."""
    folder = part_of(folder, kind)
    return first_trainable(member_of(folder, 0), kind) if Manifest.read(folder).kind == "ensemble" else folder
