"""Reading and writing stored files, so that a crash never leaves half of one."""

import errno
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from platformdirs import user_cache_path

from dialdoc_agents.common.errors import DialdocError, require

FORMAT_VERSION = 1
_CANT_WRITE = (errno.ENOSPC, errno.EFBIG, errno.EROFS, errno.EACCES, errno.EPERM, errno.EDQUOT, errno.EISDIR)
IF_DAMAGED = "Restore it from a copy. A model in dialdoc's cache is rebuilt if you delete its folder."
_INCOMING = ".incoming"


class WriteError(DialdocError):
    """Raised again by each enclosing write, so that it names the user's path and not a temporary one."""


def cache_folder() -> Path:
    return Path(os.environ.get("DIALDOC_CACHE") or user_cache_path("dialdoc"))


@contextmanager
def explaining_write(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # safetensors, tokenizers and copytree each wrap the system's error in their own
        cause = next((text for code in _CANT_WRITE if (text := os.strerror(code)) in str(error)), None)
        if cause is None or (isinstance(error, DialdocError) and not isinstance(error, WriteError)):
            raise
        cached = path.resolve().is_relative_to(cache_folder().resolve())
        other = "set DIALDOC_CACHE to another folder" if cached else "use another folder"
        raise WriteError(
            f"Can't write {path}: {cause}. What was stored before is intact. Fix that or {other}, and try again."
        ) from error


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """A temporary folder on the same file system as `path`, so that renaming out of it is atomic."""
    with explaining_write(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{path.name}.partial-", dir=path.parent) as folder:
            yield Path(folder)


def check_writable(path: Path) -> None:
    """For the start of long work, whose result would otherwise have nowhere to go."""
    with scratch_beside(path):
        pass


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait for any other process that holds the lock file `path`."""
    with explaining_write(path.parent):
        lock = FileLock(path).acquire()
    with lock:
        yield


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
    """Yield an empty folder. It becomes `path` whole or, if that exists, replaces the files of the same names."""
    with scratch_beside(path) as scratch:
        draft = scratch / "draft"
        draft.mkdir()
        yield draft
        for file in [entry for entry in draft.rglob("*") if entry.is_file()]:
            _finish(file, scratch)
        settle(path)
        draft.rename(path / _INCOMING if path.exists() else path)
        settle(path)


def settle(folder: Path) -> None:
    """Finish replacing a folder's files. A reader calls this too, so a killed writer never leaves old and new mixed."""
    incoming = folder / _INCOMING
    for file in [entry for entry in incoming.rglob("*") if entry.is_file()]:
        target = folder / file.relative_to(incoming)
        target.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):  # another process is doing the same
            file.replace(target)
    for emptied, *_ in os.walk(incoming, topdown=False):
        with suppress(OSError):
            Path(emptied).rmdir()


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise DialdocError(f"Can't read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise DialdocError(f"{path} is not valid JSON; it may be cut off or damaged: {error}. {IF_DAMAGED}") from error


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


def files_in(path: Path) -> list[Path]:
    """The file `path`, or the files under that folder, without hidden ones."""
    if not path.is_dir():
        return [path] if path.exists() else []
    return sorted(
        file
        for file in path.rglob("*")
        if file.is_file() and not any(part.startswith(".") for part in file.relative_to(path).parts)
    )


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_of_files(files: Iterable[Path]) -> str:
    """Of their names and contents, wherever they are kept."""
    return hashlib.sha256(json.dumps([(file.name, sha256_of(file)) for file in files]).encode()).hexdigest()


def check_output(path: Path, *inputs: Path) -> None:
    """Refuse to write over an input file, or a file in an input folder, under any of its names."""
    if path.is_file():
        for file in (file for source in inputs for file in files_in(source)):
            require(not path.samefile(file), f"{path} is one of this command's inputs. Name another file to write.")
