"""Finds the tables that liteparse misses: small or wrapped ones without rules, which it reads column by column."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

from dialdoc_agents.documents.readers.pages import ITEM, joined
from dialdoc_agents.documents.readers.parts import clean
from dialdoc_agents.documents.readers.pdf.lines import Line, Piece, Printed, Table

_ROW_GAP, _TABLE_GAP = 1.4, 3.2  # from one line to the next, in font sizes


def with_open_tables(printed: list[Printed], drawn: str) -> list[Printed]:
    """Such a table is drawn row by row, unlike two addresses that stand side by side."""
    across: list[Line] = []
    for line in sorted((each for each in printed if isinstance(each, Line)), key=lambda line: line.y):
        if across and line.y - across[-1].y < line.size / 3:
            pieces = sorted(across[-1].pieces + line.pieces, key=lambda piece: piece.left)
            across[-1] = replace(across[-1], pieces=pieces, bold=line.bold and across[-1].bold)
        else:
            across.append(line)
    at = 0
    while at < len(across):
        lines = _lined_up(across[at:]) if _may_open(across[at]) else []
        if lines and (table := _table(lines, " ".join(drawn.split()))):
            top, bottom = lines[0].y - 1, lines[-1].y + lines[-1].size / 3
            within = [isinstance(each, Line) and top <= each.y <= bottom for each in printed]
            printed = [each for each, gone in zip(printed, within, strict=True) if not gone]
            printed.insert(within.index(True), table)
            at += len(lines)
        else:
            at += 1
    return printed


def _may_open(line: Line) -> bool:
    is_item = (item := ITEM.match(f"{line.pieces[0].text} X")) and item.end() > len(line.pieces[0].text)
    return len(line.pieces) > 1 and not line.fixed_width and not is_item


def _lined_up(lines: list[Line]) -> list[Line]:
    """A table goes on until a line crosses a gutter, or a wide gap."""
    end = 1
    for count, (before, line) in enumerate(pairwise(lines), 2):
        guides = [each.pieces for each in (lines[0], lines[end - 1])]
        crosses = any(sum(_overlap(piece, cell) for cell in row) > 1 for row in guides for piece in line.pieces)
        if crosses or line.y - before.y > _TABLE_GAP * line.size or abs(line.size - before.size) > line.size / 4:
            break
        if len(line.pieces) > 1 or (end == count - 1 and line.y - before.y < _ROW_GAP * line.size):
            end = count
    return lines[:end]


def _table(lines: list[Line], drawn: str) -> Table | None:
    gaps = [line.y - before.y > _ROW_GAP * line.size for before, line in pairwise(lines)]
    rows = [[lines[0]]]
    for line, gap in zip(lines[1:], gaps, strict=True):
        first = line.pieces[0]
        carries_on = first.left > lines[0].pieces[0].right or (first.text[0].islower() and len(line.pieces) == 1)
        if gap or (sum(gaps) < 2 and not carries_on):
            rows.append([])
        rows[-1].append(line)
    cells: list[list[str]] = [[] for _ in rows]
    for column in _columns(piece for line in lines for piece in line.pieces):
        texts = [clean(joined([p.text for line in row for p in line.pieces if _overlap(p, column)])) for row in rows]
        # Two stretches that no row uses both of are one column, with a centred name.
        is_new = not cells[0] or any(text and row[-1] for row, text in zip(cells, texts, strict=True))
        for row, text in zip(cells, texts, strict=True):
            row.append(text if is_new else row.pop() + text)
    filled = [texts for row in cells if len(texts := [cell for cell in row if cell]) > 1]
    row_by_row = sum(f"{texts[0][-20:]} {texts[1][:20]}" in drawn for texts in filled) > len(filled) / 2
    runs_on = sum(texts[0][0].islower() and len(texts[0].split()) > 3 for texts in filled)  # as in a column of prose
    if len(filled) < 2 or len(filled) + len(cells[0]) < 5 or not row_by_row or runs_on >= len(filled) / 2:
        return None
    bold = [all(line.bold for line in row) for row in rows]
    return Table(cells, [lines[0].page] * len(cells), bold, int(bold[0] and not bold[1]))


def _overlap(one: Piece, other: Piece) -> bool:
    return one.left <= other.right and other.left <= one.right


def _columns(pieces: Iterable[Piece]) -> list[Piece]:
    """The stretches that the pieces cover, from left to right."""
    columns: list[Piece] = []
    for piece in sorted(pieces, key=lambda piece: piece.left):
        if columns and _overlap(piece, columns[-1]):
            columns[-1] = Piece("", columns[-1].left, max(columns[-1].right, piece.right))
        else:
            columns.append(piece)
    return columns
