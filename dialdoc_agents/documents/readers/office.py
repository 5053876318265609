"""Word processors' files, slides and spreadsheets, through anydoc. Its document model is written out as HTML."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from typing import Any

import anydoc

from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.documents.readers.archives import markup_in
from dialdoc_agents.documents.readers.html import html_parts
from dialdoc_agents.documents.readers.office_marks import HEADER_MARK, with_marks
from dialdoc_agents.documents.readers.parts import TICKED, UNTICKED, Part, clean
from dialdoc_agents.documents.readers.rows import sheet_rows
from dialdoc_agents.documents.structure import Kind

_LIST_TYPES = {"decimal": "1", "lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}
_SIGNS = {"times": "\u00d7", "cdot": "\u00b7", "div": "\u00f7", "pm": "\u00b1", "leq": "\u2264", "geq": "\u2265"}


def _converted(content: bytes) -> Any:
    try:
        return anydoc.to_document(with_marks(markup_in(content)))
    except anydoc.EncryptedError as error:
        raise DialdocError("it is encrypted. Save a copy without the password.") from error
    except anydoc.ResourceLimitError as error:
        raise DialdocError(f"it is too large or too deeply nested: {error}") from error
    except anydoc.ConvertError as error:
        raise DialdocError(f"it is damaged, or is not what its name says: {error}") from error


def office_parts(content: bytes) -> list[Part]:
    document = _converted(content)
    writer = _Writer({note.id: note.blocks for note in document.notes})
    return html_parts(writer.blocks(document.blocks).replace(HEADER_MARK, ""))


def workbook_parts(content: bytes) -> list[Part]:
    """Each sheet is a table, under its name if there are several."""
    parts: list[Part] = []
    for group, block in enumerate(_converted(content).blocks, 1):
        if block.kind == "table":
            grid = block.table.grid
            origins = ([slot.cell or grid[slot.origin_row][slot.origin_col].cell for slot in row] for row in grid)
            parts += sheet_rows([[_plain(cell.blocks) for cell in row] for row in origins], group)
        else:
            parts.append(
                Part(Kind.HEADING if block.kind == "heading" else Kind.PROSE, _plain([block]), block.level or 0)
            )
    return parts


def _plain(blocks: Iterable[Any]) -> str:
    def text(inlines: Iterable[Any] | None) -> str:
        return "".join(
            each.text or text(each.content) or " " for each in inlines or () if not (each.style and each.style.strike)
        )

    return clean(" ".join(text(block.content) for block in blocks).replace(HEADER_MARK, ""))


@dataclass
class _Writer:
    notes: dict[str, Any]  # each is written after the paragraph that first refers to it
    due: str = ""

    def blocks(self, blocks: Iterable[Any]) -> str:
        return "".join(map(self.block, blocks))

    def block(self, block: Any) -> str:
        kind = block.kind
        if kind in ("heading", "paragraph"):
            tag = f"h{min(block.level, 6)}" if kind == "heading" else "p"
            text = self.inlines(block.content)
            notes, self.due = self.due, ""
            return f"<{tag}>{text}</{tag}>{notes}"
        if kind == "list":
            items = (
                f'<li data-marker="{escape(item.marker_label or "")}">{self.blocks(item.blocks)}</li>'
                for item in block.list.items
            )
            tag, style = "ul" if block.list.marker == "bullet" else "ol", _LIST_TYPES.get(block.list.marker)
            return f'<{tag} type="{style}" start="{block.list.start}">{"".join(items)}</{tag}>'
        if kind == "table":
            role = "presentation" if block.table.kind == "layout" else "table"
            return f'<table role="{role}">{"".join(map(self.row, block.table.grid))}</table>'
        if kind == "code_block":
            return f"<pre>{escape(block.text)}</pre>"
        return f"<p>{_formula(block.text)}</p>" if kind == "math" else self.blocks(block.blocks or ())

    def row(self, slots: Iterable[Any]) -> str:
        cells = [(cell, self.blocks(cell.blocks)) for slot in slots if (cell := slot.cell)]
        tag = "th" if any(HEADER_MARK in text and "<table" not in text for _, text in cells) else "td"
        return "<tr>" + "".join(
            f"<{tag} colspan={cell.col_span} rowspan={cell.row_span}>{text}" for cell, text in cells
        )

    def inlines(self, inlines: Iterable[Any]) -> str:
        return "".join(map(self.inline, inlines))

    def inline(self, inline: Any) -> str:
        kind = inline.kind
        if kind == "text":
            text, style = escape(inline.text.replace("\u2612", TICKED)), inline.style
            return "" if style.strike else f"<b>{text}</b>" if style.bold else text
        if kind == "link":
            address = "" if inline.target.kind == "anchor" else escape(inline.target.value)
            is_contents = inline.target.value.startswith(("_Toc", "__RefHeading")) and not address
            text = self.inlines(inline.content)
            return "" if is_contents and re.search(r"\s\d+(?:</b>)?$", text) else f'<a href="{address}">{text}</a>'
        if kind == "note_ref":
            self.due += self.blocks(self.notes.pop(inline.note_id, ()))
        elif kind == "image":
            return f'<img alt="{escape(inline.alt or "")}">'
        elif kind == "checkbox":
            return f"{TICKED if inline.checked else UNTICKED} "
        return "<br>" if kind == "line_break" else _formula(inline.text) if kind == "math" else ""


def _formula(latex: str) -> str:
    """The everyday parts of a formula, as they are typed. The rest stays LaTeX."""
    text = re.sub(r"\\(?:mathrm|text)\{([^{}]*)\}", r"\1", latex)
    text = re.sub(r"\\([a-z]+)\b ?", lambda name: f" {_SIGNS[name[1]]} " if name[1] in _SIGNS else name[0], text)
    text = re.sub(r"\\frac\{([^{}]*)\}\{([^{}]*)\}", r"(\1)/(\2)", text)
    return escape(re.sub(r"(?<=[_^])\{(\w)\}|\((\w+)\)(?=/)|(?<=/)\((\w+)\)", lambda m: m[m.lastindex or 0], text))
