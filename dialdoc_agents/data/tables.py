"""A team's own dialogues: a table or JSON Lines file with one exchange in each row."""

import csv
import io
import json
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from dialdoc_agents.common import limits
from dialdoc_agents.common.errors import DialdocError, require
from dialdoc_agents.data.dialogue import Exchange
from dialdoc_agents.data.quotes import find_quote
from dialdoc_agents.documents.document import Document
from dialdoc_agents.documents.readers.encoding import decode
from dialdoc_agents.documents.reading import read_bytes, read_document

_REQUIRED = {"document", "user", "span"}
_COLUMNS = "document, user and span, and optionally agent and dialogue"


def read_exchanges(path: Path, named: Callable[[str], Document] | None = None) -> list[Exchange]:
    """`named` gives the document that a row names; by default, the file relative to the table."""
    content, document_named = read_bytes(path), cache(named or (lambda name: read_document(path.parent / name, name)))
    exchanges, where = [], str(path)
    try:
        require(path.suffix.lower() in (".csv", ".tsv", ".txt", ".jsonl"), "save it as CSV, TSV or JSON Lines.")
        text = decode(content)
        for number, raw in _json_rows(text) if path.suffix.lower() == ".jsonl" else _table_rows(text):
            where = f"{path}, line {number}"
            row = {key.strip().lower(): "" if value is None else str(value).strip() for key, value in raw.items()}
            filled = ["user", "document"] if row.get("span") else ["user"]
            lacks = {name for name in filled if not row.get(name)} | {"span"} - row.keys()
            require(not lacks, f"this row has no {' or '.join(sorted(lacks))}. The columns are {_COLUMNS}.")
            most = limits.TURN_CHARACTERS
            require(len(row["user"]) <= most, f"a user's turn can have at most {most:,} characters.")
            document = document_named(row["document"].replace("\\", "/")) if row.get("document") else None
            span = find_quote(document, row["span"]) if document and row["span"] else None
            reply = row.get("agent") or (span.text.strip() if span else "")
            exchanges.append(Exchange(row.get("dialogue") or f"line{number}", document, row["user"], reply, span))
            where = str(path)
    except (DialdocError, csv.Error) as error:
        raise DialdocError(f"{where}: {error}") from error
    return exchanges


def _json_rows(text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(io.StringIO(text, newline=None), start=1):
        if line.strip():
            try:
                yield number, dict(json.loads(line, parse_constant=lambda _: None))  # an empty cell may be NaN
            except (ValueError, TypeError) as error:
                raise DialdocError(
                    f"line {number} is not one whole JSON object, as JSON Lines needs: {error}"
                ) from error


def _table_rows(text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """The header is the first row that names the columns, under whichever separator makes it do so."""
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
        header = next((row for row in reader if {cell.strip().lower() for cell in row} >= _REQUIRED), None)
        if header is None:
            continue
        for row in reader:
            require(
                not "".join(row[len(header) :]).strip(),
                f"line {reader.line_num} has more cells than the header. Quote any text that holds {separator!r}.",
            )
            if "".join(row).strip() and row != header:
                yield reader.line_num, dict(zip(header, row + [""] * len(header), strict=False))
        return
    raise DialdocError(f"no row names the columns {_COLUMNS}.")
