"""A zoo entry's manifest: for each transformer in the model, its base on the hub and its trained weights."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from dialdoc_agents.common.errors import require
from dialdoc_agents.common.storage import expecting, read_versioned, write_versioned


def check_relative(name: str) -> str:
    """An entry may come from anyone, so no name in it may lead out of its folder."""
    require(re.fullmatch(r"(\w[\w.-]*)(/\w[\w.-]*)*|\.", name), f"{name!r} is not a plain relative path.")
    return name


@dataclass(frozen=True)
class Part:
    base: str  # a hub name
    base_files: dict[str, str]  # the SHA-256 of each file that is used
    weights: str  # a file beside the manifest, an https URL, or hf://OWNER/REPOSITORY/FILE
    sha256: str
    revision: str | None = None  # of the base
    exchanges: str = ""  # the fingerprints of those that it was trained on


@dataclass(frozen=True)
class Entry:
    description: str
    manifests: dict[str, dict[str, Any]]  # each model folder's own manifest, by relative path
    parts: dict[str, Part]
    chat: dict[str, Any] = field(default_factory=dict)  # an assistant's fitted weights, if it has its own

    @classmethod
    def read(cls, path: Path) -> Entry:
        content = read_versioned(path)
        with expecting(path, "a zoo entry"):
            entry = cls(
                content["description"],
                {check_relative(name): dict(value) for name, value in content["manifests"].items()},
                {check_relative(name): Part(**part) for name, part in content["parts"].items()},
                dict(content.get("chat", {})),
            )
            for part in entry.parts.values():
                require("model.safetensors" in map(check_relative, part.base_files), "a base must be in safetensors.")
        return entry

    def write(self, path: Path) -> None:
        write_versioned(path, asdict(self))

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps([self.manifests, asdict(self)["parts"], self.chat]).encode()).hexdigest()[:12]
