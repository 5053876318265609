"""Turns bytes into text."""

from bs4 import UnicodeDammit

from dialdoc_agents.common.errors import DialdocError


def decode(content: bytes, *, html: bool = False) -> str:
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"])  # a byte-order mark comes before either
    text = decoded.unicode_markup or ""
    if "\0" in text or not (decoded.original_encoding or "utf").startswith(("utf", "cp1252")):
        raise DialdocError("it is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return text
