"""Parts of documents, with the structure that the page needs to lay them out."""

import re
from itertools import groupby

from dialdoc_agents.documents.document import Document, Span
from dialdoc_agents.documents.structure import Block, Kind
from dialdoc_agents.web import schemas


def document_text(document: Document, first: int, last: int | None) -> schemas.DocumentText:
    """Units `first` to `last`, as far as the document has them."""
    last = len(document) - 1 if last is None else min(last, len(document) - 1)
    part = _excerpt(document, min(first, last), last)
    return schemas.DocumentText(**dict(part), name=document.id, length=len(document), notes=list(document.notes))


def quote(span: Span, reply: str) -> schemas.Excerpt | None:
    """The span as it is laid out in its document, if that says just what `reply` does."""
    first, last = span.units
    document, part = span.document, _excerpt(span.document, first, last)
    for at, unit in enumerate(part.units, start=first):
        unit.text = document.text[max(document.starts[at], span.start) : min(document.ends[at], span.end)]
    columns = " ".join(name for block in part.blocks for name in block.header)
    with_columns = columns and _words(span.text) <= _words(reply) <= _words(f"{span.text} {columns}")
    return part if reply == span.text or with_columns else None


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _excerpt(document: Document, first: int, last: int) -> schemas.Excerpt:
    units, blocks = [], []
    for block, members in groupby(range(first, last + 1), document.block):
        blocks.append(_block(block, max(block.first, first), min(block.last, last)))
        heading, pages = block.kind is Kind.HEADING, document.pages
        units += [
            schemas.Unit(text=document.unit(at), heading=heading, page=pages[at] if pages else None) for at in members
        ]
    return schemas.Excerpt(first=first, units=units, blocks=blocks)


def _block(block: Block, first: int, last: int) -> schemas.Block:
    """Part of a row has no cells of its own, so it is shown as prose."""
    torn = block.kind is Kind.ROW and (first, last) != (block.first, block.last)
    return schemas.Block(
        kind=Kind.PROSE if torn else block.kind,
        first=first,
        last=last,
        level=block.level,
        marker=block.marker if first == block.first else "",
        group=block.group,
        cells=[] if torn else list(block.cells),
        header=[] if torn else list(block.header),
    )
