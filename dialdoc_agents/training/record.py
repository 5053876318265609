"""What a run was made from, so that the same run goes on and a different one is never taken for it."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from dialdoc_agents.common.errors import DialdocError, require
from dialdoc_agents.common.storage import (
    digest_of_files,
    expecting,
    explaining_write,
    files_in,
    read_versioned,
    write_versioned,
    writing_folder,
)
from dialdoc_agents.models.manifest import Manifest
from dialdoc_agents.training import ranks

RECORD_FILE = "run.json"

_locks: dict[Path, Any] = {}


@dataclass(frozen=True)
class Record:
    """Options are named as they are typed, and data in words, with a digest for a value."""

    made_from: dict[str, Any]  # a change to any of this makes another run
    schedule: dict[str, float] = field(default_factory=dict)  # may change, while that leaves steps to take
    steps: int = 0
    seconds: float = 0.0
    epochs: float = 0.0
    finished: bool = False

    @classmethod
    def read(cls, folder: Path) -> Record | None:
        if not (path := folder / RECORD_FILE).exists():
            return None
        content = read_versioned(path)
        with expecting(path, "a run's record"):
            return cls(**content["run"])

    def write(self, folder: Path) -> None:
        write_versioned(folder / RECORD_FILE, {"run": asdict(self)})

    def differences(self, made_from: Mapping[str, Any]) -> list[str]:
        now = json.loads(json.dumps(made_from))
        return [
            f"{name} was {value}, and is now {now.get(name)}" if name.startswith("-") else f"the {name} changed"
            for name, value in self.made_from.items()
            if now.get(name) != value
        ]

    def is_stored_in(self, folder: Path) -> bool:
        """For a model that is made in one go: whether `folder` has it already. Another model there is refused."""
        if not Manifest.exists(folder):
            return False
        stored = Record.read(folder)
        changes = stored.differences(self.made_from) if stored else ["it has no record of what it was made from"]
        require(not changes, f"{folder} holds a different model: {'; '.join(changes)}. Use a new --model-file.")
        return True


def as_options(values: Mapping[str, Any]) -> dict[str, Any]:
    return {f"--{name.replace('_', '-')}": value for name, value in values.items()}


def digest_of_model(folder: Path) -> str:
    return digest_of_files(file for file in files_in(folder) if file.name != RECORD_FILE)


@contextmanager
def writing_model(folder: Path, record: Record) -> Iterator[Path]:
    """Yield a folder to save a model in. The model and its record then reach `folder` together."""
    with writing_folder(folder) as draft:
        yield draft
        record.write(draft)


def claim(folder: Path) -> None:
    """Keep other processes from training into `folder` until `release`, or this one's end. All ranks call it."""
    key, refusal = folder.resolve(), ""
    if ranks.rank() == 0 and key not in _locks:
        lock = FileLock(key.with_name(f".{key.name}.lock"), thread_local=False)
        try:
            with explaining_write(folder):
                lock.acquire(blocking=False)
            _locks[key] = lock
        except Timeout:
            refusal = f"Another training is using {folder}. Wait for it to end, or use another --model-file."
        except DialdocError as error:
            refusal = str(error)
    refusal = ranks.gather(refusal)[0]
    require(not refusal, refusal)


def release(folder: Path) -> None:
    if lock := _locks.pop(folder.resolve(), None):
        lock.release()
