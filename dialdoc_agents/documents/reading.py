"""Reads one file as a document, or a folder as several."""

import logging
import os
from pathlib import Path, PurePath

from dialdoc_agents.common import limits
from dialdoc_agents.common.errors import DialdocError, require
from dialdoc_agents.documents.document import Document
from dialdoc_agents.documents.readers.blocks import decode, to_document
from dialdoc_agents.documents.readers.lines import text_blocks
from dialdoc_agents.documents.readers.markup import docx_blocks, html_blocks, markdown_blocks
from dialdoc_agents.documents.readers.pdf import pdf_blocks

logger = logging.getLogger(__name__)

_TEXT_READERS = {
    **dict.fromkeys((".txt", ".text"), text_blocks),
    **dict.fromkeys((".md", ".markdown"), markdown_blocks),
    **dict.fromkeys((".html", ".htm", ".xhtml"), html_blocks),
}
SUFFIXES = (*_TEXT_READERS, ".pdf", ".docx")


def _suffix(name: str) -> str:
    suffix = PurePath(name).suffix.lower()
    require(suffix in SUFFIXES, f"Can't read {name}: dialdoc reads {', '.join(SUFFIXES)} files.")
    return suffix


def parse_document(name: str, content: bytes) -> Document:
    """`name` gives the format, and becomes the document's id."""
    suffix = _suffix(name)
    try:
        require(content, "it is empty.")
        if suffix in _TEXT_READERS:
            return to_document(name, _TEXT_READERS[suffix](decode(content)))
        return to_document(name, pdf_blocks(content, name) if suffix == ".pdf" else docx_blocks(content))
    except DialdocError as error:
        raise DialdocError(f"Can't read {name}: {error}") from error


def read_bytes(path: Path) -> bytes:
    try:
        require(
            path.stat().st_size <= limits.FILE_BYTES, f"Can't read {path}: it has over {limits.FILE_BYTES:,} bytes."
        )
        require(path.is_file(), f"Can't read {path}: it is not a file.")
        return path.read_bytes()
    except OSError as error:
        raise DialdocError(f"Can't read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise DialdocError(f"{str(path)!r} is not a file's name: {error}.") from error


def read_document(path: Path, name: str | None = None) -> Document:
    if path.is_file():
        _suffix(name or path.name)
    return parse_document(name or path.name, read_bytes(path))


def read_documents(path: Path) -> list[Document]:
    """A file, or every readable file under a folder. Each one that is skipped is named in a warning."""
    path = path.expanduser()
    if not path.is_dir():
        return [read_document(path)]
    files: list[Path] = []
    for folder, folders, names in os.walk(path, onerror=lambda error: logger.warning("Skipped. %s", error)):
        folders[:] = [name for name in folders if not name.startswith(".")]
        files += [Path(folder, name) for name in names if not name.startswith((".", "~$"))]
        require(len(files) <= limits.FOLDER_FILES, f"{path} holds over {limits.FOLDER_FILES:,} files.")
    documents, size = [], 0
    for file in sorted(files):
        try:
            documents.append(read_document(file, file.relative_to(path).as_posix()))
            size += len(documents[-1].text)
        except DialdocError as error:
            logger.warning("Skipped. %s", error)
        require(size <= limits.FOLDER_CHARACTERS, f"{path} holds over {limits.FOLDER_CHARACTERS:,} characters of text.")
    require(documents, f"{path} holds no document that dialdoc can read.")
    return documents
