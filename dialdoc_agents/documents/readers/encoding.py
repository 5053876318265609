"""Turns bytes into text."""

import re

from bs4.dammit import EncodingDetector, UnicodeDammit

from dialdoc_agents.common.errors import require

_READ_AS_WINDOWS = {"ascii", "us-ascii", "iso-8859-1", "latin1", "latin-1", "windows-1252"}  # as browsers do
# Nearly any bytes are valid Windows-1252, but its text has no UTF-8 sequence, word of accents, or sign inside a word.
_NOT_WINDOWS = re.compile(
    rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xf4][\x80-\xbf]{2}|[\xc0-\xff]{4}"
    rb"|[a-z][\x8a\x8c\x8e\x9f\xc0-\xd6\xd8-\xde]|[a-z][\x81-\x84\x86-\x89\xa1-\xac\xaf-\xb3\xb8-\xbf][a-z]"
)


def decode(content: bytes, *, html: bool = False) -> str:
    """A byte-order mark comes first, then UTF-8, then the charset that a web page declares, then Windows-1252."""
    declared = EncodingDetector.find_declared_encoding(content, is_html=True) if html else None
    other = declared if declared and declared not in _READ_AS_WINDOWS and "utf" not in declared else "cp1252"
    decoded = UnicodeDammit(content, user_encodings=["utf-8", other])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    expected = encoding.startswith("utf") or (
        encoding == other and not (other == "cp1252" and _NOT_WINDOWS.search(content))
    )
    require(
        expected and "\0" not in text and not decoded.contains_replacement_characters,
        "it is damaged, or is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.",
    )
    return text
