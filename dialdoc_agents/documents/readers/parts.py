"""What every reader produces, and how that becomes a document."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from dialdoc_agents.common import limits
from dialdoc_agents.common.errors import require
from dialdoc_agents.documents.document import Document
from dialdoc_agents.documents.segment import LONGEST_UNIT, split_units
from dialdoc_agents.documents.structure import Block, Kind

BULLET, TICKED, UNTICKED = "\u2022", "\u2611", "\u2610"
_COLOUR_CODE = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\a\x1b\n]*(?:\a|\x1b\\)|\x1b\(B"
_UNSEEN = re.compile(rf"{_COLOUR_CODE}|[^\n]\x08|[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\u2060\ufeff]")
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_CODE_UNIT = re.compile(rf".{{1,{LONGEST_UNIT}}}(?<=\S)\s*\n|\s*.{{1,{LONGEST_UNIT}}}", re.DOTALL)
_ALPHANUMERIC = re.compile(r"[^\W_]")


@dataclass(frozen=True, slots=True)
class Part:
    """A `Block` that still has its text. A heading of level 0 is one that only looks like a heading."""

    kind: Kind
    text: str  # without the marker
    level: int = 0
    marker: str = ""
    group: int = 0
    cells: tuple[str, ...] = ()
    header: tuple[str, ...] = ()
    pages: tuple[tuple[int, int], ...] = ()  # from which offset of the text each page starts
    guessed: bool = False


def visible(text: str) -> str:
    """Without invisible characters and terminal controls, and with one spelling for each letter."""
    text = _UNSEEN.sub("", text)
    return text if text.isascii() else unicodedata.normalize("NFC", text.translate(_LIGATURES)).replace("\xa0", " ")


def clean(text: str) -> str:
    """As one line."""
    return " ".join(visible(text).split())


def looks_like_heading(text: str) -> bool:
    most_words = 25 if text.endswith("?") else 12
    starts_well = text[:1].isalnum() and not text.split()[0].islower()
    return starts_well and len(text.split()) <= most_words and not text.endswith(tuple(".,;:!")) and "\n" not in text


def to_document(name: str, parts: Sequence[Part], notes: Sequence[str] = ()) -> Document:
    """Each block ends its line, and a heading follows a blank one."""
    limits.at_most(sum(len(part.text) for part in parts), limits.DOCUMENT_CHARACTERS, "characters")
    units: list[str] = []
    pages: list[int] = []
    blocks = []
    for part in _with_settled_headings([part for part in parts if _says_something(part)]):
        first, offset = len(units), 0
        for unit in _units(part):
            pages += [page for start, page in part.pages if start <= offset][-1:]
            units.append(unit)
            offset += len(unit)
        if part.kind is Kind.ITEM:
            units[first] = "  " * (part.level - 1) + f"{part.marker} {units[first]}".lstrip()
        limits.at_most(len(units), limits.DOCUMENT_UNITS, "sentences")
        blocks.append(
            Block(
                part.kind,
                first,
                len(units) - 1,
                part.level,
                part.marker,
                part.group,
                part.cells,
                part.header,
                part.guessed,
            )
        )
    require(units, " ".join(["it has no text.", *notes]))
    return Document.from_units(name, units, pages=tuple(pages), blocks=tuple(blocks), notes=tuple(notes))


def _says_something(part: Part) -> bool:
    return bool(part.text.strip() if part.kind in (Kind.CODE, Kind.ITEM) else _ALPHANUMERIC.search(part.text))


def _with_settled_headings(parts: Sequence[Part]) -> Iterator[Part]:
    """What only looks like a heading is one if it heads some text, or is the title. It ranks below the marked ones."""
    marked = 0
    for at, part in enumerate(parts):
        if part.kind is not Kind.HEADING:
            yield part
        elif len(part.text) > LONGEST_UNIT:
            yield replace(part, kind=Kind.PROSE, level=0)
        elif part.level:
            marked = part.level
            yield part
        elif at + 1 < len(parts) and (at == 0 or parts[at + 1].kind is not Kind.HEADING):
            yield replace(part, level=marked + 1, guessed=True)
            marked = marked or int(parts[at + 1].kind is Kind.HEADING)
        else:
            yield replace(part, kind=Kind.PROSE)


def _units(part: Part) -> list[str]:
    line = f"{part.text}\n"
    if part.kind is Kind.HEADING:
        return [f"\n\n{line}"]
    if part.kind is Kind.CODE:
        return _CODE_UNIT.findall(line)
    if part.kind is Kind.ROW and len(line) <= LONGEST_UNIT:  # half a row has lost what it is about
        return [line]
    return split_units(line)
