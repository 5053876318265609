"""Finds the files under a folder, and reads them."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from dialdoc_agents.common import limits
from dialdoc_agents.common.errors import DialdocError, require
from dialdoc_agents.documents.document import Document
from dialdoc_agents.documents.reading import SUFFIXES, check_format, printable, read_document


@dataclass(frozen=True)
class Listing:
    files: dict[str, Path] = field(default_factory=dict)  # by the id that each document will have, in order
    skipped: list[str] = field(default_factory=list)


def list_files(path: Path, exclude: Sequence[str] = ()) -> Listing:
    """A file, or those under a folder that are in a format dialdoc reads. None is opened."""
    path = path.expanduser()
    if not path.is_dir():
        if path.is_file():
            check_format(printable(path.name))
        return Listing({printable(path.name): path})
    listing = Listing()
    for count, (name, file) in enumerate(_walk(path, exclude, listing.skipped), 1):
        require(count <= limits.FOLDER_FILES, f"{printable(path)} holds over {limits.FOLDER_FILES:,} files.")
        if file.suffix.lower() in SUFFIXES:
            listing.files[name] = file
        else:
            listing.skipped.append(f"Can't read {name}: dialdoc doesn't read that kind of file.")
    return Listing(dict(sorted(listing.files.items())), listing.skipped)


def _walk(root: Path, exclude: Sequence[str], skipped: list[str]) -> Iterator[tuple[str, Path]]:
    """Links to folders are not followed: they may lead anywhere, and what is read may be served."""

    def unreadable(error: OSError) -> None:
        skipped.append(f"Can't read {printable(error.filename)}: {error.strerror}.")

    for folder, folders, files in os.walk(root, onerror=unreadable):
        above = Path(folder).relative_to(root).as_posix()
        names = {each: printable(each if above == "." else f"{above}/{each}") for each in sorted(folders + files)}
        names = {each: name for each, name in names.items() if not _is_left_out(name, exclude)}
        folders[:] = sorted(each for each in folders if each in names)
        for each in folders:
            if Path(folder, each).is_symlink():
                skipped.append(f"Can't read {names[each]}: it is a link to a folder. Name that folder itself.")
        yield from ((names[each], Path(folder, each)) for each in sorted(files) if each in names)


def _is_left_out(name: str, exclude: Sequence[str]) -> bool:
    """Hidden files and Office's lock files are; so is what a pattern matches, by its path or by the end of it."""
    if name.rpartition("/")[2].startswith((".", "~$")):
        return True
    patterns = (str(PurePosixPath(pattern)).removeprefix("**/") for pattern in exclude)
    return any(fnmatchcase(name, pattern) or fnmatchcase(name, f"*/{pattern}") for pattern in patterns)


def notes_on(document: Document) -> list[str]:
    """What of its file could not be read, as messages that name it."""
    return [f"{document.id}: {note}" for note in document.notes]


def check_size(path: Path, characters: int) -> None:
    most = limits.FOLDER_CHARACTERS
    require(characters <= most, f"{printable(path)} holds over {most:,} characters of text.")


def read_folder(path: Path, exclude: Sequence[str] = ()) -> tuple[list[Document], list[str]]:
    """The documents of a file or folder, and messages about the files and pages that were not read."""
    listing = list_files(path, exclude)
    documents, skipped, size = [], list(listing.skipped), 0
    for name, file in listing.files.items():
        try:
            documents.append(read_document(file, name))
        except DialdocError as error:
            if not path.expanduser().is_dir():
                raise
            skipped.append(str(error))
        else:
            skipped += notes_on(documents[-1])
            check_size(path, size := size + len(documents[-1].text))
    require(documents, " ".join([f"{printable(path)} holds no document that dialdoc can read.", *skipped[:3]]))
    return documents, skipped
