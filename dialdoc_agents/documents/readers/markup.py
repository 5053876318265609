"""HTML, and the formats that libraries turn into HTML: Markdown and DOCX."""

import io
import re
import zipfile
from collections.abc import Iterator
from itertools import accumulate

import mammoth
import mistune
from selectolax.lexbor import LexborHTMLParser, LexborNode

from dialdoc_agents.common import limits
from dialdoc_agents.common.errors import DialdocError, require
from dialdoc_agents.documents.readers.blocks import BULLET, RAISED, Block, check_source, clean, looks_like_heading
from dialdoc_agents.documents.readers.tables import table

_FURNITURE = (
    "script, style, noscript, template, svg, nav, footer, select, [hidden], [role=navigation], [role=contentinfo], "
    "[role=banner], [role=search], [role=dialog], body > header:not(:has(h1)), a[href^='#_Toc'], "
    "sup > a[href^='#'], a[href^='#'] > sup, a[href^='#fnref'], a[href^='#footnote-ref'], a[href^='#endnote-ref'], "
    "a[href^='#_ftn'], .sdfootnotesym"
)
_INLINE = re.compile(
    "a|abbr|b|bdi|cite|code|del|em|font|i|ins|kbd|label|mark|o:p|q|s|small|span|strong|sub|sup|time|u|wbr"
)
_CONTAINER = re.compile(r"<(/?)(?:div|section|article|blockquote|ul|ol|dl|table)\b", re.IGNORECASE)
_TOO_DEEP = f"its elements are nested over {limits.NESTING} deep."
_HEADING = re.compile("h[1-6]|summary|caption|dt")
_FRONT_MATTER = re.compile(r"\A---\r?\n\w+:.*?\n---\r?\n", re.DOTALL)


def html_blocks(html: str) -> Iterator[Block]:
    limits.at_most(html.count("<") - html.count("</"), limits.ELEMENTS, "elements")
    # The parser's time grows with the square of the depth, so an absurd one is refused from the tags alone.
    depth = max(accumulate(-1 if closing else 1 for closing in _CONTAINER.findall(html)), default=0)
    require(depth <= 25 * limits.NESTING, _TOO_DEEP)
    tree = LexborHTMLParser(html)
    root = tree.css_first("main") or tree.body
    if root is None:
        return
    for node in root.css(_FURNITURE)[::-1]:
        node.decompose()
    for node in root.css("sup")[::-1]:  # or else ten cubed would read as 103
        node.replace_with(node.text().translate(RAISED))
    yield from _blocks(root, 0)


def _blocks(node: LexborNode, depth: int) -> Iterator[Block]:
    require(depth <= limits.NESTING, _TOO_DEEP)
    if node.tag == "table" and not node.css_first("td table, td h1, td h2, td h3, td p + p + p"):  # else it is layout
        yield from (Block(clean(caption.text()), heading=True) for caption in node.css("caption"))
        yield from table(_grid(node, depth))
        return
    text, after_break = "", False
    for child in node.iter(include_text=True):
        if child.tag == "-text" or (
            _INLINE.fullmatch(child.tag or "") and not child.css_first("p, div, li, br, table")
        ):
            text += child.text()
            after_break = after_break and not child.text().strip()
        elif child.tag == "br" and not after_break:
            text, after_break = f"{text} ", True
        elif child.tag not in ("-comment", "img"):
            yield from _paragraph(node, text)
            inner = _blocks(child, depth + 1)
            if child.tag == "li" and (first := next(inner, None)):
                yield first if first.heading else Block(BULLET + first.text)
            yield from inner
            text = ""
    yield from _paragraph(node, text)


def _paragraph(node: LexborNode, text: str) -> Iterator[Block]:
    if text := clean(text):
        bold = node.tag == "p" and clean("".join(part.text() for part in node.css("strong, b"))) == text
        yield Block(text, bool(_HEADING.fullmatch(node.tag or "")) or (bold and looks_like_heading(text)))


def _grid(node: LexborNode, depth: int) -> list[list[str]]:
    """The cells, with a merged one repeated in each row that it covers."""
    rows = node.css("tr")
    grid: list[dict[int, str]] = [{} for _ in rows]
    for number, row in enumerate(rows):
        column = 0
        for cell in row.iter():
            if cell.tag not in ("td", "th"):
                continue
            while column in grid[number]:
                column += 1
            text = " ".join(block.text for block in _blocks(cell, depth + 1))
            down, across = (re.match(r"[1-9]\d?", cell.attributes.get(name) or "") for name in ("rowspan", "colspan"))
            for covered in grid[number : number + (int(down[0]) if down else 1)]:
                covered[column] = text
            require(column < limits.COLUMNS, f"one of its tables has over {limits.COLUMNS} columns.")
            column += int(across[0]) if across else 1
    return [[row.get(column, "") for column in range(max(row, default=0) + 1)] for row in grid]


def markdown_blocks(text: str) -> Iterator[Block]:
    check_source(text)
    return html_blocks(str(mistune.html(_FRONT_MATTER.sub("", text))))


def _count_elements(archive: zipfile.ZipFile) -> int:
    count = 0
    for name in (name for name in archive.namelist() if name.endswith(".xml")):
        with archive.open(name) as part:
            while count <= limits.ELEMENTS and (chunk := part.read(1 << 20)):
                count += chunk.count(b"<") - chunk.count(b"</")
    return count


def docx_blocks(content: bytes) -> Iterator[Block]:
    require(not content.startswith(b"\xd0\xcf\x11\xe0"), "it is encrypted, or is an old .doc. Save it as a plain DOCX.")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            limits.at_most(sum(part.file_size for part in archive.infolist()), limits.UNPACKED_BYTES, "bytes unpacked")
            limits.at_most(_count_elements(archive), limits.ELEMENTS, "elements")
        result = mammoth.convert_to_html(
            io.BytesIO(content), style_map="p[style-name='Title'] => h1:fresh", convert_image=lambda _: []
        )
    except DialdocError:
        raise
    except Exception as error:  # mammoth passes on whatever its zip and XML parsers raise
        raise DialdocError(f"it is damaged, or is not a DOCX: {error}") from error
    return html_blocks(result.value)
