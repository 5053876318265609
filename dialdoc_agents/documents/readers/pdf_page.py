"""The lines of one PDF page, with where and how each is printed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import pypdfium2
from pypdfium2 import raw

from dialdoc_agents.documents.readers.blocks import RAISED, SOFT_HYPHEN, clean
from dialdoc_agents.documents.readers.tables import Piece

_LINE = re.compile(r"\S[^\r\n\x02\ufffe]*(?P<hyphen>[\x02\ufffe])?")  # PDFium's marks for a hyphen that ends a line
_WORD = re.compile(r"[^\s\x02\ufffe]+")
_MAY_BE_RAISED = re.compile(r"(?<=\S)\d\b|^\d{1,2}(?= ?[A-Z])")
_CELL_GAP = 0.7  # of the font's size; a space is about 0.3
_EDGE = 0.04  # of the page's height: only furniture is printed this far out
_MARGIN = 0.13  # of the page's height


@dataclass(frozen=True)
class Printed:
    text: str
    bottom: float
    size: float
    bold: bool
    in_margin: bool
    marked: bool  # it starts with a footnote's number
    pieces: tuple[Piece, ...]


class _Glyphs:
    """Looks characters up by their offset in the page's text."""

    def __init__(self, page: pypdfium2.PdfTextPage) -> None:
        self._page, self.text = page, page.get_text_range()
        self._aligned = len(self.text) == page.count_chars()
        self._box = raw.FS_RECTF()

    def _index(self, offset: int) -> int:
        return offset if self._aligned else max(raw.FPDFText_GetCharIndexFromTextIndex(self._page, offset), 0)

    def box(self, offset: int) -> raw.FS_RECTF:
        """Valid until the next call. This runs twice for each word, so it goes without pypdfium2's wrapper."""
        raw.FPDFText_GetLooseCharBox(self._page.raw, self._index(offset), self._box)
        return self._box

    def style(self, offset: int) -> tuple[float, bool]:
        """The size, and whether it is bold."""
        run = self._page.get_textobj(self._index(offset))
        if run is None:
            return round(self.box(offset).top - self._box.bottom, 1), False
        return round(run.get_font_size() * abs(run.get_matrix().d), 1), "bold" in run.get_font().get_base_name().lower()

    def raised(self, line: re.Match[str]) -> set[int]:
        """The offsets of superscript digits."""
        found: set[int] = set()
        for digit in _MAY_BE_RAISED.finditer(line[0]):
            at = line.start() + digit.start()
            if at == line.start():
                digits, neighbour = range(at, at + len(digit[0])), line.start() + len(line[0].rstrip()) - 1
            else:
                digits, neighbour = (
                    range(at - (at > line.start() + 1 and self.text[at - 1].isdigit()), at + 1),
                    line.start(),
                )
            floor, size = self.box(neighbour).bottom, self._box.top - self._box.bottom
            found |= {
                offset
                for offset in digits
                if self.box(offset).bottom > floor + size / 6 and self._box.top - self._box.bottom < 0.85 * size
            }
        return found

    def pieces(self, line: re.Match[str], size: float, raised: set[int]) -> tuple[Piece, ...]:
        found: list[tuple[list[str], float, float]] = []
        for word in _WORD.finditer(self.text, *line.span()):
            text, left, right = word[0], self.box(word.start()).left, self.box(word.end() - 1).right
            if raised:
                text = "".join(c.translate(RAISED) if at in raised else c for at, c in enumerate(text, word.start()))
            words, edge = list[str](), left
            if found and left - found[-1][2] <= _CELL_GAP * size:
                words, edge, _ = found.pop()
            words.append(text)
            found.append((words, edge, right))
        texts = [clean(" ".join(words)) for words, *_ in found]
        if texts and line["hyphen"]:
            texts[-1] += SOFT_HYPHEN
        return tuple(Piece(text, *sorted(edges)) for text, (_, *edges) in zip(texts, found, strict=True) if text)


def printed_lines(page: pypdfium2.PdfTextPage, height: float) -> Iterator[Printed]:
    glyphs = _Glyphs(page)
    for line in _LINE.finditer(glyphs.text):
        raised = glyphs.raised(line)
        inked = [at for at in (line.start(), line.start() + len(line[0].rstrip()) - 1) if at not in raised]
        sizes, bold = zip(*map(glyphs.style, inked or [line.start()]), strict=True)
        bottom = glyphs.box(next(iter(inked), line.start())).bottom
        if min(sizes) < 10 and not _EDGE < bottom / height < 1 - _EDGE:
            continue
        if pieces := glyphs.pieces(line, max(sizes), raised):
            text, in_margin = " ".join(piece.text for piece in pieces), not _MARGIN < bottom / height < 1 - _MARGIN
            yield Printed(text, bottom, min(sizes), all(bold), in_margin, line.start() in raised, pieces)


def is_scan(page: pypdfium2.PdfPage) -> bool:
    """Pictures cover over half of it."""
    pictures = (picture.get_bounds() for picture in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE], max_depth=1))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in pictures)
    return bool(covered > page.get_width() * page.get_height() / 2)
