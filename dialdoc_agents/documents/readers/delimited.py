"""CSV and its kin."""

import csv
import io
import re

from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.documents.readers.parts import Part, clean
from dialdoc_agents.documents.readers.rows import sheet_rows

_DECLARED = re.compile(r'"?sep=(.)"?\n')  # Excel's
_SAMPLE = 20_000  # characters


def delimited_parts(text: str) -> list[Part]:
    declared = _DECLARED.match(text)
    text = text[declared.end() :] if declared else text
    try:
        delimiter = declared[1] if declared else max("\t;,|", key=lambda each: _rows_like_the_first(text, each))
        return list(sheet_rows([list(map(clean, row)) for row in _rows(text, delimiter, strict=True)], 1, named=True))
    except csv.Error as error:
        raise DialdocError(f"it is not a table that can be read: {error}. Check its quotation marks.") from error


def _rows(text: str, delimiter: str, *, strict: bool = False) -> list[list[str]]:
    return list(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict))


def _rows_like_the_first(text: str, delimiter: str) -> tuple[int, int]:
    """How many rows are as wide as the first that is split, and how wide that is. csv.Sniffer fails on titles."""
    widths = [len(row) for row in _rows(text[:_SAMPLE], delimiter) if len(row) > 1]
    return max(((widths.count(width), width) for width in widths[:5]), default=(0, 0))
