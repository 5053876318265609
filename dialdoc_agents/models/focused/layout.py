"""What a document's text and unit boundaries say about its structure, before any dialogue."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dialdoc_agents.data.tidy import tidy
from dialdoc_agents.documents.document import Document, PerDocument

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]

_CUES = {
    name: re.compile(pattern)
    for name, pattern in {
        "capital": r"^[A-Z]",
        "if": r"(?i)^(if|unless|in case)\b",
        "when": r"(?i)^(when|once|after|before|while|as|because|since|although)\b",
        "to": r"(?i)^(to|for|in order)\b",
        "you": r"(?i)^(you|your)\b",
        "and": r"(?i)^(and|or|but)\b",
        "refers_back": r"(?i)^(this|these|that|it|they|however|also|otherwise|for example)\b",
        "directs": r"(?i)^(learn|find|see|get|read|go|visit|view|download|check|note)\b",
        "modal": r"(?i)\b(can|may|must|will|should|need)\b",
        "has_if": r"(?i)\b(if|when)\b",
        "announces": r"(?i)\b(following|these|below)\b",
        "negated": r"(?i)(\bnot|n't|\bno|cannot)\b",
        "joined": r"(?i)\b(and|or)\W*$",
        "digit": r"\d",
        "full_stop": r"\.\W*$",
        "comma": r",$",
        "colon": r":$",
        "semicolon": r";$",
        "question": r"\?$",
    }.items()
}
SHAPE = (
    *("words", "heading", "from_sentence_start", "to_sentence_end"),
    *("from_section_start", "to_section_end", "sentence_in_section", *_CUES),
)
_SENTENCE_END = re.compile(r"[.?!:]\W*$")


@dataclass(frozen=True)
class Layout:
    """Every array has one row for each unit."""

    texts: list[str]
    sentence: Ints
    section: Ints
    section_start: Ints
    shape: Floats  # [units, SHAPE]

    def has(self, trait: str) -> NDArray[np.bool_]:
        return self.shape[:, SHAPE.index(trait)] > 0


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
            [[bool(cue.search(text)) for cue in _CUES.values()] for text in texts],
        ]
    )
    return Layout(texts, sentence, section, section_start, shape.astype(np.float32))


layout_of = PerDocument(_layout)
