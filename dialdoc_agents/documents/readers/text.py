"""Plain text, whose structure shows only in its layout. Where that is in doubt, the lines stay as they are."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from statistics import median

from dialdoc_agents.common import limits
from dialdoc_agents.documents.readers.columns import RULE, grid_at
from dialdoc_agents.documents.readers.pages import (
    ITEM,
    LABELLED,
    OPTION,
    joined,
    marker_of,
    without_contents,
    without_running_lines,
)
from dialdoc_agents.documents.readers.parts import Part, clean, looks_like_heading, visible
from dialdoc_agents.documents.readers.rows import table_rows
from dialdoc_agents.documents.structure import Kind

_PARAGRAPH = re.compile(r"^ *```.*\n(?s:(.{0,20000}?))\n *``` *$|(?:^.*\S.*\n?)+", re.MULTILINE)
_FRAME = re.compile(r"^( *(?:\* +)?)\* (.{40,}?) \*$", re.MULTILINE)  # the sides of a box of asterisks
_ODD_WORD = re.compile(r"[^\w\s.,;:?!()\"'\u2010-\u201d-]\S*|[_.:(]\w\S*")  # from where it stops being a plain word
_CODE = re.compile(r"\s*(?:[$#>] |<[/?\w].*>$|at [\w.$]+\(|[\w.]+ ?= ?\S+$)|.*+(?<=[;{}\\])")
_TITLE = re.compile(r"\s*Title: +(.+)\n\n")
_HASHED = re.compile(r"(#{1,6}) +(.+)")
_WRAPPED_AT = range(28, 135)  # characters


def text_parts(text: str) -> list[Part]:
    limits.at_most(len(text) - text.count("  ") * 2, limits.DOCUMENT_CHARACTERS, "characters")  # before the slow part
    text = _FRAME.sub(r"\1  \2", visible(text))
    pages = without_running_lines([[line.rstrip() for line in page.split("\n")] for page in text.split("\f")])
    lines = without_contents([line for page in pages for line in page])
    widths = _wrapped_widths(lines)
    reader = _Reader(median(widths) if len(widths) > len(lines) / 20 else None)
    text = "\n".join(lines)
    if title := _TITLE.match(text):
        reader.heading(clean(title[1]), 1)
    for paragraph in _PARAGRAPH.finditer(text, title.end() if title else 0):
        if paragraph[1]:
            reader.parts.append(Part(Kind.CODE, paragraph[1].strip("\n")))
        else:
            reader.paragraph(paragraph[0].rstrip("\n").split("\n"))
    return reader.parts


def is_prose(text: str) -> bool:
    words = len(text.split())
    return words >= 4 and len(_ODD_WORD.findall(text)) <= 0.4 * words


def _wrapped_widths(lines: Sequence[str]) -> list[int]:
    """The lengths of the lines that end in the middle of a sentence."""
    return [
        len(line)
        for line, after in pairwise(lines)
        if len(line) in _WRAPPED_AT and after.lstrip()[:1].islower() and is_prose(line) and not _CODE.match(line)
    ]


def _indent(line: str) -> int:
    return len(line.expandtabs()) - len(line.expandtabs().lstrip())


@dataclass
class _Reader:
    width: float | None  # at which the file's lines are wrapped
    parts: list[Part] = field(default_factory=list)
    indents: list[int] = field(default_factory=list)  # of the open lists
    indent: int = 0  # of the last line
    groups: int = 0
    underlines: list[str] = field(default_factory=list)  # in the order of their levels

    def paragraph(self, lines: list[str]) -> None:
        start = at = 0
        while at < len(lines):
            if table := grid_at(lines, at):
                self.lines(lines[start:at])
                self.indents, self.groups = [], self.groups + 1
                self.parts += table_rows(table.grid, table.header_rows, self.groups)
                start = at = table.stop
            elif RULE.fullmatch(lines[at]):
                title = clean(lines[start]) if at == start + 1 else ""
                slack = 80 if looks_like_heading(title) else 2
                if title[:1].isalnum() and abs(len(title) - len(lines[at].strip())) <= slack:
                    self.underlines += {lines[at].strip()[0]} - set(self.underlines)
                    self.heading(title, 1 + self.underlines.index(lines[at].strip()[0]))
                else:
                    self.lines(lines[start:at])
                start = at = at + 1
            else:
                at += 1
        self.lines(lines[start:])

    def heading(self, text: str, level: int = 0) -> None:
        self.parts.append(Part(Kind.HEADING, text, level))
        self.indents = []

    def lines(self, lines: list[str]) -> None:
        if not lines:
            return
        width = max(_wrapped_widths(lines), default=self.width)
        if not width and lines[-1].endswith(".") and lines[0][-1].islower() and len(lines[0]) in _WRAPPED_AT[30:]:
            width = max(map(len, lines))  # a sentence that happens to break before a capital
        if self.is_code(lines):
            self.parts.append(Part(Kind.CODE, textwrap.dedent("\n".join(lines))))
            return
        runs = [[lines[0]]]  # each is one line as its writer typed it
        for before, line in pairwise(lines):
            if _runs_on(before, line, width, in_item=bool(ITEM.match(runs[-1][0].lstrip()))):
                runs[-1].append(line)
            else:
                runs.append([line])
        texts = [joined([clean(line) for line in run]) for run in runs]
        goes_on = False
        for at, (run, text) in enumerate(zip(runs, texts, strict=True)):
            if len(runs) == 1 and (hashed := _HASHED.fullmatch(text)):
                self.heading(hashed[2], len(hashed[1]))
            elif len(run) == 1 and self.is_heading(
                run[0], texts[at - 1] if at else "", "".join(texts[at + 1 : at + 2])
            ):
                self.heading(text)
            else:
                self.block(text, _indent(run[0]), goes_on=goes_on)
            goes_on = self.parts[-1].kind is not Kind.HEADING

    def is_code(self, lines: list[str]) -> bool:
        if ITEM.match(lines[0].lstrip()) or (len(lines) == 1 and _HASHED.fullmatch(lines[0])):
            return False
        signs = sum(bool(_CODE.match(line)) for line in lines)
        set_in = min(map(_indent, lines)) >= 4 and not looks_like_heading(lines[0].strip())
        return (set_in or signs > len(lines) / 2) and not is_prose(" ".join(lines))

    def is_heading(self, line: str, before: str, after: str) -> bool:
        """Judged among its neighbours in the paragraph."""
        item, in_list = ITEM.match(text := clean(line)), self.indents and self.indents[0] <= _indent(line)
        if not looks_like_heading(text) or LABELLED.match(text) or _CODE.match(text) or before.endswith(":"):
            return False
        if item and (in_list or ITEM.match(after) or not text[0].isdigit()) and not text.isupper():
            return False
        if before and not before.endswith(tuple(".?!")):
            return False
        if not after:
            return not before and not (self.parts and self.parts[-1].text.endswith(":"))
        return text.isupper() or bool(ITEM.match(after)) or (not after[0].islower() and not looks_like_heading(after))

    def block(self, text: str, indent: int, *, goes_on: bool) -> None:
        item = ITEM.match(text)
        was_in_list = bool(self.indents)
        self.indents = [each for each in self.indents if each < indent] + [indent] * bool(item)
        level = len(self.indents)
        self.groups += bool(item) and not was_in_list
        if item:
            self.parts.append(Part(Kind.ITEM, text[item.end() :], level, marker_of(item), self.groups))
        elif goes_on and OPTION.match(option := self.parts[-1].text) and indent > self.indent and "\n" not in option:
            self.parts[-1] = Part(Kind.PROSE, f"{option}: {text}", level, group=self.parts[-1].group)
        elif goes_on and self.parts[-1].level == level and len(self.parts[-1].text) < 300:
            self.parts[-1] = replace(self.parts[-1], text=f"{self.parts[-1].text}\n{text}")
        else:
            self.parts.append(Part(Kind.PROSE, text, level, group=self.groups if level else 0))
        self.indent = indent


def _runs_on(before: str, line: str, width: float | None, *, in_item: bool) -> bool:
    """Whether `before` ended only because the next word had no room."""
    if width is None or len(before) > 1.25 * width or before.endswith(("{", "}", "\\")):
        return False
    if (_CODE.match(before) and not is_prose(before)) or (_CODE.match(line) and not is_prose(line)):
        return False
    text = line.lstrip()
    if (item := ITEM.match(text)) and (in_item or item["bullet"] or before.endswith(tuple(".:;?!"))):
        return False
    room = width - len(before) - len(text.split()[0])
    return room < 0.1 * width or (room < 0.4 * width and text[0].islower() and is_prose(before))
