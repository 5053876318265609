"""HTML, into which Markdown and office files are turned too."""

import re
from dataclasses import dataclass, field, replace
from itertools import accumulate, takewhile

from selectolax.lexbor import LexborHTMLParser, LexborNode

from dialdoc_agents.common import limits
from dialdoc_agents.common.errors import require
from dialdoc_agents.documents.readers.furniture import content_of
from dialdoc_agents.documents.readers.inline import inline_text, item_number, lines_of, with_address
from dialdoc_agents.documents.readers.parts import BULLET, TICKED, UNTICKED, Part, clean, looks_like_heading, visible
from dialdoc_agents.documents.readers.rows import spread, table_rows
from dialdoc_agents.documents.readers.text import is_prose, text_parts
from dialdoc_agents.documents.structure import Kind

_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_LABELS = {"summary", "caption", "legend"}
_BLOCKS = {
    *("address", "article", "aside", "blockquote", "center", "dd", "details", "div", "dt", "fieldset", "figcaption"),
    *("figure", "footer", "form", "header", "hgroup", "hr", "li", "main", "p", "section", "table", "td", "th", "tr"),
    *_LABELS,
}
_HOLDS_BLOCKS = "table, p, div, li, pre, br, h1, h2, h3, h4"
_CONTAINER = re.compile(r"<(/?)(?:div|section|article|blockquote|ul|ol|dl|table)\b", re.IGNORECASE)
_SELF_CLOSED = re.compile(r"<(?!br\b)([A-Za-z][\w:.-]*)((?:\s[^<>]*[\"'}\s])?\s?)/>")  # XHTML's and MDX's
_TOO_DEEP = f"its elements are nested over {limits.NESTING} deep."


def html_parts(*pages: str) -> list[Part]:
    """Of one page, or of a book's chapters."""
    walk = _Walk()
    for html in pages:
        limits.at_most(html.count("<") - html.count("</"), limits.ELEMENTS, "elements")
        html = _SELF_CLOSED.sub(r"<\1\2></\1>", html)
        # The parser's time grows with the square of the depth, so an absurd one is refused from the tags alone.
        depth = max(accumulate(-1 if closing else 1 for closing in _CONTAINER.findall(html)), default=0)
        require(depth <= 25 * limits.NESTING, _TOO_DEEP)
        root = content_of(LexborHTMLParser(html))
        if root and _is_typed(root):
            for page in root.css("pre"):
                page.insert_after("\f")
            walk.parts += text_parts(root.text())
        elif root:
            walk.read(root, 0)
    return walk.parts


def _is_typed(root: LexborNode) -> bool:
    """Whether the page is a plain text in a wrapper, as standards and mail archives are."""
    typed = "".join(page.text() for page in root.css("pre:not(:has(code))"))
    return len(typed) > 1_000 and len(typed) > 0.9 * len(root.text()) and is_prose(typed)


