"""What a document's text and unit boundaries say about its structure, before any dialogue."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dialdoc_agents.data.tidy import tidy
from dialdoc_agents.documents.document import Document, PerDocument

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]

# Each pattern is one yes-or-no feature of a unit. A stored shortlist depends on their order.
_CUES = [
    re.compile(pattern)
    for pattern in (
        r"^[A-Z]",
        r"(?i)^(if|unless|in case)\b",
        r"(?i)^(when|once|after|before|while|as|because|since|although)\b",
        r"(?i)^(to|for|in order)\b",
        r"(?i)^(you|your)\b",
        r"(?i)^(and|or|but)\b",
        r"(?i)^(this|these|that|it|they|however|also|otherwise|for example)\b",
        r"(?i)^(learn|find|see|get|read|go|visit|view|download|check|note)\b",
        r"(?i)\b(can|may|must|will|should|need)\b",
        r"(?i)\b(if|when)\b",
        r"(?i)\b(following|these|below)\b",
        r"(?i)(\bnot|n't|\bno|cannot)\b",
        r"(?i)\b(and|or)\W*$",
        r"\d",
        r"\.\W*$",
        r",$",
        r":$",
        r";$",
        r"\?$",
    )
]
_SENTENCE_END = re.compile(r"[.?!:]\W*$")


@dataclass(frozen=True)
class Layout:
    """Every array has one row for each unit."""

    texts: list[str]
    sentence: Ints
    section: Ints
    section_start: Ints
    shape: Floats


def _extent(groups: Ints) -> tuple[Ints, Ints]:
    """The first and last unit of each unit's group."""
    return np.searchsorted(groups, groups), np.searchsorted(groups, groups, side="right") - 1


def _layout(document: Document) -> Layout:
    texts = [tidy(unit) for unit in document.units()]
    index = np.arange(len(texts))
    heading = np.array([document.is_heading(int(unit)) for unit in index])
    ends_line = np.array([unit.endswith("\n") for unit in document.units()])
    closes = ends_line | np.array([bool(_SENTENCE_END.search(text)) for text in texts])
    opens = heading | np.roll(closes, 1)
    sentence, section = (np.cumsum(begins & (index > 0)) for begins in (opens, heading))
    (sentence_start, sentence_end), (section_start, section_end) = _extent(sentence), _extent(section)
    shape = np.column_stack(
        [
            [len(text.split()) for text in texts],
            heading,
            index - sentence_start,
            sentence_end - index,
            index - section_start,
            section_end - index,
            sentence - sentence[section_start],
            [[bool(cue.search(text)) for cue in _CUES] for text in texts],
        ]
    )
    return Layout(texts, sentence, section, section_start, shape.astype(np.float32))


layout_of = PerDocument(_layout)
