"""Gathers pieces of text into printed lines."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from dialdoc_agents.documents.readers.inline import raised
from dialdoc_agents.documents.readers.parts import visible
from dialdoc_agents.documents.readers.pdf.glyphs import size_of

_BOLD = re.compile(r"bold|black|heavy|demi|-medi\b|^(?:CM|SF)(?:BX|B\d)", re.IGNORECASE)
_FIXED_WIDTH = re.compile(r"mono|cour|consol|menlo|typewriter|MonL|^(?:CM|SF)\w*TT", re.IGNORECASE)
_CELL_GAP = 1.0  # of the font's size; a space is about 0.3


class Piece(NamedTuple):
    """Part of a line, between wide gaps."""

    text: str
    left: float
    right: float


@dataclass(slots=True)
class Line:
    text: str
    pieces: list[Piece]
    left: float
    right: float
    y: float  # of its middle, in points from the top
    size: float
    bold: bool
    fixed_width: bool
    page: int
    place: float  # y, as a share of the page's height
    opens: bool | None = None  # whether a block starts here, if the file's tags say


@dataclass
class Table:
    rows: list[list[str]]
    pages: list[int]  # of each row
    bold: list[bool]  # whether each row is set as column names are
    header_rows: int
    left: float = 0
    right: float = 0
    y: float = 0


Printed = Line | Table


def inside(items: Iterable[Any], box: Any) -> list[Any]:
    if box is None:
        return []
    top, bottom = box.y - 1, box.y + box.height + 1
    rows = [item for item in items if top <= item.y + item.height / 2 <= bottom]
    return [item for item in rows if box.x - 1 <= item.x + item.width / 2 <= box.x + box.width + 1]


def middle(item: Any) -> float:
    return float(item.y + item.height / 2)


def lines_of(items: Iterable[Any], page: int, height: float) -> list[Line]:
    rows: list[list[Any]] = []
    for item in sorted((item for item in items if item.text.strip()), key=middle):
        if rows and middle(item) - middle(rows[-1][-1]) < 0.5 * max(size_of(item), size_of(rows[-1][-1])):
            rows[-1].append(item)
        else:
            rows.append([item])
    lines = (_line(sorted(row, key=lambda item: item.x), page, height) for row in rows)
    return [line for line in lines if line.text]


@lru_cache(1024)
def _style(font: str | None) -> tuple[bool, bool]:
    """Whether it is bold, and whether its letters are equally wide."""
    name = (font or "").rpartition("+")[2]
    return bool(_BOLD.search(name)), bool(_FIXED_WIDTH.search(name))


def _line(items: list[Any], page: int, height: float) -> Line:
    main = max(items, key=lambda item: item.width)
    size = size_of(main)
    # A piece has the font of its first letter, so the width of its letters is checked too.
    fixed = all(_style(each.font_name)[1] and each.width > 0.49 * size * len(each.text) for each in items)
    pieces: list[Piece] = []
    for item in items:
        text, gap = item.text.strip(), item.x - pieces[-1].right if pieces else 0
        is_raised = size_of(item) < 0.87 * size and middle(item) < middle(main) - size / 10
        text = raised(text) if is_raised else text
        if pieces and gap < _CELL_GAP * size:
            before = pieces.pop()
            apart = gap > 0.15 * size and not (text[0] in ",.;)\u2044" and gap < 0.3 * size)
            pieces.append(Piece(before.text + " " * apart + text, before.left, item.x + item.width))
        else:
            pieces.append(Piece(text, item.x, item.x + item.width))
    text = pieces[0].text
    for piece in pieces[1:]:
        column = round((piece.left - pieces[0].left) * len(main.text) / max(main.width, 1)) if fixed else 0
        text = f"{text} ".ljust(min(column, 200)) + piece.text
    bold = all(_style(item.font_name)[0] for item in items if item.width > size or item is main)
    text = visible(text).strip() + "\xad" * text.endswith("\xad")
    return Line(
        text,
        pieces,
        pieces[0].left,
        pieces[-1].right,
        middle(main),
        round(size, 1),
        bold,
        fixed,
        page,
        middle(main) / height,
    )
