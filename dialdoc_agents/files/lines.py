"""Rebuilds paragraphs from lines: the same job for hard-wrapped text and for PDF pages."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from dialdoc_agents.files.blocks import BULLET, Block, clean, looks_like_heading, table

SOFT_HYPHEN = "\u00ad"
_ITEM = re.compile(r"(?P<bullet>[-*+\u2022\u25e6\u25aa\u25cf\u2013\uf0b7\uf0a7]) +|\(?\d{1,2}[.)] +")
_PAGE_NUMBER = re.compile(r"[-\u2013 ]*(?:page )?#(?: ?(?:of|/) ?#)?[-\u2013 ]*", re.IGNORECASE)
_CELL_GAP = re.compile(r" *\t\s*| {3,}")
_MARGIN_LINES = 2
_RULE = re.compile(r"[-=_~*]{3,}")


@dataclass(frozen=True)
class Line:
    text: str
    spaced: bool = False  # there is a gap above it
    heading: bool | None = None  # None where the format doesn't say
    page: int | None = None
    in_margin: bool = True  # False where the format shows that it is in the body of the page
    cells: tuple[str, ...] = ()  # its pieces, if wide gaps part them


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


def join_lines(lines: Sequence[Line]) -> Iterator[Block]:
    """Three or more lines running with the same number of cells are a table."""
    lengths = sorted(len(line.text) for line in lines)
    width = lengths[len(lengths) * 9 // 10] if lines else 0
    prose: list[Line] = []
    for count, group in groupby(lines, key=lambda line: 0 if _ITEM.match(line.text) else len(line.cells)):
        rows = list(group)
        if count < 2 or len(rows) < 3:
            prose += rows
            continue
        yield from _paragraphs(prose, width, before_table=True)
        blocks, prose = table([row.cells for row in rows]), []
        for block, row in zip(blocks, rows[-len(blocks) :], strict=True):
            yield replace(block, pages=((0, row.page),) if row.page else ())
    yield from _paragraphs(prose, width)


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
            text += line.text if re.search(rf"\w[-{SOFT_HYPHEN}]$", line.text) else f"{line.text} "
        text, heading = clean(text), group[0].heading
        if (item := _ITEM.match(text)) and item["bullet"]:
            text = BULLET + text[item.end() :]
        elif not heading and len(group) == 1 and in_list and len(text) < width / 2 and not item:
            text = BULLET + text
        in_list = text.endswith(":") or (text.startswith(BULLET) and not (following and following[0].spaced))
        if heading is None:
            leads_on = (following[0].text.endswith(".") or not item) if following else before_table
            heading = len(group) == 1 and leads_on and looks_like_heading(text)
        yield Block(text, heading, tuple(pages))


def text_blocks(text: str) -> Iterator[Block]:
    pages = []
    for page in text.split("\f"):
        lines: list[Line] = []
        spaced = False
        for original in page.splitlines():
            raw = clean(original)
            if _RULE.fullmatch(raw) and lines and not spaced:
                lines[-1] = replace(lines[-1], heading=looks_like_heading(lines[-1].text))
            elif raw and not _RULE.fullmatch(raw):
                lines.append(Line(raw, spaced, cells=tuple(map(clean, _CELL_GAP.split(original.strip())))))
            spaced = not raw
        pages.append(lines)
    return join_lines(without_furniture(pages) if len(pages) > 1 else pages[0])
