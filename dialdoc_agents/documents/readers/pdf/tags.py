"""A tagged PDF, as word processors and browsers save it, says where its paragraphs, list items and tables are."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

from dialdoc_agents.documents.readers.pages import ITEM, joined
from dialdoc_agents.documents.readers.parts import BULLET, clean
from dialdoc_agents.documents.readers.pdf.lines import Line, Printed, Table, lines_of
from dialdoc_agents.documents.readers.rows import spread

_INLINE = re.compile(r"Span|Link|Lbl|Reference|Em|Emphasis|Strong|Quote|Code|Sub|Annot|Formula|Form|Figure|NonStruct")
_TAGGED = 0.7  # the least share of a page's text; running headers have no tags


class _Unsound(Exception):
    """A table's tags disagree with the page."""


class _Cell(NamedTuple):
    lines: list[Line]
    across: int
    down: int
    is_name: bool


def by_tags(page: Any, number: int) -> tuple[list[Printed], list[Any]] | None:
    """What the tags cover, in their order, and the pieces of text left over. None if they can't be relied on."""
    if not (page.structure_tree and page.structure_tree.roots):
        return None
    walk = _Walk(number, page.height)
    for item in page.text_items:
        walk.items[item.mcid].append(item)
    marks = [mark for root in page.structure_tree.roots for mark in _marks(root) if mark in walk.items]
    if len(set(marks)) < len(marks):  # what is on several pages comes with the marks of them all, and takes other text
        return None
    try:
        for root in page.structure_tree.roots:
            walk.element(root)
    except _Unsound:
        return None
    walk.end_block()
    free = [item for items in walk.items.values() for item in items]
    lengths = [sum(len(item.text) for item in items) for items in (free, page.text_items)]
    return (walk.printed, free) if lengths[0] <= max((1 - _TAGGED) * lengths[1], min(200, lengths[1] - 1)) else None


def _marks(element: Any) -> list[int]:
    return [*element.marked_content_ids, *(mark for child in element.children for mark in _marks(child))]


def _under(element: Any, *types: str) -> Iterator[Any]:
    for child in element.children:
        yield from [child] if child.type in types else _under(child, *types)


@dataclass
class _Walk:
    page: int
    height: float
    items: defaultdict[int | None, list[Any]] = field(default_factory=lambda: defaultdict(list))  # not yet placed
    printed: list[Printed] = field(default_factory=list)
    marks: list[int] = field(default_factory=list)  # of the block that is open
    in_item: bool = False

    def element(self, element: Any) -> None:
        is_block = not _INLINE.fullmatch(element.type) and not self.in_item
        if is_block:
            self.end_block()
        if element.type == "Table" and self.table(element):
            return
        self.in_item = self.in_item or element.type == "LI"
        self.marks += element.marked_content_ids
        for child in element.children:
            if child.type in ("L", "Table"):
                self.end_block()
            self.element(child)
        if not _INLINE.fullmatch(element.type):
            self.end_block()

    def end_block(self) -> None:
        runs: list[list[Any]] = []
        for item in (item for mark in sorted(self.marks) for item in self.items.pop(mark, ())):
            if not runs or item.y < runs[-1][-1].y - 1.5 * item.height:  # the top of the next column
                runs.append([])
            runs[-1].append(item)
        lines = [line for run in runs for line in lines_of(run, self.page, self.height)]
        if lines:
            for line in lines:
                line.opens = line is lines[0]
            if self.in_item and not ITEM.match(lines[0].text) and lines[0].place > 0.13:  # its bullet is a drawing
                lines[0].text = f"{BULLET} {lines[0].text}"
        self.printed += lines
        self.marks, self.in_item = [], False

    def lines(self, element: Any) -> list[Line]:
        items = (item for mark in _marks(element) for item in self.items.get(mark, ()))
        return lines_of(items, self.page, self.height)

    def table(self, element: Any) -> bool:
        """False if it has one column, or holds other tables, and so only lays the page out."""
        rows = [list(_under(row, "TD", "TH")) for row in _under(element, "TR")]
        if (
            not (everything := self.lines(element))
            or all(len(row) < 2 for row in rows)
            or any(_under(element, "Table"))
        ):
            return False
        cells = [[_Cell(self.lines(cell), *_spans(cell), cell.type == "TH") for cell in row] for row in rows]
        cells = [row for row in cells if any(cell.lines for cell in row)]
        named = [all(cell.is_name or all(line.bold for line in cell.lines) for cell in row) for row in cells]
        names = [*named, False].index(False)
        grid = _grid(cells)
        has_title = any(sum(map(bool, row)) == 1 for row in grid[: max(0, names - 1)])  # Excel tags a whole sheet
        if not grid or has_title:
            raise _Unsound
        start = len(self.printed)
        for row in rows:
            for cell in row:
                self.element(cell)  # which takes its pieces
        self.printed[start:] = [Table(grid, [self.page] * len(grid), named, names, 0, math.inf, everything[0].y)]
        return True


def _grid(rows: list[list[_Cell]]) -> list[list[str]]:
    """Nothing, unless the cells are printed side by side in the columns that their tags give them."""
    cells = {str(id(cell)): cell for row in rows for cell in row}
    grid = spread([(str(id(cell)), cell.across, cell.down) for cell in row] for row in rows)

    def columns(keys: list[list[str]]) -> list[list[Line]]:
        own = ([cells[key] for key in column if key] for column in zip(*keys, strict=True))
        return [[line for cell in column if cell.across == 1 for line in cell.lines] for column in own]

    full = columns([keys for keys in grid if all(keys)])
    for row, keys in zip(rows, grid, strict=True):
        if not all(keys):  # empty cells may have no tags, so the others go by their place
            if not full or any(cell.down > 1 for cell in cells.values()):
                return []
            places = {_nearest(cell.lines[0], full): str(id(cell)) for cell in row if cell.lines}
            if len(places) < sum(bool(cell.lines) for cell in row):
                return []
            keys[:] = [places.get(at, "") for at in range(len(keys))]
    for left, right in pairwise(filter(None, columns(grid))):
        if max(line.right for line in left) > min(line.left + line.size for line in right):
            return []
    return [[clean(joined([line.text for line in cells[key].lines])) if key else "" for key in keys] for keys in grid]


def _nearest(line: Line, columns: list[list[Line]]) -> int:
    gaps = ([max(line.left - each.right, each.left - line.right, 0) for each in column] for column in columns)
    return min((min(each, default=math.inf), at) for at, each in enumerate(gaps))[1]


def _spans(cell: Any) -> tuple[int, int]:
    across, down = (cell.attributes.get(name) for name in ("ColSpan", "RowSpan"))
    return int(across) if isinstance(across, float) else 1, int(down) if isinstance(down, float) else 1
