"""PDF, through PDFium."""

import re
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

import pypdfium2
from pypdfium2 import raw

from dialdoc_agents import limits
from dialdoc_agents.errors import DialdocError, require
from dialdoc_agents.files.blocks import Block, clean, looks_like_heading
from dialdoc_agents.files.lines import SOFT_HYPHEN, Line, join_lines, without_furniture

_PDFIUM = threading.Lock()  # it is not thread-safe
_LINE = re.compile(r"\S[^\r\n\x02\ufffe]*(?P<hyphen>[\x02\ufffe])?")  # PDFium's marks for a hyphen that ends a line
_ROW_CHARACTERS = 120
_CELL_GAP = 0.6  # of the line's height; a space is about 0.25
_EDGE = 0.04  # of the page's height: only furniture is printed this far out
_MARGIN = 0.13  # of the page's height


@dataclass(frozen=True)
class _Printed:
    text: str
    bottom: float
    size: float
    bold: bool
    in_margin: bool
    cells: tuple[str, ...]


def pdf_blocks(content: bytes) -> Iterator[Block]:
    try:
        with _PDFIUM, pypdfium2.PdfDocument(content) as pdf:
            require(len(pdf) <= limits.PAGES, f"it has over {limits.PAGES:,} pages.")
            pages = [_read_page(page) for page in pdf]
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        cause = "it is encrypted. Save a copy without the password." if locked else "it is damaged, or is not a PDF."
        raise DialdocError(cause) from error

    sizes: Counter[float] = Counter()
    for line in (line for page in pages for line in page):
        sizes[line.size] += len(line.text)
    body = max(sizes, key=sizes.__getitem__, default=0)
    lines = without_furniture([list(_lines(page, number, body)) for number, page in enumerate(pages, start=1)])
    require(lines, "it has no text, only scanned pages or pictures. Run OCR on it first.")
    return join_lines(lines)


def _read_page(page: pypdfium2.PdfPage) -> list[_Printed]:
    text_page, height = page.get_textpage(), page.get_height()

    def character(offset: int) -> int:
        return int(max(raw.FPDFText_GetCharIndexFromTextIndex(text_page, offset), 0))

    def cells(line: re.Match[str]) -> tuple[str, ...]:
        """The separately placed pieces of a short line, which may be a table's row."""
        if len(line[0]) > _ROW_CHARACTERS or line[0].rstrip().endswith((".", ",")):
            return ()
        spaces = list(re.finditer(r" +(?=\S)", line[0]))
        placed = [s for s in spaces if raw.FPDFText_IsGenerated(text_page, character(line.start() + s.start())) == 1]
        if len(placed) == len(spaces):  # some writers place every word, and then only the width tells
            places = [(character(line.start() + s.start() - 1), character(line.start() + s.end())) for s in placed]
            placed = [space for space, pair in zip(placed, places, strict=True) if _is_gap(text_page, *pair)]
        edges = [0, *(space.end() for space in placed)]
        return tuple(clean(line[0][start:end]) for start, end in pairwise([*edges, len(line[0])]))

    def style(offset: int) -> tuple[float, float, bool]:
        index = character(offset)
        _, bottom, _, top = text_page.get_charbox(index, loose=True)
        run = text_page.get_textobj(index)
        size = run.get_font_size() * abs(run.get_matrix().d) if run else top - bottom
        return bottom, round(size, 1), bool(run and "bold" in run.get_font().get_base_name().lower())

    lines = []
    for match in _LINE.finditer(text_page.get_text_range()):
        if text := clean(match[0].replace("\ufffe", "")):
            (bottom, size, bold), last = style(match.start()), style(match.start() + len(match[0].rstrip()) - 1)
            if size < 10 and not _EDGE < bottom / height < 1 - _EDGE:
                continue
            in_margin = not _MARGIN < bottom / height < 1 - _MARGIN
            text += SOFT_HYPHEN if match["hyphen"] else ""
            lines.append(_Printed(text, bottom, min(size, last[1]), bold and last[2], in_margin, cells(match)))
    page.close()
    return lines


def _is_gap(text_page: pypdfium2.PdfTextPage, before: int, after: int) -> bool:
    (_, bottom, right, top), (left, *_) = (text_page.get_charbox(index, loose=True) for index in (before, after))
    return bool(left - right > _CELL_GAP * (top - bottom))


def _lines(page: list[_Printed], number: int, body_size: float) -> Iterator[Line]:
    drops = [before.bottom - line.bottom for before, line in zip(page[:1] + page, page, strict=False)]
    # A line that starts in lower case carries a sentence on, so the drop to it is the spacing within a paragraph.
    within = [drop for line, drop in zip(page, drops, strict=True) if line.text[0].islower() and drop >= body_size]
    leading = median(within) if within else min((drop for drop in drops if drop >= body_size), default=body_size)
    for line, drop in zip(page, drops, strict=True):
        heading = line.size > 1.12 * body_size or (line.bold and looks_like_heading(line.text))
        spaced = drop > 1.25 * leading * max(line.size / max(body_size, 1), 1)
        yield Line(line.text, spaced, heading, number, line.in_margin, line.cells)
