"""Reading and writing stored files, so that a crash never leaves half of one."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from dialdoc_agents.errors import DialdocError, require

FORMAT_VERSION = 1


def cache_folder() -> Path:
    return Path(os.environ.get("DIALDOC_CACHE") or user_cache_path("dialdoc"))


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """A temporary folder on the same file system as `path`, so that renaming out of it is atomic."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.partial-", dir=path.parent) as folder:
        yield Path(folder)


def remove_scratch(path: Path) -> None:
    """Delete what a killed writer of `path` left behind. Only the sole writer may call this."""
    for entry in path.parent.iterdir() if path.parent.is_dir() else ():
        if entry.name.startswith(f".{path.name}.partial-"):
            shutil.rmtree(entry)


def _finish(draft: Path, scratch: Path) -> None:
    """Put a file on the disk, with the user's usual permissions: safetensors makes its files private."""
    (probe := scratch / ".permissions").touch()
    shutil.copymode(probe, draft)
    with draft.open("r+b") as file:
        os.fsync(file.fileno())


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yield a temporary file name, which becomes `path` if the block succeeds."""
    with scratch_beside(path) as scratch:
        yield scratch / path.name
        _finish(scratch / path.name, scratch)
        (scratch / path.name).replace(path)


@contextmanager
def writing_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder. It becomes `path` whole or, if that exists, replaces its files one by one."""
    with scratch_beside(path) as scratch:
        draft = scratch / "draft"
        draft.mkdir()
        yield draft
        files = sorted(entry for entry in draft.rglob("*") if entry.is_file())
        for file in files:
            _finish(file, scratch)
        if not path.exists():
            draft.rename(path)
            return
        for file in files:
            target = path / file.relative_to(draft)
            target.parent.mkdir(parents=True, exist_ok=True)
            file.replace(target)


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise DialdocError(f"Can't read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise DialdocError(f"{path} is not valid JSON; it may be cut off or damaged: {error}") from error


def write_json(path: Path, content: Any) -> None:
    with writing(path) as draft:
        draft.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")


def write_versioned(path: Path, content: dict[str, Any]) -> None:
    write_json(path, {"version": FORMAT_VERSION, **content})


def check_version(path: Path, content: Any) -> dict[str, Any]:
    version = content.get("version") if isinstance(content, dict) else None
    require(
        version == FORMAT_VERSION,
        f"{path} has format version {version}, but this dialdoc reads version {FORMAT_VERSION}. "
        "If a newer dialdoc wrote it, upgrade.",
    )
    return dict(content)


def read_versioned(path: Path) -> dict[str, Any]:
    return check_version(path, read_json(path))


@contextmanager
def expecting(path: Path, what: str) -> Iterator[None]:
    """Turn a missing field or a wrong type, met while walking parsed JSON, into a message that names the file."""
    try:
        yield
    except KeyError as error:
        raise DialdocError(f"{path} is not {what}: the field {error} is missing.") from error
    except (TypeError, AttributeError, ValueError, IndexError) as error:
        raise DialdocError(f"{path} is not {what}: {error}") from error
    except DialdocError as error:
        raise DialdocError(f"{path}: {error}") from error
