"""Cuts ordinary prose into units like Doc2Dial's: sentences, with an opening condition as a unit of its own."""

import re
from itertools import pairwise

_BOUNDARY = re.compile(
    r"""
      \n\s*
    | [.?!]["')\u201d\u2019]*(?:\[\d+\])?\s+(?=["'(\u201c]?[A-Z0-9])
    | (?<=[a-z)]{2})[.?!](?=[A-Z][a-z '])       # the space after the stop is missing
    | ;\s+
    """,
    re.VERBOSE,
)
_ABBREVIATION = re.compile(r"(?:\b(?:Mr|Mrs|Ms|Dr|Prof|St|No|vs|approx|Inc|Fig)|\b[A-Za-z]|^\s*\d+)$")
_CONDITION = re.compile(r"\s*(?:If|When|Unless|Once)\b[^,]{8,200},\s+(?!(?:and|or)\b)(?=\S+\s+\S+\s+\S)")


def split_sentences(text: str) -> list[str]:
    """Pieces that join back into `text`."""
    edges = [0]
    for match in _BOUNDARY.finditer(text):
        before = text[max(edges[-1], match.start() - 10) : match.start()]
        abbreviated = match[0][0] == "." and "\n" not in match[0] and _ABBREVIATION.search(before)
        if before.strip() and not abbreviated and match.end() < len(text):
            edges.append(match.end())
    return [text[start:end] for start, end in pairwise([*edges, len(text)])]


def split_units(text: str) -> list[str]:
    """Pieces that join back into `text`."""
    units = []
    for sentence in split_sentences(text):
        condition = _CONDITION.match(sentence)
        units += [condition[0], sentence[condition.end() :]] if condition else [sentence]
    return units
