"""Finds tables in plain text: cells between tabs or bars, or lined up with spaces."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from dialdoc_agents.documents.readers.pages import ITEM, joined
from dialdoc_agents.documents.readers.parts import clean

RULE = re.compile(r"(?=.*[-=_~*\u2500-\u257f]{3})[-=_~*+|: \u2500-\u257f]+")
_FIRST_LINES = 20
_BAR = re.compile(r"[|\u2502]")
_CELL = re.compile(r"\S+(?: \S+)*")
_GAP = re.compile(r"[^\s.?!]  +\S|\S   +\S")  # two spaces after a stop are a typist's


class Table(NamedTuple):
    grid: list[list[str]]
    header_rows: int
    stop: int  # the line after it


def grid_at(lines: Sequence[str], start: int) -> Table | None:
    """The table that starts at line `start`, if one does. Its first lines must show that it is one."""
    return _grid(lines[start : start + _FIRST_LINES], 0) and _grid(lines, start)


def _grid(lines: Sequence[str], start: int) -> Table | None:
    first = lines[start].strip()
    if RULE.fullmatch(first) or (ITEM.match(first) and not first[0].isdigit()):
        return None
    if "\t" in first or _BAR.search(first.strip("|\u2502")):
        rows = _delimited(lines, start, re.compile("\t") if "\t" in first else _BAR)
    elif "  " in first and _GAP.search(ITEM.sub("", first, 1) if ITEM.match(first) else first):
        rows = _lined_up(lines, start)
    else:
        return None
    grid: list[list[str]] = []
    header_rows = 0
    for row in rows:
        if row is None:
            header_rows = header_rows or int(len(grid) == 1)
        elif len(grid) > header_rows and _carries_on(row, grid[-1]):
            grid[-1] = [joined([above, cell]) for above, cell in zip(grid[-1], row, strict=True)]
        else:
            grid.append(row)
    filled = [row for row in grid if sum(map(bool, row)) > 1]
    return Table(grid, header_rows, start + len(rows)) if len(filled) >= 3 - header_rows else None


def _carries_on(row: list[str], above: list[str]) -> bool:
    """Whether a line holds the rest of the cells above it."""
    wrapped_first = row[0][:1].islower() and not above[0][:1].islower()
    return wrapped_first or (not row[0] and (not all(row[1:]) or len(row) == 2 or row[-1][0].islower()))


def _delimited(lines: Sequence[str], start: int, delimiter: re.Pattern[str]) -> list[list[str] | None]:
    """Cells for each line, or None for a rule."""
    following = (lines[at] for at in range(start, len(lines)))
    bars = len(_BAR.findall(lines[start])) if delimiter is _BAR else 0

    def belongs(line: str) -> bool:
        return bool(RULE.fullmatch(line)) or (len(_BAR.findall(line)) == bars if bars else "\t" in line)

    taken = list(takewhile(belongs, following))
    by_eye = "\t\t" in lines[start].strip()  # rather than pasted from a spreadsheet, which may have empty cells
    cut = re.compile("\t+") if by_eye else delimiter
    rows = [None if RULE.fullmatch(line) else [clean(cell) for cell in cut.split(line)] for line in taken]
    cells = [row for row in rows if row]
    width = max(map(len, cells))
    used = [at for at in range(width) if any(row[at : at + 1] not in ([], [""]) for row in cells)]
    return [row and ["".join(row[at : at + 1]) for at in used] for row in rows] if used else []


def _lined_up(lines: Sequence[str], start: int) -> list[list[str] | None]:
    """The table goes on until a line crosses the gutter between two of the first line's cells."""
    columns = [list(cell.span()) for cell in _CELL.finditer(lines[start])]
    rows: list[list[str] | None] = []
    for line in (lines[at] for at in range(start, len(lines))):
        row = [""] * len(columns)
        for cell in () if RULE.fullmatch(line) else _CELL.finditer(line):
            under = [at for at, (left, right) in enumerate(columns) if cell.start() < right and left < cell.end()]
            if len(under) != 1:
                return rows
            row[under[0]] = f"{row[under[0]]} {cell[0]}".strip()
            columns[under[0]] = [min(columns[under[0]][0], cell.start()), max(columns[under[0]][1], cell.end())]
        rows.append(row if any(row) else None)
    return rows
