"""Rebuilds paragraphs from lines: the same job for hard-wrapped text and for PDF pages."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from dialdoc_agents.documents.readers.blocks import (
    BULLET,
    Block,
    check_source,
    clean,
    looks_like_heading,
    with_its_break,
)
from dialdoc_agents.documents.readers.tables import Piece, grid_at, table

_ITEM = re.compile(r"(?P<bullet>[-*+\u2022\u25e6\u25aa\u25cf\u2013\uf0b7\uf0a7]) +|\(?\d{1,2}[.)] +")
_PAGE_NUMBER = re.compile(r"[-\u2013 ]*(?:page )?#(?: ?(?:of|/) ?#)?[-\u2013 ]*", re.IGNORECASE)
_PIECE = re.compile(r"\S+(?: {1,2}\S+)*")
_CONTENTS = re.compile(r"(?:table of )?contents", re.IGNORECASE)
_LEADER = re.compile(r"(?:\. ?){5}")
_LAST_NUMBER = re.compile(r"\b\d{1,4}$")
_LINES_WITHOUT_LEADERS = 8  # in a table of contents, chapters often have none
_MARGIN_LINES = 2
_RULE = re.compile(r"[-=_~*]{3}[-=_~* ]*")


@dataclass(frozen=True)
class Line:
    text: str
    spaced: bool = False  # there is a gap above it
    heading: bool | None = None  # None where the format doesn't say
    page: int | None = None
    in_margin: bool = True  # False where the format shows that it is in the body of the page
    pieces: tuple[Piece, ...] = ()
    note: bool = False  # part of a footnote


def without_furniture(pages: Sequence[Sequence[Line]]) -> list[Line]:
    """Drops page numbers, and running headers and footers: outer lines that recur on half of the pages."""

    def outer(page: Sequence[Line]) -> dict[int, str]:
        places = {*range(len(page))[:_MARGIN_LINES], *range(len(page))[-_MARGIN_LINES:]}
        return {at: re.sub(r"\d+", "#", page[at].text) for at in places if page[at].in_margin}

    counts = Counter(text for page in pages for text in set(outer(page).values()))
    lines = []
    for page in pages:
        dropped = {
            at
            for at, text in outer(page).items()
            if _PAGE_NUMBER.fullmatch(text) or counts[text] >= max(2, len(pages) / 2 - 1)
        }
        kept = [line for at, line in enumerate(page) if at not in dropped]
        lines += [replace(line, spaced=False) for line in kept[:1]] + kept[1:]
    return lines


def _breaks(before: Line, line: Line, width: int) -> bool:
    if line.spaced or bool(line.heading) != bool(before.heading):
        return True
    if line.heading:
        return not line.text[0].islower()
    ended, item = before.text.endswith(tuple(".?!:;")), _ITEM.match(line.text)
    had_room = len(before.text) + len(line.text.split()[0]) < 0.8 * width  # so the writer ended that line
    if item:
        return ended or had_room or bool(item["bullet"])
    if len(before.text) < width / 2 and len(line.text) < width / 2 and not line.text.endswith("."):
        return True  # a list whose bullets are drawings
    return had_room and not line.text[0].islower() and not before.text.endswith(",")


def _without_contents(lines: Sequence[Line]) -> list[Line]:
    """Drops a table of contents: that heading, and under it lines with dotted leaders and rising page numbers."""
    start = next((at for at, line in enumerate(lines) if _CONTENTS.fullmatch(line.text)), len(lines))
    end, numbers = start, list[int]()
    for at in range(start + 1, len(lines)):
        leader, number = _LEADER.search(lines[at].text), _LAST_NUMBER.search(lines[at].text)
        if at > end + _LINES_WITHOUT_LEADERS:
            break
        set_apart = lines[at].pieces and lines[at].pieces[-1].text.isdigit()
        if leader or (numbers and at == end + 1 and set_apart):
            end = at
            numbers += [int(number[0])] if number else []
    rising = numbers[:10] == sorted(numbers[:10])  # a list of figures may follow, and start again
    return [*lines[:start], *lines[end + 1 :]] if numbers and rising else list(lines)


def join_lines(lines: Sequence[Line]) -> Iterator[Block]:
    lines = _without_contents(lines)
    lengths = sorted(len(line.text) for line in lines)
    width = lengths[len(lengths) * 9 // 10] if lines else 0
    pieces = [() if _ITEM.match(line.text) or (line.heading and not line.pieces[1:]) else line.pieces for line in lines]
    start = at = 0
    while at < len(lines):
        if not (grid := grid_at(pieces, at)):
            at += 1
            continue
        yield from _paragraphs(lines[start:at], width, before_table=True)
        yield from table([row.cells for row in grid], [lines[row.lines.start].page for row in grid])
        start = at = grid[-1].lines.stop
    yield from _paragraphs(lines[start:], width)


def _paragraphs(lines: Sequence[Line], width: int, *, before_table: bool = False) -> Iterator[Block]:
    wrapped = any(line.text[0].islower() for line in lines)
    groups: list[list[Line]] = []
    for line in lines:
        if not groups or not wrapped or _breaks(groups[-1][-1], line, width):
            groups.append([])
        groups[-1].append(line)
    in_list = False
    for group, following in zip(groups, [*groups[1:], None], strict=False):
        text, pages = "", []
        for line in group:
            if line.page is not None:
                pages.append((len(text), line.page))
            text += with_its_break(line.text)
        text, heading = clean(text), group[0].heading
        if (item := _ITEM.match(text)) and item["bullet"]:
            text = BULLET + text[item.end() :]
        elif not heading and len(group) == 1 and in_list and len(text) < width / 2 and not item:
            text = BULLET + text
        in_list = text.endswith(":") or (
            text.startswith(BULLET) and not item and not (following and following[0].spaced)
        )
        if heading is None:
            leads_on = (following[0].text.endswith(".") or not item) if following else before_table
            heading = len(group) == 1 and leads_on and looks_like_heading(text)
        yield Block(text, heading, tuple(pages))


def _pieces(lines: list[str]) -> Iterator[tuple[Piece, ...]]:
    """Lines with equally many tabs are a pasted spreadsheet, which may have empty cells. Others are lined up by eye."""
    for tabbed, group in groupby(lines, key=lambda line: "\t" in line.strip()):
        rows = list(group)
        gap = "\t" if len({row.count("\t") for row in rows}) == 1 else "\t+"
        for row in rows:
            by_tabs = (Piece(clean(cell), at, at + 0.5) for at, cell in enumerate(re.split(gap, row)))
            by_spaces = (Piece(clean(cell[0]), *cell.span()) for cell in _PIECE.finditer(row))
            yield tuple(piece for piece in (by_tabs if tabbed else by_spaces) if piece.text)


def text_blocks(text: str) -> Iterator[Block]:
    check_source(text)
    pages = []
    for page in text.split("\f"):
        lines: list[Line] = []
        spaced = False
        for original, pieces in zip(page.splitlines(), _pieces(page.splitlines()), strict=True):
            raw = clean(original)
            if _RULE.fullmatch(raw) and lines and not spaced:
                lines[-1] = replace(lines[-1], heading=looks_like_heading(lines[-1].text))
            elif raw and not _RULE.fullmatch(raw):
                lines.append(Line(raw, spaced, pieces=pieces))
            spaced = not raw
        pages.append(lines)
    return join_lines(without_furniture(pages) if len(pages) > 1 else pages[0])
