"""What every file reader produces: headings, paragraphs, list items and table rows, in reading order."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace

from bs4 import UnicodeDammit

from dialdoc_agents.common import limits
from dialdoc_agents.common.errors import DialdocError, require
from dialdoc_agents.documents.document import Document
from dialdoc_agents.documents.segment import split_units

BULLET = "\u2022 "
SOFT_HYPHEN = "\u00ad"
_SUPERSCRIPTS = "\u2070\u00b9\u00b2\u00b3\u2074\u2075\u2076\u2077\u2078\u2079"
RAISED = str.maketrans("0123456789", _SUPERSCRIPTS)
_NOTE_MARK = re.compile(rf"(?:(?<=[.,;:!?\"\u201d])|(?<=[a-z]{{5}})(?<!metre|meter)|^)[{_SUPERSCRIPTS}]+")
_ROW_WORDS = 60
_LONGEST_UNIT = 1_000  # characters
_PART = re.compile(r"\S.{0,299}(?=\s|$)|\S.{0,299}")
_INVISIBLE = dict.fromkeys([*range(9), *range(14, 32), 0x7F, *range(0x80, 0xA0), 0xAD, 0x200B, 0x2060, 0xFEFF])
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_PLAIN = _INVISIBLE | _LIGATURES


@dataclass(frozen=True)
class Block:
    text: str
    heading: bool = False
    pages: tuple[tuple[int, int], ...] = ()  # in a PDF: from which offset of the text each page starts
    row: bool = False  # of a table


def decode(content: bytes) -> str:
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"])  # a byte-order mark comes before either
    text = decoded.unicode_markup or ""
    if "\0" in text or not (decoded.original_encoding or "utf").startswith(("utf", "cp1252")):
        raise DialdocError("it is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return text.replace("\u00a0", " ")


def check_source(text: str) -> None:
    limits.at_most(len(text), limits.SOURCE_CHARACTERS, "characters")
    limits.at_most(max(map(text.count, "\n\r\f")), limits.LINES, "lines")


def clean(text: str) -> str:
    """One line, without invisible characters, terminal controls or footnote marks."""
    text = text.translate(_PLAIN)
    return " ".join((text if text.isascii() else _NOTE_MARK.sub("", unicodedata.normalize("NFC", text))).split())


def looks_like_heading(text: str) -> bool:
    return len(text.split()) <= 12 and bool(re.match(r"[\dA-Z]", text)) and not text.endswith(tuple(".,;:!"))


def joined(lines: Iterable[str]) -> str:
    """Lines as one text. No space follows a hyphen, and a typesetter's hyphen goes."""
    return clean("".join(map(with_its_break, lines)))


def with_its_break(line: str) -> str:
    return line if re.search(rf"\w[-{SOFT_HYPHEN}]$", line[-2:]) else f"{line} "


def _units(block: Block) -> list[str]:
    if block.heading and len(block.text) <= _LONGEST_UNIT:
        return [f"\n\n{block.text}\n"]
    stays_whole = block.row and len(block.text.split()) <= _ROW_WORDS  # half a row has lost what it is about
    units = []
    for unit in [f"{block.text}\n"] if stays_whole else split_units(f"{block.text}\n"):
        # Text without stops, such as a transcript, would otherwise be one answer.
        units += [unit] if len(unit) <= _LONGEST_UNIT else [f"{part.rstrip()}\n" for part in _PART.findall(unit)]
    return units


def to_document(name: str, blocks: Iterable[Block]) -> Document:
    """Headings are written as Doc2Dial writes them, and every other block ends its line."""
    units: list[str] = []
    pages: list[int] = []
    size = 0
    for block in blocks:
        if not any(character.isalnum() for character in block.text):
            continue
        size += len(block.text)
        limits.at_most(size, limits.DOCUMENT_CHARACTERS, "characters")
        offset = 0
        for unit in _units(block):
            pages += [page for start, page in block.pages if start <= offset][-1:]
            units.append(unit)
            offset += len(unit)
        limits.at_most(len(units), limits.DOCUMENT_UNITS, "sentences")
    require(units, "it has no text.")
    return replace(Document.from_units(name, units), pages=tuple(pages))
