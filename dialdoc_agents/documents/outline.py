"""Shows how a document was read."""

from typing import Any

from dialdoc_agents.documents.document import Document
from dialdoc_agents.documents.structure import Kind


def outline(document: Document) -> str:
    """Its text under its name, with headings and code marked as in Markdown, and where each page starts."""
    lines, page, group = [f"==> {document.id} <=="], None, 0
    for block in document.blocks:
        span = document.run(block.first, block.last)
        text = span.text.strip("\n")
        lines += [""] * (not group or block.group != group)
        lines += [f"[page {span.page}]"] * (span.page != page)
        if block.kind is Kind.HEADING:
            text = f"{'#' * block.level} {text}"
        lines.append(f"```\n{text}\n```" if block.kind is Kind.CODE else text)
        page, group = span.page, block.group
    return "\n".join(lines) + "\n"


def described(document: Document) -> dict[str, Any]:
    """For JSON. Offsets are into `text`."""
    blocks = []
    for block in document.blocks:
        span = document.run(block.first, block.last).stripped()
        place = {
            "start": span.start,
            "end": span.end,
            "page": span.page,
            "headings": document.heading_path(block.first),
        }
        shape = {"level": block.level, "marker": block.marker, "cells": block.cells, "header": block.header}
        blocks.append({"kind": block.kind, **place, **shape})
    return {"document": document.id, "text": document.text, "blocks": blocks}