@dataclass
class _Walk:
    """Gathers text until an element ends the block."""

    in_cell: bool = False
    parts: list[Part] = field(default_factory=list)
    text: list[str] = field(default_factory=list)
    bold: int = 0  # how many bold elements are open
    all_bold: bool = True  # of the text gathered
    level: int = 0
    groups: int = 0
    marker: str | None = None  # of the item that the next text opens
    term: str = ""  # that the next text defines

    def read(self, node: LexborNode, depth: int) -> list[Part]:
        self.children(node, depth)
        self.end_block()
        return self.parts

    def children(self, node: LexborNode, depth: int) -> None:
        require(depth <= limits.NESTING, _TOO_DEEP)
        for child in node.iter(include_text=True):
            if child.is_text_node:
                self.add(child.text_content or "")
            elif child.is_element_node:
                self.element(child, depth + 1)

    def add(self, text: str) -> None:
        self.text.append(text)
        self.all_bold = self.all_bold and (self.bold > 0 or not text.strip())

    def element(self, node: LexborNode, depth: int) -> None:
        tag = node.tag or ""
        if (text := inline_text(node, in_cell=self.in_cell)) is not None:
            self.add(text)
        elif tag in _HEADINGS:
            self.end_block()
            self.emit(Part(Kind.HEADING, clean(self.flat(node, depth)), _HEADINGS[tag]))
        elif tag == "pre":
            self.code(node)
        elif tag in ("ul", "ol", "menu", "dl"):
            self.items(node, depth)
        elif tag == "dt":
            self.end_block()
            self.term = ", ".join(filter(None, [self.term, clean(self.flat(node, depth))]))
        elif tag == "table" and not _is_layout(node):
            self.table(node, depth)
        elif tag == "tr" and len(node.css("td, th")) > 1 and not node.css_first(_HOLDS_BLOCKS):  # of a layout table
            self.end_block()
            cells = [self.flat(cell, depth) for cell in node.css("td, th")]
            self.parts += table_rows([cells], 0, self.groups, self.level)
        elif tag in _BLOCKS:
            self.end_block()
            self.children(node, depth)
            self.end_block(label=tag in _LABELS)
            if tag == "dd":
                self.end_term()
        elif tag == "a":
            start, gathering = len(self.text), self.text
            self.children(node, depth)
            if self.text is gathering:
                self.text[start:] = [with_address("".join(self.text[start:]), node.attributes.get("href") or "")]
        else:
            self.bold += tag in ("b", "strong")
            self.children(node, depth)
            self.bold -= tag in ("b", "strong")

    def end_block(self, *, label: bool = False) -> None:
        text, stands_out = lines_of("".join(self.text)), label or self.all_bold
        self.text, self.all_bold = [], True
        if text and self.term.endswith("?"):
            self.parts.append(Part(Kind.HEADING, self.term))
        elif text and self.term:
            text, self.marker = f"{self.term.removesuffix(':')}: {text}", self.marker or ""
        if text:
            self.term = ""
            heading = stands_out and not self.level and not self.in_cell and looks_like_heading(text)
            self.emit(Part(Kind.HEADING, text) if heading else Part(Kind.PROSE, text, self.level))

    def end_term(self) -> None:
        """For a term that no prose follows."""
        term, self.term = self.term, ""
        if term:
            self.emit(Part(Kind.PROSE, term, self.level))

    def emit(self, part: Part) -> None:
        self.end_term()
        marker, self.marker = self.marker, None
        if part.kind is Kind.PROSE and part.text.startswith((f"{TICKED} ", f"{UNTICKED} ")) and not self.in_cell:
            marker = part.text[0] if marker in (None, BULLET) else f"{marker} {part.text[0]}"
            part = replace(part, text=part.text[2:])
        if marker is not None and part.kind is Kind.PROSE:
            part = replace(part, kind=Kind.ITEM, marker=marker, level=max(1, part.level))
        elif marker and marker != BULLET and part.kind is Kind.HEADING:
            part = replace(part, text=f"{marker} {part.text}")
        elif marker and marker != BULLET:  # a numbered step that is only code
            self.parts.append(Part(Kind.ITEM, marker, self.level, group=self.groups))
        self.parts.append(replace(part, group=self.groups) if self.level else part)

    def flat(self, node: LexborNode, depth: int) -> str:
        """The text of a cell or heading."""
        parts = _Walk(in_cell=node.tag in ("td", "th")).read(node, depth)
        gap = "\n" if any(part.kind is Kind.CODE for part in parts) else " "
        texts = (part.text if part.kind is Kind.CODE else clean(f"{part.marker} {part.text}") for part in parts)
        return gap.join(texts)

    def code(self, node: LexborNode) -> None:
        self.end_block()
        for line_end in node.css("br, div:not(:has(div, br)):not(:last-child)"):
            line_end.insert_after("" if line_end.text().endswith("\n") else "\n")
        if text := re.sub(r"\A\s*\n", "", visible(node.text())).rstrip():
            self.emit(Part(Kind.CODE, text, self.level))

    def items(self, node: LexborNode, depth: int) -> None:
        self.end_block()
        self.end_term()
        self.groups += not self.level
        self.level += 1
        step = -1 if "reversed" in node.attributes else 1
        number = _number(node, "start", 1 if step > 0 else sum(child.tag == "li" for child in node.iter()))
        for child in node.iter(include_text=True):
            if child.tag == "li":
                number = _number(child, "value", number)
                usual = item_number(number, node.attributes.get("type")) if node.tag == "ol" else BULLET
                self.marker = child.attributes.get("data-marker") or usual
                number += step
            if child.is_element_node:
                self.element(child, depth + 1)
                self.marker = None
            elif child.is_text_node:
                self.add(child.text_content or "")
        self.end_block()
        self.end_term()
        self.level -= 1

    def table(self, node: LexborNode, depth: int) -> None:
        self.end_block()
        for caption in (child for child in node.iter() if child.tag == "caption"):
            self.emit(Part(Kind.PROSE, self.flat(caption, depth), self.level))
        self.end_term()
        self.groups += not self.level
        rows = _rows(node)
        cells = spread(
            [(self.flat(cell, depth + 1), _number(cell, "colspan", 1), _number(cell, "rowspan", 1)) for cell in row]
            for row in rows
        )
        self.parts += table_rows(cells, len(list(takewhile(_is_header, rows))), self.groups, self.level)


def _number(node: LexborNode, attribute: str, default: int) -> int:
    digits = re.match(r"\s*-?[0-9]{1,9}", node.attributes.get(attribute) or "")
    return int(digits[0]) if digits else default


def _rows(table: LexborNode) -> list[list[LexborNode]]:
    sections = sorted(table.iter(), key=lambda section: section.tag == "tfoot")
    rows = (row for section in sections for row in section.iter() if row.tag == "tr")
    return [[cell for cell in row.iter() if cell.tag in ("td", "th")] for row in rows]


def _is_layout(table: LexborNode) -> bool:
    """Whether it only places things on the page."""
    rows = _rows(table)
    if table.attributes.get("role") == "presentation" or all(len(row) < 2 for row in rows):
        return True
    holds_sections = table.css_first("h1, h2, h3, td table" if len(rows) > 1 else "h1, h2, h3, pre, td table, p + p")
    return bool(holds_sections) and not any(cell.tag == "th" for row in rows for cell in row)


def _is_header(row: list[LexborNode]) -> bool:
    """Whether every filled cell is marked as a name, or is bold."""
    return all(
        cell.tag == "th" or cell.css_matches("thead > tr > td") or _bold_text(cell) == "".join(cell.text().split())
        for cell in row
    ) and not any(cell.tag == "td" and cell.css_first("img, svg, input, i:empty") for cell in row)


def _bold_text(cell: LexborNode) -> str:
    return "".join("".join(bold.text() for bold in cell.css(":is(b, strong):not(b *, strong *)")).split())
