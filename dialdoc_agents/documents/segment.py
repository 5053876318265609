"""Cuts ordinary prose into units like Doc2Dial's: sentences, with an opening condition as a unit of its own."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise

import sentencex

LONGEST_UNIT = 1_000  # characters
SUPERSCRIPTS = "\u2070\u00b9\u00b2\u00b3\u2074\u2075\u2076\u2077\u2078\u2079"
SENTENCE_END = re.compile(rf"(?:[.?!\u2026\u3002\uff01\uff1f][\"')\u201d\u2019{SUPERSCRIPTS}]*(?:\[\d+\])*|\n)\s*$")

_WINDOW = 4_000  # characters
_LINE_END = re.compile(r"(?:(?<![\w,])\n|\n(?![a-z]))\s*")  # but not a break in the middle of a sentence
_SPACE = re.compile(r"\s*")
_NOTE_MARK = re.compile(rf"(?<=[.?!])[{SUPERSCRIPTS}]+")
_WORD = re.compile(r"[^\W\d_]{2}")
_CONDITION = re.compile(r"\s*(?:If|When|Unless|Once)\b[^,]{8,200},\s+(?!(?:and|or)\b)(?=\S+\s+\S+\s+\S)")
_PART = re.compile(r".{1,300}(?:\s+|$)|.{1,300}", re.DOTALL)


def split_sentences(text: str) -> list[str]:
    """Pieces that join back into `text`."""
    unmarked = _NOTE_MARK.sub(lambda mark: " " * len(mark[0]), text)
    stops = _stops(unmarked)
    # A stop with no space after it is inside a name, such as System.Text, except in scripts that use no spaces.
    ends = {space.end() for stop in stops if (space := _SPACE.match(text, stop))}
    ends = {end for end in ends if not "!" <= text[end - 1 : end] <= "~"}
    edges = [0]
    for end in sorted(ends | {line.end() for line in _LINE_END.finditer(text)}):
        ends_line = text[end - 1 : end] == "\n" and text[edges[-1] : end].strip()
        if end < len(text) and (ends_line or _WORD.search(text, edges[-1], end)):  # "2." goes with what it numbers
            edges.append(end)
    return [text[start:end] for start, end in pairwise([*edges, len(text)])]


def _stops(text: str) -> Iterator[int]:
    """A window at a time, since sentencex's time may grow with the square of the length."""
    start = 0
    while start < len(text):
        ends = list(accumulate(map(len, sentencex.segment("en", text[start : start + _WINDOW])), initial=start))[1:-1]
        yield from ends
        start = (
            ends[-1] if ends and start + _WINDOW // 2 < ends[-1] and start + _WINDOW < len(text) else start + _WINDOW
        )


def split_units(text: str) -> list[str]:
    """Pieces that join back into `text`."""
    units = []
    for sentence in split_sentences(text):
        if len(sentence) > LONGEST_UNIT:  # text without stops, such as a transcript, would otherwise be one answer
            units += _PART.findall(sentence)
        elif condition := _CONDITION.match(sentence):
            units += [condition[0], sentence[condition.end() :]]
        else:
            units.append(sentence)
    return units
