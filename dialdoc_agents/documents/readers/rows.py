"""Reads a table's rows as lines that carry their column names, since a bare cell answers nothing."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest

from dialdoc_agents.common import limits
from dialdoc_agents.common.errors import require
from dialdoc_agents.documents.readers.parts import Part
from dialdoc_agents.documents.structure import Kind

Grid = Sequence[Sequence[str]]  # a merged cell is repeated in each place that it covers
_FIGURE = re.compile(r"[-+(<>~\u2212]?[$\u20ac\u00a3\u00a5]? ?\.?\d")
_YEAR = re.compile(r"(?:19|20)\d\d")


def check_columns(count: int) -> None:
    require(count <= limits.COLUMNS, f"one of its tables has over {limits.COLUMNS} columns.")


def table_rows(grid: Grid, header_rows: int, group: int, level: int = 0) -> Iterator[Part]:
    """`header_rows` is how many rows at the top the file marks as column names."""
    width = max(map(len, grid), default=0)
    check_columns(width)
    rows = [(*row, *[""] * (width - len(row))) for row in grid]
    titles = next((at for at, row in enumerate(rows) if not _is_title(row, width, at < header_rows)), 0)
    yield from (Part(Kind.PROSE, max(row), level, group=group) for row in rows[:titles] if any(row))
    rows, header_rows = rows[titles:], max(0, header_rows - titles)
    header_rows = header_rows if 0 < header_rows < len(rows) else int(_names_figures(rows))
    head = rows[:header_rows]
    names = tuple(" ".join(name for name, _ in groupby(filter(None, column))) for column in zip(*head, strict=True))
    for row in rows[header_rows:]:
        if any(row) and row not in head:  # a header may be repeated on each page
            yield Part(Kind.ROW, _line(row, names), level, group=group, cells=row, header=names)


def _is_title(row: Sequence[str], width: int, marked: bool) -> bool:
    """Empty, one cell across the table, or a lone first cell."""
    return not any(row) or (width > 1 and len(set(row)) == 1) or (width > 2 and not marked and not any(row[1:]))


def _names_figures(rows: Grid) -> bool:
    """Whether an unmarked first row is words above a column of figures. Two columns may be labels and values."""
    if len(rows) < 3 or len(rows[0]) < 3 or not all(rows[0][1:]):
        return False
    if any(_FIGURE.match(name) and not _YEAR.fullmatch(name) for name in rows[0]):
        return False
    columns = ([cell for cell in column if cell] for column in zip(*rows[1:], strict=True))
    return any(
        len(cells) > 1 and all(map(_FIGURE.match, cells)) and not (_YEAR.match(name) and _YEAR.match(cells[0]))
        for name, cells in zip(rows[0], columns, strict=True)
    )


def _line(row: Sequence[str], names: Sequence[str]) -> str:
    if len(set(row)) == 1 and len(row) > 2:  # one cell across the table
        return row[0]
    if any(names):
        pairs = (pair for pair, _ in groupby(zip_longest(names, row)))
        line = ", ".join(f"{name.removesuffix(':')}: {cell}" if name else cell for name, cell in pairs if cell)
    elif len(row) == 2 and all(row):
        line = row[0] + (" " if row[0].endswith((":", "?")) else ": ") + row[1]
    else:
        return " | ".join(row).strip(" |")
    return line if line.endswith((".", "?", "!")) else f"{line}."
