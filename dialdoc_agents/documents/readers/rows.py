"""Reads a table's rows as lines that carry their column names, since a bare cell answers nothing."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise, zip_longest

from dialdoc_agents.common import limits
from dialdoc_agents.common.errors import require
from dialdoc_agents.documents.readers.parts import Part
from dialdoc_agents.documents.structure import Kind

Grid = Sequence[Sequence[str]]  # a merged cell is repeated in each place that it covers
_FIGURE = re.compile(r"[-+(<>~\u2212]?[$\u20ac\u00a3\u00a5]? ?\.?\d[\d.,:/ -]*[^\d]{0,10}")
_LONGEST_LABEL = 60  # characters
_YEAR = re.compile(r"(?:19|20)\d\d")


def check_columns(count: int) -> None:
    require(count <= limits.COLUMNS, f"one of its tables has over {limits.COLUMNS} columns.")


def spread(rows: Iterable[Iterable[tuple[str, int, int]]]) -> list[list[str]]:
    """The grid of cells that each give their text, and how many columns and rows they cover."""
    cells = list(rows)
    grid: list[dict[int, str]] = [{} for _ in cells]
    for number, row in enumerate(cells):
        column = 0
        for text, across, down in row:
            while column in grid[number]:
                column += 1
            columns = range(column, column + min(max(1, across), limits.COLUMNS // 2))
            check_columns(columns.stop)
            for covered in grid[number : number + min(max(1, down), limits.COLUMNS)]:
                covered.update(dict.fromkeys(columns, text))
    width = max((max(row, default=-1) + 1 for row in grid), default=0)
    return [[row.get(column, "") for column in range(width)] for row in grid]


def table_rows(grid: Grid, header_rows: int, group: int, level: int = 0, *, named: bool = False) -> Iterator[Part]:
    """`header_rows` at the top are marked as column names. `named` tables have them by convention, unmarked."""
    width = max(map(len, grid), default=0)
    check_columns(width)
    rows = [(*row, *[""] * (width - len(row))) for row in grid]
    titles = next((at for at, row in enumerate(rows) if not _is_title(row, header_rows - at, named)), 0)
    yield from (Part(Kind.PROSE, max(row), level, group=group) for row in rows[:titles] if any(row))
    rows, header_rows = rows[titles:], max(0, header_rows - titles)
    depth = 2 if len(rows) > 2 and _divides(rows[0], rows[1]) else 1
    if named and depth == 1 and len(rows) > 2 and _names_again(*rows[:3]):
        groups = [next(filter(None, rows[0][at::-1]), "") for at in range(width)]  # a blank is under the one before
        depth, rows[0] = 2, tuple(groups) if all(rows[1]) else rows[0]
    if 0 < header_rows < len(rows):
        depth = max(depth, header_rows)
    elif not (_names_figures(rows[depth - 1 :]) or (named and len(rows) > 1 and are_names(rows[0]))):
        depth = 0
    head = rows[:depth]
    names = tuple(" ".join(name for name, _ in groupby(filter(None, column))) for column in zip(*head, strict=True))
    for row in rows[depth:]:
        if any(row) and row not in head:  # a header may be repeated on each page
            yield Part(Kind.ROW, _line(row, names), level, group=group, cells=row, header=names)


def sheet_rows(grid: Grid, group: int, *, named: bool = False) -> Iterator[Part]:
    """A sheet's first row names its columns, unless there are only two, which may be labels and values."""
    check_columns(max(map(len, grid), default=0))
    limits.at_most(sum(map(any, grid)), limits.DOCUMENT_UNITS, "rows")
    columns = [column for column in zip_longest(*grid, fillvalue="") if any(column)]
    tables: list[list[Sequence[str]]] = [[]]
    for before, row in pairwise([("",), *zip(*columns, strict=True)]):
        figures_above = any(_FIGURE.match(cell) for above in tables[-1][-1:] for cell in above)
        if not any(before) and figures_above and not named and are_names(row) and any(row):  # a second table
            tables.append([])
        tables[-1] += [row] * any(row)
    for table in tables:
        used = [column for column in zip(*table, strict=True) if any(column)]
        yield from table_rows(list(zip(*used, strict=True)), 0, group, named=named or len(used) > 2)


def _is_title(row: Sequence[str], marked_rows: int, named: bool) -> bool:
    """Empty, one cell across the table, or a lone first cell."""
    lone = not any(row[1:]) and marked_rows != 1 and len(row) > (1 if named else 2)
    return lone or not any(row) or (len(row) > 1 and len(set(row)) == 1)


def are_names(row: Sequence[str]) -> bool:
    return not any(_FIGURE.fullmatch(cell) and not _YEAR.fullmatch(cell) for cell in row)


def _names_again(above: Sequence[str], row: Sequence[str], below: Sequence[str]) -> bool:
    """Whether `row` holds units, or the names under groups, between a sheet's first row and its figures."""
    over_figures = any(name and _FIGURE.fullmatch(cell) for name, cell in zip(row, below, strict=True))
    return over_figures and are_names(row) and (not row[0] or not all(above) or len(set(above)) < len(above))


def _divides(above: Sequence[str], row: Sequence[str]) -> bool:
    """Whether `row` names the columns under each merged cell of `above`."""
    merged = [at for at in range(1, len(above)) if above[at] and above[at] == above[at - 1]]
    corner_is_shared = row[0] in ("", above[0])
    return bool(merged) and corner_is_shared and are_names(row) and all(row[at] != row[at - 1] for at in merged)


def _names_figures(rows: Grid) -> bool:
    """Whether an unmarked first row is words above a column of figures. Two columns may be labels and values."""
    if len(rows) < 3 or len(rows[0]) < 3 or not all(rows[0][1:]) or not are_names(rows[0]):
        return False
    columns = ([cell for cell in column if cell] for column in zip(*rows[1:], strict=True))
    return any(
        len(cells) > 1 and all(map(_FIGURE.fullmatch, cells)) and not (_YEAR.match(name) and _YEAR.match(cells[0]))
        for name, cells in zip(rows[0], columns, strict=True)
    )


def _line(row: Sequence[str], names: Sequence[str]) -> str:
    if len(set(row)) == 1 and len(row) > 2:  # one cell across the table
        return row[0]
    if any(names):
        pairs = (pair for pair, _ in groupby(zip_longest(names, row)))
        line = ", ".join(f"{name.removesuffix(':')}: {cell}" if name else cell for name, cell in pairs if cell)
    elif len(row) == 2 and all(row) and (len(row[0]) < _LONGEST_LABEL or row[0].endswith("?")):
        line = row[0] + (" " if row[0].endswith((":", "?")) else ": ") + row[1]
    else:
        return " | ".join(row).strip(" |")
    return line if line.endswith((".", "?", "!")) else f"{line}."
