"""PDF, through PDFium: from printed lines to headings, paragraphs and footnotes."""

import logging
import re
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from statistics import median

import pypdfium2
from pypdfium2 import raw

from dialdoc_agents.common import limits
from dialdoc_agents.common.errors import DialdocError, require
from dialdoc_agents.documents.readers.blocks import SOFT_HYPHEN, Block, looks_like_heading
from dialdoc_agents.documents.readers.lines import Line, join_lines, without_furniture
from dialdoc_agents.documents.readers.pdf_page import Printed, is_scan, printed_lines

logger = logging.getLogger(__name__)

_PDFIUM = threading.Lock()  # it is not thread-safe
_COMPOUND = re.compile(r"\w+-\w+")
_TAKES_A_HYPHEN = re.compile(r"(?i)well|self|non|full|part|long|short|first|third|high|low|half|cross|twenty|forty|\d+")


def pdf_blocks(content: bytes, name: str) -> Iterator[Block]:
    pages, scans, size = [], [], 0
    try:
        with _PDFIUM, pypdfium2.PdfDocument(content) as pdf:
            limits.at_most(len(pdf), limits.PAGES, "pages")
            for number, page in enumerate(pdf, start=1):
                text_page = page.get_textpage()
                size += text_page.count_chars()
                limits.at_most(size, limits.DOCUMENT_CHARACTERS, "characters")
                pages.append(list(printed_lines(text_page, page.get_height())))
                if all(line.in_margin for line in pages[-1]) and is_scan(page):
                    scans.append(str(number))
                page.close()
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        cause = "it is encrypted. Save a copy without the password." if locked else "it is damaged, or is not a PDF."
        raise DialdocError(cause) from error

    sizes: Counter[float] = Counter()
    for line in (line for page in pages for line in page):
        sizes[line.size] += len(line.text)
    body = max(sizes, key=sizes.__getitem__, default=0)
    lines = without_furniture([list(_lines(page, number, body)) for number, page in enumerate(pages, start=1)])
    require(lines and len(scans) < len(pages), "it has no text, only scanned pages or pictures. Run OCR on it first.")
    if scans:
        logger.warning(
            "Skipped page %s of %s: a scan or picture, with no text. OCR can add it.", ", ".join(scans), name
        )
    return join_lines(_with_real_hyphens(list(_notes_last(lines))))


def _lines(page: list[Printed], number: int, body_size: float) -> Iterator[Line]:
    drops = [before.bottom - line.bottom for before, line in zip(page[:1] + page, page, strict=False)]
    # A line that starts in lower case carries a sentence on, so the drop to it is the spacing within a paragraph.
    within = [drop for line, drop in zip(page, drops, strict=True) if line.text[0].islower() and drop >= body_size]
    leading = median(within) if within else min((drop for drop in drops if drop >= body_size), default=body_size)
    note = False
    for line, drop in zip(page, drops, strict=True):
        heading = line.size > 1.12 * body_size or (line.bold and looks_like_heading(line.text))
        spaced = line.marked or drop > 1.25 * leading * max(line.size / max(body_size, 1), 1)
        note = line.marked or (note and line.size < body_size)
        in_margin = line.in_margin or (spaced and line.text == str(number))
        yield Line(line.text, spaced, heading, number, in_margin, line.pieces, note)


def _notes_last(lines: list[Line]) -> Iterator[Line]:
    """Footnotes wait for the end of their section, since the foot of a page may fall inside a sentence."""
    notes: list[Line] = []
    for line in lines:
        if line.heading:
            yield from notes
            notes = []
        if line.note:
            notes.append(line)
        else:
            yield line
    yield from notes


def _with_real_hyphens(lines: list[Line]) -> list[Line]:
    """A hyphen that ends a line was put there by the typesetter, unless the word is known to have one."""
    compounds = {word.lower() for line in lines if "-" in line.text for word in _COMPOUND.findall(line.text)}
    for at, (line, following) in enumerate(pairwise(lines)):
        if line.text.endswith(SOFT_HYPHEN):
            head, tail = re.split(r"\W", line.text[:-1])[-1], re.split(r"\W", following.text)[0]
            if f"{head}-{tail}".lower() in compounds or _TAKES_A_HYPHEN.fullmatch(head) or not tail.islower():
                lines[at] = replace(line, text=f"{line.text[:-1]}-")
    return lines
