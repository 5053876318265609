"""Joins a PDF's printed lines into headings, paragraphs, list items and code."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from statistics import median

from dialdoc_agents.documents.readers.pages import ITEM, LABELLED, OPTION, gap, marker_of
from dialdoc_agents.documents.readers.parts import Part, clean, looks_like_heading
from dialdoc_agents.documents.readers.pdf.lines import Line, Printed, Table
from dialdoc_agents.documents.readers.pdf.margins import LARGER, body_size
from dialdoc_agents.documents.readers.rows import are_names, table_rows
from dialdoc_agents.documents.segment import SENTENCE_END, SUPERSCRIPTS
from dialdoc_agents.documents.structure import Kind

_NOTE = re.compile(rf"[{SUPERSCRIPTS}*\u2020]|\d{{1,3}} ?[A-Z]")
_NUMBERED = re.compile(r"\d+(?:\.\d+)*\.? ")
_DOTS = re.compile(r" ?(?:\. ?){5,}")
_FULL, _RAGGED = 0.06, 0.35  # shares of a column: a line with less room was wrapped; with more, its writer ended it
_NARROWEST = 10  # of a column of prose, in font sizes
_NEIGHBOURS = 8  # lines either way, that show how wide a column is


def parts_of(printed: Sequence[Printed]) -> list[Part]:
    reader = _Reader(printed)
    for is_table, run in groupby(_notes_last(printed, reader.body), key=lambda each: isinstance(each, Table)):
        (reader.tables if is_table else reader.lines)(list(run))  # type: ignore[arg-type]
    return reader.parts


def _notes_last(printed: Sequence[Printed], body: float) -> Iterator[Printed]:
    """Footnotes wait for the end of their section, since the foot of a page may fall inside a sentence."""
    notes: list[Printed] = []
    noted_page = 0
    for each in printed:
        in_note = False
        if isinstance(each, Line) and each.size < 0.95 * body and each.place > 0.5 and not each.fixed_width:
            in_note = each.page == noted_page or bool(_NOTE.match(each.text))
            noted_page = each.page if in_note else noted_page
        if isinstance(each, Line) and each.size > LARGER * body:
            yield from notes
            notes = []
        if in_note:
            notes.append(each)
        else:
            yield each
    yield from notes


class _Hyphens:
    """Tells a typesetter's hyphen from a word's own, by how the document spells that word elsewhere."""

    def __init__(self, lines: Sequence[Line]) -> None:
        broken = [self._halves(a.text, b.text) for a, b in pairwise(lines) if a.text.endswith("-")]
        self._words = (
            set(re.findall(r"\w+(?:-\w+)*", " ".join(line.text for line in lines).lower())) if broken else set()
        )
        self._usually_added = (
            sum((a + b in self._words) - (f"{a}-{b}" in self._words) for a, b in broken if a and b) > 0
        )
        self._usually_added |= len(broken) > max(2, len(lines) / 12)

    @staticmethod
    def _halves(before: str, after: str) -> tuple[str, str]:
        return re.split(r"\W", before[-40:-1])[-1].lower(), re.split(r"\W", after, maxsplit=1)[0].lower()

    def is_added(self, before: str, after: str) -> bool:
        head, tail = self._halves(before, after)
        in_plain_word = re.search(r"(?:^|[\s(])[^\W\d_]+-$", before[-40:]) and after[:1].islower()
        if not in_plain_word or f"{head}-{tail}" in self._words:
            return False
        return head + tail in self._words or self._usually_added or len(head) == 2


@dataclass
class _Reader:
    printed: Sequence[Printed]
    parts: list[Part] = field(default_factory=list)
    indents: list[float] = field(default_factory=list)  # of the open lists
    groups: int = 0

    def __post_init__(self) -> None:
        lines = [each for each in self.printed if isinstance(each, Line)]
        self.body, self.hyphens = body_size(lines), _Hyphens(lines)
        self.is_typed = sum(line.fixed_width for line in lines) > 0.9 * len(lines)  # so fixed width doesn't mean code
        self.sizes = sorted({round(line.size) for line in lines if line.size > LARGER * self.body}, reverse=True)
        # A line that starts in lower case carries a sentence on, so the drop to it is the spacing within a paragraph.
        drops = ((b.y - a.y) / b.size for a, b in pairwise(lines) if b.text[0].islower() and not a.text.endswith("."))
        self.leading = median([drop for drop in drops if 0.9 < drop < 2.6] or [1.25])

    def tables(self, tables: list[Table]) -> None:
        """One that goes on at the top of the next page keeps its column names."""
        first, *others = (each for table in tables for each in _stacked(table))
        whole = [first]
        for table in others:
            last, top = whole[-1], table.rows[0]
            is_names = are_names(top) if table.bold[0] else not any(map(str.isdigit, "".join(top)))
            is_new = table.header_rows and top != last.rows[0] and is_names
            if table.pages[0] > last.pages[-1] and len(top) == len(last.rows[0]) and not is_new:
                whole[-1] = Table(
                    last.rows + table.rows, last.pages + table.pages, last.bold + table.bold, last.header_rows
                )
            else:
                whole.append(table)
        for table in whole:
            self.groups, self.indents, at = self.groups + 1, [], 0
            for part in table_rows(table.rows, table.header_rows, self.groups):
                at = next((row for row in range(at, len(table.rows)) if tuple(table.rows[row]) == part.cells), at)
                self.parts.append(replace(part, pages=((0, table.pages[at]),)))

    def lines(self, lines: list[Line]) -> None:
        runs = [[lines[0]]]
        for at, line in enumerate(lines[1:], 1):
            if self.runs_on(runs[-1], line, lines[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS]):
                runs[-1].append(line)
            else:
                runs.append([line])
        term: list[Line] = []
        for run, following in zip(runs, [*runs[1:], None], strict=True):
            if not term and following and self.is_term(run, following):
                term = run
            else:
                self.block(run, term)
                term = []

    def is_term(self, run: list[Line], following: list[Line]) -> bool:
        """Whether it is an option or another name, with its description set in under it."""
        first, after = run[0], following[0]
        if after.left < first.left + after.size or self.is_code(following) or ITEM.match(after.text):
            return False
        is_name = self.is_code(run) and len(run) == 1 and len(first.text) < 100
        return is_name or all(OPTION.match(line.text) and len(line.text) < 100 for line in run)

    def is_code(self, run: list[Line]) -> bool:
        return not self.is_typed and run[0].fixed_width and run[-1].fixed_width and run[0].size <= LARGER * self.body

    def runs_on(self, run: list[Line], line: Line, near: list[Line]) -> bool:
        """Whether `line` is part of the same paragraph, heading or piece of code as `run`."""
        before = run[-1]
        drop = (line.y - before.y) / line.size
        turns = line.page != before.page or drop < -1  # to the next page or column
        if line.opens and not turns and not self.is_code(run):
            return False
        is_large = max(line.size, before.size) > LARGER * self.body
        if abs(line.size - before.size) > (0.08 if is_large or turns else 0.25) * line.size:
            return False
        if self.is_code(run):
            return self.is_code([line]) and (turns or 0 < drop < 2.4 * self.leading)
        if is_large:
            return 0 < drop < max(1.5, 1.1 * self.leading) and not turns and not _NUMBERED.match(line.text)
        ended = before.text[-1] == ":" or bool(SENTENCE_END.search(before.text[-8:]))
        is_spaced = line.opens is None and not 0 < drop < 1.2 * self.leading
        if (ended if turns else is_spaced) or _DOTS.search(before.text):
            return False
        room = _room(before, line, near)
        if item := ITEM.match(line.text):
            is_next = ITEM.match(run[0].text) and line.left < run[0].left + line.size / 2
            return room < _FULL and not (ended or item["bullet"] or is_next or len(line.pieces) > 1)
        if line.text[0].islower() and not ended and (before.text[-1] == "-" or not self.is_code([line])):
            return (room < _RAGGED or len(before.text) > 30) and not (
                OPTION.match(before.text) and len(before.text) < 40
            )
        if ended and (before.bold != line.bold or self.is_code([line])):
            return False
        if LABELLED.match(before.text):
            return room < _FULL and not LABELLED.match(line.text)
        is_indented = ended and len(run) > 1 and line.left > before.left + line.size / 2
        follows_title = before.bold and not line.bold and len(before.text) < 50
        is_wide = before.right - before.left > _NARROWEST * line.size
        return room < _FULL and is_wide and not is_indented and not follows_title

    def block(self, run: list[Line], term: list[Line]) -> None:
        first = run[0]
        if self.is_code(run):
            self.parts.append(Part(Kind.CODE, _code(run), pages=((0, first.page),)))
            return
        text, pages = ", ".join(line.text for line in term) + ": " * bool(term), [(0, first.page)]
        for line, after in zip(run, [*(line.text for line in run[1:]), ""], strict=True):
            pages += [(len(text), line.page)] * (line.page != pages[-1][1])
            added = line.text.endswith("-") and self.hyphens.is_added(line.text, after)
            text += line.text[:-1] if added else line.text + gap(text[-300:] + line.text, after)
        text = _DOTS.sub(" \u2026 ", clean(text)).strip() if text.count(".") > 4 else clean(text)
        item = ITEM.match(text)
        is_large = first.size > LARGER * self.body and len(text.split()) <= 30 and not text.endswith((".", ","))
        is_bold = all(line.bold for line in run) and looks_like_heading(text) and not LABELLED.match(text)
        if (is_large or is_bold) and any(map(str.isalpha, text)) and not term and not (item and item["bullet"]):
            level = 1 + self.sizes.index(round(first.size)) if is_large else 0
            self.parts.append(Part(Kind.HEADING, text, level, pages=tuple(pages)))
            self.indents = []
            return
        first = (term or run)[0]
        opens, was_in_list = bool(item or term), bool(self.indents)
        outer = (left for left in self.indents if first.size / 2 < first.left - left < 12 * first.size)  # in its column
        self.indents = [*outer] + [first.left] * opens
        self.groups += opens and not was_in_list
        level, kind, marker = len(self.indents), Kind.ITEM if opens else Kind.PROSE, marker_of(item) if item else ""
        text = text[item.end() :] if item else text
        self.parts.append(Part(kind, text, level, marker, self.groups if level else 0, pages=tuple(pages)))


def _stacked(table: Table) -> Iterator[Table]:
    """A bold row of words further down may open another table, so the names above it stop there."""
    starts = [
        at
        for at, row in enumerate(table.rows)
        if at > table.header_rows and table.bold[at] and row not in table.rows[: table.header_rows]
        if all(row[1:]) and len(set(row)) > 1 and are_names(row)
    ]
    for start, end in pairwise([0, *starts, None]):
        own = slice(start, end)
        yield Table(table.rows[own], table.pages[own], table.bold[own], 0 if start else table.header_rows)


def _room(before: Line, line: Line, near: list[Line]) -> float:
    """What share of its column `before` would have left free, had it taken the next word too."""
    reach, left, edge = 4 * line.size, before.left, before.right
    for each in near:
        if each.right > edge and abs(each.left - left) < reach and each.page == before.page:
            edge = each.right
    next_word = (line.right - line.left) * (len(line.text.partition(" ")[0]) + 1) / len(line.text)
    return (edge - before.right - next_word) / max(edge - left, 1)


def _code(run: list[Line]) -> str:
    left, letter = min(line.left for line in run), max((run[0].right - run[0].left) / len(run[0].text), 1)
    texts = []
    for before, line in zip([run[0], *run], run, strict=False):
        texts += [""] * (line.y - before.y > 1.8 * line.size) + [" " * round((line.left - left) / letter) + line.text]
    return "\n".join(texts).replace("\xad", "-")
