"""Drops what is printed around a PDF's text: page numbers, and running headers and footers."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from dialdoc_agents.documents.readers.pages import PAGE_NUMBER
from dialdoc_agents.documents.readers.pdf.lines import Line, Printed

_MARGIN = 0.13  # of the page's height
_EDGE = 0.06
_MOST_LINES = 3  # in one margin
LARGER = 1.12  # than the body text, for a heading


def body_size(printed: Iterable[Printed]) -> float:
    sizes: Counter[float] = Counter()
    for line in printed:
        if isinstance(line, Line):
            sizes[line.size] += len(line.text) // (4 if line.fixed_width else 1)
    return max(sizes, key=sizes.__getitem__, default=10)


def without_margins(pages: Sequence[Sequence[Printed]]) -> list[Printed]:
    body = body_size(each for page in pages for each in page)
    slots = defaultdict(list)  # the outer lines at each height
    for line in (line for page in pages for line in _outer(page)):
        slots[round(line.y / 4)].append(line)
    dropped = {id(line) for lines in slots.values() for line in _running(lines, len(pages), body)}
    return [each for page in pages for each in page if id(each) not in dropped]


def _outer(page: Sequence[Printed]) -> list[Line]:
    """The lines at the top and bottom that a gap sets apart from the rest."""
    lines = sorted((each for each in page if isinstance(each, Line)), key=lambda line: line.y)
    outer = []
    for inwards in (lines, lines[::-1]):
        apart = 0
        for count, (line, inner) in enumerate(zip(inwards[: 2 * _MOST_LINES], [*inwards[1:], None], strict=False), 1):
            is_folio = count == 1 and inwards is not lines and line.place > 0.75 and line.text == str(line.page)
            if _MARGIN < line.place < 1 - _MARGIN and not is_folio:
                break
            if inner is None or abs(inner.y - line.y) > 1.7 * line.size:
                apart = count
        outer += inwards[:apart]
    return list({id(line): line for line in outer}.values())


def _running(lines: list[Line], pages: int, body: float) -> list[Line]:
    """Which of the outer lines at one height are furniture."""
    small = [line for line in lines if not _is_large(line, body) and any(map(str.isalnum, line.text))]
    counts = Counter(map(_wording, small))
    found = [line for line in small if _has_folio(line, body) or counts[_wording(line)] >= max(2, min(3, pages / 2))]
    if len(found) >= max(3, 0.7 * len(small)):  # so the rest are the headers of chapters of a page or two
        found = small
    large = [line for line in lines if _is_large(line, body)]
    letterhead = len(large) >= max(3, 0.8 * pages) and len({line.text for line in large}) == 1
    return found + large[1:] * letterhead


def _is_large(line: Line, body: float) -> bool:
    """Enough to be a heading, and where one may stand."""
    return line.size > LARGER * body and _EDGE < line.place < 0.9


def _wording(line: Line) -> str:
    """Without its numbers, unless it may be a heading such as "Week 2"."""
    may_head = line.place < 0.5 and (line.bold or len(line.text.split()) < 3)
    return line.text if may_head else re.sub(r"\d+", "", line.text)


def _has_folio(line: Line, body: float) -> bool:
    """Whether it is a page number, alone or at a distance from a title."""
    ends = (line.pieces[0], line.pieces[-1])
    is_slight = len(line.pieces) == 1 or line.size < body or line.place < 0.08 or line.place > 0.92
    return is_slight and any(PAGE_NUMBER.fullmatch(piece.text) for piece in ends)
