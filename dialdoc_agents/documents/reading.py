"""Reads a file as a document."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path, PurePath

from dialdoc_agents.common import limits
from dialdoc_agents.common.errors import DialdocError, require
from dialdoc_agents.documents.document import Document
from dialdoc_agents.documents.readers.parts import Part, to_document

Read = tuple[list[Part], list[str]]  # and notes on what could not be read
_LIBRARIES = ("firecrawl-anydoc", "liteparse", "pypdfium2", "pyromark", "rapidocr", "selectolax", "sentencex")

# Each reader imports its libraries when it is first used, so that commands start quickly.


def _source(content: bytes) -> str:
    from dialdoc_agents.documents.readers.encoding import decode

    text = decode(content)
    limits.at_most(len(text), limits.SOURCE_CHARACTERS, "characters")
    limits.at_most(max(map(text.count, "\n\r\f")), limits.LINES, "lines")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _text(content: bytes) -> Read:
    from dialdoc_agents.documents.readers.text import text_parts

    return text_parts(_source(content)), []


def _markdown(content: bytes) -> Read:
    from dialdoc_agents.documents.readers.markdown import markdown_parts

    return markdown_parts(_source(content)), []


def _html(content: bytes) -> Read:
    from dialdoc_agents.documents.readers.encoding import decode
    from dialdoc_agents.documents.readers.html import html_parts

    return html_parts(decode(content, html=True)), []


def _pdf(content: bytes) -> Read:
    from dialdoc_agents.documents.readers.pdf import read_pdf

    return read_pdf(content)


def _office(content: bytes) -> Read:
    from dialdoc_agents.documents.readers.office import office_parts

    return office_parts(content), []


def _workbook(content: bytes) -> Read:
    from dialdoc_agents.documents.readers.office import workbook_parts

    return workbook_parts(content), []


def _delimited(content: bytes) -> Read:
    from dialdoc_agents.documents.readers.delimited import delimited_parts

    return delimited_parts(_source(content)), []


def _epub(content: bytes) -> Read:
    from dialdoc_agents.documents.readers.archives import chapters
    from dialdoc_agents.documents.readers.html import html_parts

    return html_parts(*chapters(content)), []


_READERS: dict[str, Callable[[bytes], Read]] = {
    **dict.fromkeys((".txt", ".text"), _text),
    **dict.fromkeys((".md", ".markdown", ".mdx"), _markdown),
    **dict.fromkeys((".html", ".htm", ".xhtml"), _html),
    ".pdf": _pdf,
    **dict.fromkeys((".docx", ".odt", ".pptx", ".odp"), _office),
    **dict.fromkeys((".xlsx", ".ods"), _workbook),
    **dict.fromkeys((".csv", ".tsv"), _delimited),
    ".epub": _epub,
}
SUFFIXES = tuple(_READERS)


@cache
def reader_version() -> str:
    """Changes whenever the same bytes might be read differently: with this package's code, or its libraries."""
    from importlib import metadata

    digest = hashlib.sha256()
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    for library in _LIBRARIES:
        digest.update(str([found.version for found in metadata.distributions(name=library)][:1]).encode())
    return digest.hexdigest()[:16]


def printable(name: str | PurePath) -> str:
    """A file's name as text that can be shown and stored: odd bytes and terminal controls are spelled out."""
    text = str(name).encode(errors="surrogateescape").decode(errors="backslashreplace")
    return "".join(f"\\x{ord(each):02x}" if each < " " or "\x7f" <= each <= "\x9f" else each for each in text)


def check_format(name: str) -> str:
    suffix = PurePath(name).suffix.lower()
    require(suffix in SUFFIXES, f"Can't read {name}: dialdoc reads {', '.join(SUFFIXES)} files.")
    return suffix


def parse_document(name: str, content: bytes) -> Document:
    """`name` gives the format, and becomes the document's id. Nothing else in the document depends on it."""
    name = printable(name)
    suffix = check_format(name)
    try:
        require(content, "it is empty.")
        return to_document(name, *_READERS[suffix](content))
    except DialdocError as error:
        raise DialdocError(f"Can't read {name}: {error}") from error


def read_bytes(path: Path) -> bytes:
    name = printable(path)
    try:
        require(
            path.stat().st_size <= limits.FILE_BYTES, f"Can't read {name}: it has over {limits.FILE_BYTES:,} bytes."
        )
        require(path.is_file(), f"Can't read {name}: it is not a file.")
        return path.read_bytes()
    except OSError as error:
        raise DialdocError(f"Can't read {name}: {error.strerror}.") from error
    except ValueError as error:
        raise DialdocError(f"{name} is not a file's name: {error}.") from error


def read_document(path: Path, name: str | None = None) -> Document:
    if path.is_file():
        check_format(printable(name or path.name))
    return parse_document(name or path.name, read_bytes(path))
