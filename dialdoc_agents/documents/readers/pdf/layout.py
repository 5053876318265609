"""A page as lines and tables, in reading order."""

from bisect import bisect_right
from collections import Counter
from typing import Any

from dialdoc_agents.documents.readers.pdf.lines import Line, Printed, inside, lines_of, middle
from dialdoc_agents.documents.readers.pdf.open_tables import with_open_tables
from dialdoc_agents.documents.readers.pdf.tables import table_of
from dialdoc_agents.documents.readers.pdf.tags import by_tags

_COLUMN_LINES = 6  # of prose that start at one place, to make a column
_INDENT = 25  # points


def printed_on(page: Any, number: int, drawn: str) -> list[Printed]:
    """`drawn` is its text in the order of the file."""
    tagged = by_tags(page, number)
    printed, free = tagged or _by_blocks(page, number)
    for line in lines_of((item for item in free if not item.rotation), number, page.height):
        above = [(each.y, at + 1) for at, each in enumerate(printed) if _is_above(each, line)]
        printed.insert(max(above, default=(0, 0))[1], line)
    return ([] if tagged else _by_columns(printed, page.width)) or with_open_tables(printed, drawn)


def _by_blocks(page: Any, number: int) -> tuple[list[Printed], list[Any]]:
    """What liteparse's blocks cover, and the pieces of text left over."""
    blocks = page.blocks or ()
    taken = {index for block in blocks if block.kind != "table" for index in block.text_item_indices}
    if any(block.kind == "table" and not block.bbox.height for block in blocks if block.bbox):
        # It found part of a table but not its place, and took the other columns for paragraphs. Rows stay whole.
        rest = lines_of((item for index, item in enumerate(page.text_items) if index not in taken), number, 1)
        rows = [line for line in rest if len(line.pieces) > 1 and line.right - line.left > page.width / 2]
        taken = {at for at in taken if all(abs(middle(page.text_items[at]) - row.y) > row.size / 2 for row in rows)}
    free = [item for index, item in enumerate(page.text_items) if index not in taken]
    printed: list[Printed] = []
    for block in blocks:
        items = [page.text_items[index] for index in block.text_item_indices if index in taken]
        if block.kind == "table":
            placed = set(map(id, items := inside(free, block.bbox)))
            free = [item for item in free if id(item) not in placed]
        lines = lines_of(items, number, page.height)
        table = table_of(block, page, items, lines, printed) if block.kind == "table" and lines else None
        printed += [table] if table else lines
    return printed, free


def _is_above(each: Printed, line: Line) -> bool:
    return each.y < line.y and each.left < line.right + 50 and line.left < each.right + 50


def _by_columns(printed: list[Printed], width: float) -> list[Printed]:
    """liteparse may go across columns where they all have a gap. Each is read down to whatever spans them.

    Nothing, if the page has one column.
    """
    prose = [each for each in printed if isinstance(each, Line) and len(each.text) > 25 and len(each.pieces) == 1]
    narrow = [line for line in prose if 0.2 * width < line.right - line.left < 0.5 * width]
    starts = Counter(round(line.left) for line in narrow)
    gutters, edge = [], 0.0
    for left in sorted(starts):
        column = sorted(line.right for line in narrow if left - 1 <= line.left < left + _INDENT)
        if left > edge and len(column) >= _COLUMN_LINES:
            gutters.append(left - 2)
            edge = column[len(column) // 2]
    if len(gutters) < 2:
        return []

    def spans(each: Printed) -> bool:
        return any(each.left < gutter - _INDENT and gutter + 5 < each.right for gutter in gutters[1:])

    bands = sorted(each.y for each in printed if spans(each))

    def order(each: Printed) -> tuple[int, int, float]:
        column = 0 if spans(each) else 1 + bisect_right(gutters[1:], (each.left + each.right) / 2)
        return bisect_right(bands, each.y), column, round(each.y / 3)

    return sorted(printed, key=order)
