"""Tables: finding one among printed lines, and reading its rows as sentences."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from dialdoc_agents.documents.readers.blocks import Block, joined

_FIGURE = re.compile(r"(?!(?:19|20)\d\d)[$\u20ac\u00a3\d]")
_FEWEST_ROWS = 3
_ROW_LINES = 40
_MOST_COLUMNS = 60


@dataclass(frozen=True)
class Piece:
    """Part of a line, between wide gaps. Its edges are in points, characters or tab stops."""

    text: str
    left: float
    right: float


@dataclass
class Row:
    lines: range
    pieces: list[Piece] = field(default_factory=list)
    cells: list[str] = field(default_factory=list)


def table(rows: Sequence[Sequence[str]], pages: Sequence[int | None] = ()) -> Iterator[Block]:
    """Each row as a sentence that carries its column names, since a bare cell answers nothing."""
    filled = [row for row in rows if any(row)]
    names = filled[0] if len(filled) > 1 and _is_header(filled[0]) else ()
    for row, page in zip_longest(rows, pages):
        cells = zip_longest(names, row) if row != names else ()  # a header may be repeated on each page
        if line := ", ".join(f"{name}: {cell}" if name else cell for name, cell in cells if cell):
            stop = "" if line.endswith((".", "?", "!")) else "."
            yield Block(line + stop, pages=((0, page),) if page else (), row=True)


def _is_header(row: Sequence[str]) -> bool:
    """Column names are short, and are not figures, years apart."""
    return len(row) > 1 and not _FIGURE.match("".join(row[1:])) and all(len(cell.split()) <= 7 for cell in row)


def grid_at(lines: Sequence[Sequence[Piece]], start: int) -> list[Row]:
    """The rows of the table that starts at line `start`, if one does."""
    rows = _rows(lines, start) if len(lines[start]) > 1 else []
    while rows and len(_columns(rows[-1].pieces)) < 2:  # a short line under the table
        rows.pop()
    if sum(len(_columns(row.pieces)) > 1 for row in rows) < _FEWEST_ROWS:
        return []
    for column in _columns([piece for row in rows for piece in row.pieces]):
        texts = [joined(piece.text for piece in row.pieces if _overlap(piece, column)) for row in rows]
        # Two stretches that no row uses both of are one column, with a centred heading.
        is_new = not rows[0].cells or any(text and row.cells[-1] for row, text in zip(rows, texts, strict=True))
        for row, text in zip(rows, texts, strict=True):
            row.cells.append(text if is_new else row.cells.pop() + text)
    return rows


def _rows(lines: Sequence[Sequence[Piece]], start: int) -> list[Row]:
    """A table goes on until a line crosses the gutter between two columns. A row ends on a return to the first."""
    rows: list[Row] = []
    for at in range(start, len(lines)):
        pieces, guides = lines[at], [_columns(row.pieces) for row in rows[:1] + rows[-2:]]
        if not 0 < len(pieces) <= _MOST_COLUMNS:
            break
        if any(sum(_overlap(piece, cell) for cell in row) > 1 for row in guides for piece in pieces):
            break
        if rows and not _opens_row(pieces[0], rows[-1], lines[start][0]):
            if len(rows[-1].lines) == _ROW_LINES:
                break
            rows[-1].lines = range(rows[-1].lines.start, at + 1)
        else:
            rows.append(Row(range(at, at + 1)))
        rows[-1].pieces += pieces
    return rows


def _opens_row(piece: Piece, row: Row, corner: Piece) -> bool:
    carries_on = piece.text[0].islower() and not row.pieces[0].text[0].islower()
    return piece.left < corner.right <= row.pieces[-1].left and not carries_on


def _overlap(one: Piece, other: Piece) -> bool:
    return one.left <= other.right and other.left <= one.right


def _columns(pieces: Sequence[Piece]) -> list[Piece]:
    """The stretches that the pieces cover, from left to right."""
    columns: list[Piece] = []
    for piece in sorted(pieces, key=lambda piece: piece.left):
        if columns and _overlap(piece, columns[-1]):
            columns[-1] = Piece("", columns[-1].left, max(columns[-1].right, piece.right))
        else:
            columns.append(piece)
    return columns
