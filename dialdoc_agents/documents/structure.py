"""What kind of thing each stretch of a document is."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    HEADING = "heading"
    PROSE = "prose"
    ITEM = "item"
    ROW = "row"
    CODE = "code"


@dataclass(frozen=True, slots=True)
class Block:
    """A heading, paragraph, list item, table row or piece of code: units `first` to `last` of its document."""

    kind: Kind
    first: int
    last: int
    level: int = 0  # of a heading, from 1; otherwise how many lists the block is inside
    marker: str = ""  # an item's bullet, number or tick, with which its text starts
    group: int = 0  # shared by everything inside one outermost list, or one table; 0 outside them
    cells: tuple[str, ...] = ()  # of a row
    header: tuple[str, ...] = ()  # the names of those cells, if the table marks any
    guessed: bool = False  # of a heading that the file doesn't mark as one


def inferred_blocks(units: Sequence[str]) -> tuple[Block, ...]:
    """For text that comes with nothing but its units, as Doc2Dial's does: a heading is a line after a blank one."""
    blocks, first = list[Block](), 0
    headings = [unit.startswith(("\n\n", "\r\n\r\n")) and unit.endswith("\n") for unit in units]
    for index, unit in enumerate(units):
        if headings[index]:
            blocks.append(Block(Kind.HEADING, index, index, level=2 if blocks else 1))
        elif unit.endswith("\n") or index + 1 == len(units) or headings[index + 1]:
            blocks.append(Block(Kind.PROSE, first, index))
        else:
            continue
        first = index + 1
    return tuple(blocks)
