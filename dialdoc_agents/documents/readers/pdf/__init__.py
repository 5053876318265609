"""PDF. liteparse finds the text, its reading order and the tables; the rest is rebuilt from how lines are printed."""

import threading
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import liteparse
import pypdfium2
from pypdfium2 import raw

from dialdoc_agents.common import limits
from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.documents.readers.parts import Part
from dialdoc_agents.documents.readers.pdf import ocr
from dialdoc_agents.documents.readers.pdf.glyphs import add_annotations, erase_contents, erase_struck, restore, upright
from dialdoc_agents.documents.readers.pdf.layout import printed_on
from dialdoc_agents.documents.readers.pdf.lines import Printed
from dialdoc_agents.documents.readers.pdf.margins import without_margins
from dialdoc_agents.documents.readers.pdf.paragraphs import parts_of

_PDFIUM = threading.Lock()  # it is not thread-safe
_BATCH = 50  # pages


def read_pdf(content: bytes) -> tuple[list[Part], list[str]]:
    """Its parts, and notes on the pages that could not be read."""
    content = content[max(0, content.find(b"%PDF-", 0, 1024)) :]  # liteparse knows a PDF by its first bytes
    reading = _Reading()
    try:
        with _PDFIUM, pypdfium2.PdfDocument(content) as pdf:
            limits.at_most(count := len(pdf), limits.PAGES, "pages")
            for page in _parsed(content):
                reading.add(pdf, page, page.page_num)
    except (pypdfium2.PdfiumError, liteparse.ParseError) as error:
        locked = getattr(error, "err_code", None) in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        cause = "it is encrypted. Save a copy without the password." if locked else "it is damaged, or is not a PDF."
        raise DialdocError(cause) from error
    notes = [f"{_pages(reading.scans)} scanned or drawn, and not read. {ocr.HOW_TO_INSTALL}"] if reading.scans else []
    if damaged := sorted({*range(1, count + 1)} - {*reading.pages, *reading.scans}):
        notes.append(f"{_pages(damaged)} damaged, and not read.")
    return parts_of(without_margins(list(reading.pages.values()))), notes


@dataclass
class _Reading:
    pages: dict[int, list[Printed]] = field(default_factory=dict)
    scans: list[int] = field(default_factory=list)  # that were not read
    characters: int = 0
    in_contents: bool = False

    def add(self, pdf: pypdfium2.PdfDocument, page: Any, number: int, *, is_copy: bool = False) -> None:
        """A page that is scanned or turned is read from a copy that has upright text."""
        with closing(pdf[page.page_num - 1]) as source:
            glyphs, copy = source.get_textpage(), None
            self.characters += glyphs.count_chars()
            limits.at_most(self.characters, limits.DOCUMENT_CHARACTERS, "characters")
            if not is_copy and ocr.is_needed(page, source):
                if not ocr.is_installed():
                    self.scans.append(number)
                    return
                copy = ocr.as_text_page(source)
            elif not is_copy:
                copy = upright(pdf, page, glyphs)
            if copy:
                with pypdfium2.PdfDocument(copy) as copied:
                    for again in _parsed(copy):
                        self.add(copied, again, number, is_copy=True)
                return
            text = glyphs.get_text_range()
            restore(page, glyphs, text)
            self.in_contents = erase_contents(page, glyphs, text, goes_on=self.in_contents)
            erase_struck(page, glyphs)
            add_annotations(page, text)
            self.pages[number] = printed_on(page, number, text)


def _parsed(content: bytes) -> Iterator[Any]:
    parser = liteparse.LiteParse(
        ocr_enabled=False,  # its own OCR downloads data
        quiet=True,
        max_pages=limits.PAGES,
        continue_on_page_error=True,
        skip_diagonal_text=True,  # watermarks
        keep_headers_footers=True,  # it would drop headings that differ only in a number
        extract_blocks=True,
        extract_text_metadata=True,
        extract_annotations=True,
        extract_form_fields=True,
        extract_vector_graphics=True,
        extract_structure_tree=True,
        extract_links=False,
    )
    for batch in parser.parse_batches(content, _BATCH):
        yield from batch.result.pages


def _pages(numbers: list[int]) -> str:
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][-1] == number - 1:
            runs[-1][1:] = [number]
        else:
            runs.append([number])
    listed = ", ".join("-".join(map(str, run)) for run in runs)
    return f"Page {listed} is" if len(numbers) == 1 else f"Pages {listed} are"
