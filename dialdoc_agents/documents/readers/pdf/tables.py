"""Checks and mends the tables that liteparse finds."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from dialdoc_agents.documents.readers.pages import ITEM, LEADER, joined
from dialdoc_agents.documents.readers.parts import clean
from dialdoc_agents.documents.readers.pdf.lines import Line, Printed, Table, inside, lines_of, middle

_FIGURES = re.compile(r"[-+(]?[$\u20ac\u00a3]?\d[\d.,]*[%)]?")
_NEAR = 2  # points


def table_of(block: Any, page: Any, items: list[Any], lines: list[Line], above: list[Printed]) -> Table | None:
    """None if it is a boxed paragraph, code, a list or an index. Column names are taken off the end of `above`."""
    rows = [block.header] * bool(block.header) + block.rows
    firsts = [f"{row[0].text} X" for row in rows if row and row[0].text]
    is_list = all((item := ITEM.match(first)) and item.end() == len(first) - 1 for first in firsts) and len(rows[0]) < 3
    is_table = any(sum(bool(cell.text) for cell in row) > 1 for row in rows) and not is_list
    if not is_table or all(line.fixed_width for line in lines) or any(LEADER.search(line.text) for line in lines):
        return None
    rules, box = page.vector_graphics.lines if page.vector_graphics else (), block.bbox
    inner = (rule for rule in rules if box.x + _NEAR < min(rule.x1, rule.x2) < box.x + box.width - _NEAR)
    is_ruled = any(
        abs(rule.x1 - rule.x2) < _NEAR and box.y < (rule.y1 + rule.y2) / 2 < box.y + box.height for rule in inner
    )
    if not is_ruled and sum(len(line.pieces) > 1 for line in lines) <= len(rows) / 2:  # only words stand in line
        return None
    grid = [[lines_of(inside(items, cell.bbox), 0, 1) for cell in row] for row in rows]
    if sum(any(len(line.pieces) > 1 for cell in row for line in cell) for row in grid) > max(1, len(rows) / 4):
        return None  # its cells hold several columns, so it ran two tables together
    texts, bold, heights = list[list[str]](), [], []
    for row, cells in zip(rows, grid, strict=True):
        whole = [_cell_text(cell.text, within) for cell, within in zip(row, cells, strict=True)]
        if is_ruled and not all(whole) and len(own := [p for cell in cells for line in cell for p in line.pieces]) == 1:
            whole = [clean(own[0].text) if cell else "" for cell in cells]  # a label that runs on under empty columns
        parts = _split(cells, is_first=not texts)
        texts += [[joined([line.text for line in cell]) for cell in part] for part in parts] or [whole]
        for part in parts or [cells]:
            bold.append(any(part) and all(line.bold for cell in part for line in cell))
            heights.append(min((line.y for cell in part for line in cell), default=0))
    boxes = [next((cell.bbox for cell in column if cell.bbox), None) for column in zip(*rows, strict=False)]
    marked = bold.index(False) if False in bold else 0
    header_rows = min(marked, 3) or int(bool(block.header) and len(texts[0]) > 2)
    if all(boxes) and all(len(row) == len(boxes) for row in texts):
        centres = [box.x + box.width / 2 for box in boxes if box]
        texts = _with_merged_cells(texts, centres, heights, rules)
        if not header_rows and (names := _names_above(above, lines[0], centres, page)):
            texts, bold, header_rows = [names, *texts], [True, *bold], 1
    left, right = min(line.left for line in lines), max(line.right for line in lines)
    return Table(texts, [lines[0].page] * len(texts), bold, header_rows, left, right, lines[0].y)


def _names_above(above: list[Printed], first: Line, centres: list[float], page: Any) -> list[str]:
    """Bold lines just over the table, in pieces, are its column names."""
    top = first.y
    while above and isinstance(line := above[-1], Line) and line.bold and len(line.pieces) > 1:
        if not 0 < top - line.y < 2.5 * line.size:
            break
        top = above.pop().y
    names = [""] * len(centres)
    for item in sorted((item for item in page.text_items if top - 2 < middle(item) < first.y - 4), key=middle):
        column = min(range(len(centres)), key=lambda at: abs(centres[at] - item.x - item.width / 2))
        names[column] = clean(f"{names[column]} {item.text}")
    return names if top < first.y else []


def _with_merged_cells(
    texts: list[list[str]], xs: list[float], ys: list[float], rules: Sequence[Any]
) -> list[list[str]]:
    """Where a rule stops short of two cells they are one, whose text is repeated in both."""
    down = [(rule.x1, *sorted((rule.y1, rule.y2))) for rule in rules if abs(rule.x1 - rule.x2) < _NEAR]
    across = [(rule.y1, *sorted((rule.x1, rule.x2))) for rule in rules if abs(rule.y1 - rule.y2) < _NEAR]
    columns = _filled([list(column) for column in zip(*_filled(texts, xs, ys, down), strict=True)], ys, xs, across)
    return [list(row) for row in zip(*columns, strict=True)]


def _filled(rows: list[list[str]], xs: list[float], ys: list[float], rules: list[tuple[float, ...]]) -> list[list[str]]:
    between = [[(start, end) for x, start, end in rules if left < x < right] for left, right in pairwise(xs)]
    ruled = [[any(start <= y <= end for start, end in spans) for spans in between] for y in ys]
    usual = list(map(any, zip(*ruled, strict=True)))
    for row, has_rule in zip(rows, ruled, strict=True):
        edges = [0, *(at + 1 for at, rule in enumerate(has_rule) if rule or not usual[at]), len(row)]
        for start, end in pairwise(edges):
            if len(values := set(row[start:end]) - {""}) == 1:
                row[start:end] = [*values] * (end - start)
    return rows


def _cell_text(text: str, lines: list[Line]) -> str:
    """Ours has superscripts and links, but only liteparse can cut a piece of text that runs across two cells."""
    ours = clean(joined([line.text for line in lines]))
    letters = [re.sub(r" <\S+>|[\W_]", "", each) for each in (ours, text)]
    return ours if text and len(letters[0]) == len(letters[1]) else clean(text)


def _split(cells: list[list[Line]], *, is_first: bool) -> list[list[list[Line]]]:
    """The rows that were taken for one: several lines of figures, or plain lines under bold column names."""
    stacked = [cell for cell in cells if len(cell) > 1 and all(_FIGURES.fullmatch(line.text) for line in cell)]
    tops = [cell[0] for cell in cells[1:] if cell]
    named = is_first and len(tops) > 1 and all(top.bold for top in tops) and len(cells[0]) > 0
    if len(stacked) > 1:
        levels = [line.y for line in stacked[0]]
    elif named and all(line.y > tops[0].y + line.size for line in cells[0]) and cells[1][-1:] != tops[:1]:
        levels = [tops[0].y, *(line.y for line in cells[0])] if not all(x.bold for c in cells for x in c) else []
    else:
        return []

    def on(level: float, cell: list[Line]) -> list[Line]:
        is_shared = len(cell) == 1 and len(stacked) > 1
        return [line for line in cell if is_shared or level == min(levels, key=lambda y: abs(y - line.y))]

    return [[on(level, cell) for cell in cells] for level in levels]
