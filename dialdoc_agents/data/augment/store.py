"""An augmentation folder. Its texts stay on the disk, and are read one document or dialogue at a time."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dialdoc_agents.common.errors import require
from dialdoc_agents.common.storage import expecting, read_versioned, write_versioned, writing
from dialdoc_agents.data.dialogue import Dialogue, Utterance
from dialdoc_agents.documents.document import Document

MANIFEST_FILE = "augmentations.json"
TEXTS_FILE = "texts.jsonl"


def rows(documents: Sequence[Document], dialogues: Sequence[Dialogue]) -> Iterable[list[str]]:
    """What is rewritten, in stored order: each document's units, then each training dialogue's utterances."""
    yield from (document.units() for document in documents)
    yield from ([turn.text for turn in dialogue.turns] for dialogue in dialogues)


def fingerprint(documents: Sequence[Document], dialogues: Sequence[Dialogue]) -> str:
    digest = hashlib.sha256()
    for row in rows(documents, dialogues):
        digest.update(json.dumps(row).encode())
    return digest.hexdigest()


def write_augmentations(folder: Path, rewritten: Iterable[list[str]], description: dict[str, Any]) -> None:
    """`rewritten` is `rows` once for each pivot. The manifest comes last, and marks the folder as complete."""
    digest = hashlib.sha256()
    with writing(folder / TEXTS_FILE) as draft, draft.open("wb") as file:
        for row in rewritten:
            line = json.dumps(row).encode() + b"\n"
            digest.update(line)
            file.write(line)
    write_versioned(folder / MANIFEST_FILE, description | {"sha256": digest.hexdigest()})


class Versions:
    """The documents and training dialogues in each of their versions. Version 0 is the original."""

    def __init__(self, documents: Sequence[Document], dialogues: Sequence[Dialogue], folder: Path | None) -> None:
        self.documents, self.dialogues, self.count = documents, dialogues, 1
        self._row_of = {document: row for row, document in enumerate(documents)}
        if folder is not None:
            self._open(folder)

    def _open(self, folder: Path) -> None:
        self._path = folder / TEXTS_FILE
        require(
            (folder / MANIFEST_FILE).exists() and self._path.exists(),
            f"{folder} holds no finished augmentations. Run `dialdoc augment --out {folder}`; it resumes. "
            f"If {TEXTS_FILE} is lost, delete the folder first.",
        )
        manifest = read_versioned(folder / MANIFEST_FILE)
        digest, offsets = hashlib.sha256(), [0]
        with self._path.open("rb") as file:
            for line in file:
                digest.update(line)
                offsets.append(offsets[-1] + len(line))
        with expecting(folder / MANIFEST_FILE, "an augmentation manifest"):
            require(
                manifest["data"] == fingerprint(self.documents, self.dialogues),
                "these augmentations were made from other data. Run `dialdoc augment` on this data.",
            )
            require(manifest["sha256"] == digest.hexdigest(), f"{TEXTS_FILE} beside it is cut off or was edited.")
            self.count = 1 + len(manifest["pivots"])
        self._offsets = np.array(offsets[:-1]).reshape(self.count - 1, -1)

    def _read(self, version: int, row: int) -> list[str]:
        with self._path.open("rb") as file:
            file.seek(self._offsets[version - 1, row])
            return list(json.loads(file.readline()))

    def document(self, original: Document, version: int) -> Document:
        if not version:
            return original
        return Document.from_units(original.id, self._read(version, self._row_of[original]), original.domain)

    def turns(self, index: int, version: int) -> tuple[Utterance, ...]:
        turns = self.dialogues[index].turns
        if not version:
            return turns
        texts = self._read(version, len(self.documents) + index)
        return tuple(replace(turn, text=text) for turn, text in zip(turns, texts, strict=True))
