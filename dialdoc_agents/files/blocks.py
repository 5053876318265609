"""What every file reader produces: headings, paragraphs, list items and table rows, in reading order."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from bs4 import UnicodeDammit

from dialdoc_agents import limits
from dialdoc_agents.corpus.document import Document
from dialdoc_agents.corpus.segment import split_units
from dialdoc_agents.errors import DialdocError, require

BULLET = "\u2022 "
_INVISIBLE = dict.fromkeys([*range(9), *range(14, 32), 0x7F, *range(0x80, 0xA0), 0xAD, 0x200B, 0x2060, 0xFEFF])
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}


@dataclass(frozen=True)
class Block:
    text: str
    heading: bool = False
    pages: tuple[tuple[int, int], ...] = ()  # in a PDF: from which offset of the text each page starts


def decode(content: bytes) -> str:
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"])  # a byte-order mark comes before either
    text = decoded.unicode_markup or ""
    if "\0" in text or not (decoded.original_encoding or "utf").startswith(("utf", "cp1252")):
        raise DialdocError("it is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return text.replace("\u00a0", " ")


def clean(text: str) -> str:
    """One line, without invisible characters or terminal controls."""
    return " ".join(unicodedata.normalize("NFC", text.translate(_INVISIBLE | _LIGATURES)).split())


def looks_like_heading(text: str) -> bool:
    return len(text.split()) <= 12 and bool(re.match(r"[\dA-Z]", text)) and not text.endswith(tuple(".,;:!"))


def table(rows: Sequence[Sequence[str]]) -> list[Block]:
    """Each row as a sentence that carries its column names, since a bare cell answers nothing."""
    rows = [row for row in rows if any(row)]
    names = rows[0] if len(rows) > 1 and len(rows[0]) > 1 and not re.search(r"[$\d]", "".join(rows[0][1:])[:1]) else ()
    lines = [
        ", ".join(
            f"{name}: {cell}" if name else cell
            for name, cell in zip([*names, *[""] * len(row)], row, strict=False)
            if cell
        )
        for row in rows[bool(names) :]
    ]
    return [Block(line if line.endswith((".", "?", "!")) else f"{line}.") for line in lines]


def to_document(name: str, blocks: Iterable[Block]) -> Document:
    """Headings are written as Doc2Dial writes them, and every other block ends its line."""
    units: list[str] = []
    pages: list[int] = []
    size = 0
    for block in blocks:
        if not any(character.isalnum() for character in block.text):
            continue
        size += len(block.text)
        require(size <= limits.DOCUMENT_CHARACTERS, f"it has over {limits.DOCUMENT_CHARACTERS:,} characters.")
        offset = 0
        for unit in [f"\n\n{block.text}\n"] if block.heading else split_units(f"{block.text}\n"):
            pages += [page for start, page in block.pages if start <= offset][-1:]
            units.append(unit)
            offset += len(unit)
    require(units, "it has no text.")
    return replace(Document.from_units(name, units), pages=tuple(pages))
