"""Puts into liteparse's pieces of text what it leaves out: superscripts, typography, links and ticks."""

import io
import math
import re
from collections import defaultdict
from itertools import accumulate
from typing import Any

import pypdfium2
from pypdfium2 import raw

from dialdoc_agents.documents.readers.inline import raised, with_address
from dialdoc_agents.documents.readers.pages import contents_of
from dialdoc_agents.documents.readers.parts import TICKED, UNTICKED

_TYPED = {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"', "\u2013": "-", "\u2014": "-", "\u2212": "-"}
_TYPOGRAPHIC = re.compile(f"[{''.join(_TYPED)}]")
_LETTER = re.compile(r"\S")
_MAY_BE_RAISED = re.compile(r"[0-9][0-9]{0,2}\b(?<=[\S\n]\d)(?![.,]\d)")


def size_of(item: Any) -> float:
    return float(item.font_height or item.font_size or item.height or 1)


def upright(pdf: pypdfium2.PdfDocument, page: Any, glyphs: pypdfium2.PdfTextPage) -> bytes | None:
    """If most of the page's text is turned or mirrored, a PDF of the page with that undone."""
    text = raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(glyphs, glyphs.count_chars() // 2, text)
    turned = sum(len(item.text) * (1 if item.rotation else -1) for item in page.text_items) > 0
    if not turned and text.a * text.d >= text.b * text.c:
        return None
    a, b, c, d = (
        math.copysign(abs(each) > abs(other), each)
        for each, other in ((text.a, text.b), (text.b, text.a), (text.c, text.d), (text.d, text.c))
    )
    undo = pypdfium2.PdfMatrix(a, c, b, d)
    left, bottom, right, top = undo.on_rect(*glyphs.page.get_cropbox())
    with pypdfium2.PdfDocument.new() as copy:
        sheet, drawing = (
            copy.new_page(right - left, top - bottom),
            pdf.page_as_xobject(page.page_num - 1, copy).as_pageobject(),
        )
        drawing.transform(undo.translate(-left, -bottom))
        sheet.insert_obj(drawing)
        sheet.gen_content()
        copy.save(file := io.BytesIO())
    return file.getvalue()


def erase_contents(page: Any, glyphs: pypdfium2.PdfTextPage, text: str, *, goes_on: bool) -> bool:
    """Whether the page has some of a table of contents, which is known by leaders that liteparse drops."""
    lines = ["Contents"] * goes_on + text.split("\r\n")
    if not (found := {at - goes_on for at in contents_of(lines)} - {-1}):
        return False
    starts = [0, *accumulate(len(line) + 2 for line in lines[goes_on:])]
    indices = (
        raw.FPDFText_GetCharIndexFromTextIndex(glyphs, starts[at]) for at in found if lines[at + goes_on].strip()
    )
    boxes = [glyphs.get_charbox(max(0, index), loose=True) for index in indices]
    top = glyphs.page.get_cropbox()[3]
    first, last = top - max(box[3] for box in boxes), top - min(box[1] for box in boxes)
    for item in page.text_items:
        if first <= item.y + item.height / 2 <= last:
            item.text = ""
    return True


def restore(page: Any, glyphs: pypdfium2.PdfTextPage, text: str) -> None:
    """From PDFium's own characters, and their `text`."""
    typed = _TYPOGRAPHIC.sub(lambda sign: _TYPED[sign[0]], text)
    at, unspaced, places = 0, "".join(typed.split()), list[int]()
    for item in page.text_items:
        if (start := typed.find(item.text, at)) >= 0 or (start := typed.find(item.text)) >= 0:
            at = start + len(item.text)
            item.text = _with_superscripts(text[start:at], glyphs, start)
        elif (letters := "".join(item.text.split())) and (count := unspaced.find(letters)) >= 0:
            # PDFium spaces it otherwise, as when it takes a superscript for a new line.
            places = places or [letter.start() for letter in _LETTER.finditer(text)]
            start, at = places[count], places[count + len(letters) - 1] + 1
            found = iter("".join(_with_superscripts(text[start:at], glyphs, start).split()))
            item.text = "".join(each if each.isspace() else next(found) for each in item.text)


def _with_superscripts(text: str, glyphs: pypdfium2.PdfTextPage, start: int) -> str:
    def place(offset: int) -> tuple[float, float]:
        """Its height and its foot. This runs for most numbers, so it goes without pypdfium2's wrapper."""
        raw.FPDFText_GetLooseCharBox(
            glyphs.raw, raw.FPDFText_GetCharIndexFromTextIndex(glyphs.raw, start + offset), box
        )
        return box.top - box.bottom, box.bottom

    def is_raised(offset: int) -> bool:
        height, foot = place(offset)
        return height < 0.87 * size and foot > floor + size / 6

    if not (numbers := list(_MAY_BE_RAISED.finditer(text))) or glyphs.page.get_rotation() % 180:
        return text
    box = raw.FS_RECTF()
    size, floor = max(place(0), place(len(text) - 1))
    for number in numbers:
        at = number.end()
        while at > number.start() and is_raised(at - 1):
            at -= 1
        at -= at < number.end() and text[at - 1 : at] in ("-", "\u2212") and is_raised(at - 1)
        text = text[:at] + raised(text[at : number.end()]) + text[number.end() :]
    return text


def erase_struck(page: Any, glyphs: pypdfium2.PdfTextPage) -> None:
    """Words that a line is drawn through, from their first letter to their last."""
    rules = defaultdict(list)
    for rule in page.vector_graphics.lines if page.vector_graphics else ():
        if abs(rule.y1 - rule.y2) < 1:
            rules[round(rule.y1)].append(sorted((rule.x1, rule.x2)))
    left, _, _, top = glyphs.page.get_cropbox()
    for item in page.text_items if rules else ():
        heights = range(round(item.y + 0.45 * item.height), round(item.y + 0.68 * item.height) + 1)
        for start, end in (rule for y in heights for rule in rules.get(y, ())):
            if start > item.x - 3 and end < item.x + item.width + 4:
                y = top - item.y - 0.6 * item.height
                words = glyphs.get_text_bounded(left + start + 1, y - 2, left + end - 1, y + 2).strip()
                places = [found.start() for found in re.finditer(rf"(?<!\w){re.escape(words)}(?!\w)", item.text)]
                guess = len(item.text) * (start - item.x) / max(item.width, 1)
                if places and any(map(str.isalnum, words)):
                    at = min((abs(place - guess), place) for place in places)[1]
                    item.text = item.text[:at] + item.text[at + len(words) :].removeprefix(" ")


def add_annotations(page: Any, text: str) -> None:
    links = [link for link in page.annotations or () if link.uri and link.rect]
    printed = "".join(text.replace("\ufffe", "-").replace("\x02", "-").split()) if links else ""
    for link, following in zip(links, [*links[1:], None], strict=False):
        goes_on = following and following.uri == link.uri and 0 < following.rect.y - link.rect.y < 2 * link.rect.height
        right = link.rect.x + link.rect.width
        under = [item for item in _beside(page, link.rect) if item.x < right - 1 and link.rect.x < item.x + item.width]
        if under and not goes_on and with_address(printed, link.uri) != printed:
            item = max(under, key=lambda item: item.x)
            guess = len(item.text) * (right - item.x) / max(item.width, 1)  # letters are taken to be equally wide
            ends = [word.end() for word in re.finditer(r"\S+", item.text.partition(" <")[0])]
            end = min(ends, key=lambda end: abs(end - guess), default=0)
            item.text = (
                item.text
                if "://" in item.text[:end][-80:]
                else with_address(item.text[:end], link.uri) + item.text[end:]
            )
    for box in (field for field in page.form_fields or () if field.type in ("checkbox", "radio") and field.rect):
        if labels := [item for item in _beside(page, box.rect) if len(item.text) > 1]:
            label = min(
                labels,
                key=lambda item: min(
                    abs(item.x - box.rect.x - box.rect.width), 2 * abs(box.rect.x - item.x - item.width)
                ),
            )
            tick = TICKED if box.checked else UNTICKED
            label.text = f"{tick} {label.text}" if label.x > box.rect.x else f"{label.text} {tick}"
        for item in _beside(page, box.rect):
            if len(item.text) == 1 and box.rect.x <= item.x + item.width / 2 <= box.rect.x + box.rect.width:
                item.text = ""  # the tick, as a letter of a symbol font


def _beside(page: Any, rect: Any) -> list[Any]:
    return [item for item in page.text_items if rect.y - 2 <= item.y + item.height / 2 <= rect.y + rect.height + 2]
