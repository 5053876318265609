"""The runs of sentences around a passage that would make a whole answer."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dialdoc_agents.chat.passages import Passage, sentences_of, span_of
from dialdoc_agents.chat.scorer import Ints
from dialdoc_agents.documents.document import Document
from dialdoc_agents.documents.structure import Block, Kind

_BEFORE = (40, 4)  # how far before the passage an answer may start, in words and sentences
_AFTER = (300, 60)
_LONG_WORDS = 160  # only a run that has to be finished is longer than this
_LONGEST_WORDS = 300
_QUALIFIES = re.compile(
    r"\s*(?:However|But|Otherwise|Except|Unless|Instead|Alternatively|Or|Then|After that|If (?:so|not)|The exception"
    r"|In (?:that|this) case|Th(?:is|at) (?:does(?: not|n.t)|only|excludes|includes|applies))\b"
)


def _is_label(document: Document, heading: int) -> bool:
    """The file doesn't mark it as a heading, and it is neither numbered nor a question."""
    text = span_of(document, heading, heading).text.strip()
    return sentences_of(document).blocks[heading].guessed and not text[0].isdigit() and not text.endswith("?")


@dataclass(frozen=True)
class Region:
    """Sentences `start` to `stop` of a document: a passage, and what is near it in its section and subsections.

    A mere label, such as a support note's "RESOLUTION", doesn't end the region.
    """

    passage: Passage
    start: int
    stop: int

    @classmethod
    def around(cls, passage: Passage) -> Region:
        sentences = sentences_of(passage.document)
        start, stop = passage.first, passage.last + 1
        while (
            start > max(passage.first - _BEFORE[1], 0)
            and not sentences.opens_section(start)
            and sentences.words[start - 1 : passage.first].sum() <= _BEFORE[0]
        ):
            start -= 1
        depth = len(passage.document.heading_path(int(sentences.units[passage.last, 0])))
        while stop < min(passage.last + _AFTER[1], len(sentences)):
            if sentences.opens_section(stop) and not _is_label(passage.document, stop):
                is_subsection = len(passage.document.heading_path(int(sentences.units[stop, 0]))) > depth
                if not (is_subsection and depth > 1):  # everything is under a document's title
                    break
            if sentences.words[passage.last + 1 : stop].sum() >= _AFTER[0]:
                break
            stop += 1
        return cls(passage, start, stop)

    @property
    def document(self) -> Document:
        return self.passage.document

    @property
    def inside(self) -> slice:
        """The passage's own sentences."""
        return slice(self.passage.first - self.start, self.passage.last + 1 - self.start)

    @cached_property
    def texts(self) -> list[str]:
        return [span_of(self.document, at, at).text.strip() for at in range(self.start, self.stop)]

    @property
    def blocks(self) -> list[Block]:
        return sentences_of(self.document).blocks[self.start : self.stop]

    @property
    def words(self) -> Ints:
        return sentences_of(self.document).words[self.start : self.stop]

    @cached_property
    def before(self) -> Ints:
        """How many of the region's words come before each sentence, and lastly all of them."""
        return np.asarray(np.r_[0, np.cumsum(self.words)])

    @cached_property
    def runs(self) -> tuple[Ints, Ints]:
        """Their first and last sentences, counted from `start`. Each touches the passage, and there is at least one."""
        first, last = np.triu_indices(self.stop - self.start)
        near = (first < self.inside.stop) & (last >= self.inside.start)
        first, last, before = first[near], last[near], self.before
        words = before[last + 1] - before[first]
        full = (last + 1 == len(self.words)) | (before.take(last + 2, mode="clip") - before[first] > _LONGEST_WORDS)
        headings = np.array([block.kind is Kind.HEADING for block in self.blocks])
        body = np.cumsum(~headings)  # a run may end on a heading only if it has nothing else
        whole = full | ~(self._goes_on()[last] | self._breaks_a_list(first, last))
        whole &= ~self._starts_badly()[first] & (~headings[last] | (body[last] == body[first] - ~headings[first]))
        first, last, words = first[whole], last[whole], words[whole]
        shortest = np.diff(first, prepend=-1) > 0
        kept = shortest | (words <= _LONG_WORDS)
        return first[kept], last[kept]

    @property
    def run_words(self) -> Ints:
        first, last = self.runs
        return np.asarray(self.before[last + 1] - self.before[first])

    @property
    def likeness(self) -> np.ndarray:
        """Each run's F1 with the passage."""
        (first, last), before, inside = self.runs, self.before, self.inside
        shared = before[np.minimum(last + 1, inside.stop)] - before[np.maximum(first, inside.start)]
        return np.asarray(2 * shared / (self.run_words + self.words[inside].sum()))

    def _starts_badly(self) -> np.ndarray:
        """Whether each sentence completes a short one before it, as a caveat or code does, and so is no beginning."""
        follows_short = np.r_[False, self.words[:-1] <= _BEFORE[0]]
        completes = np.array(
            [
                b.kind is Kind.CODE or bool(_QUALIFIES.match(text))
                for b, text in zip(self.blocks, self.texts, strict=True)
            ]
        )
        return np.asarray(completes & follows_short & ~np.r_[False, completes[:-1]])

    def _goes_on(self) -> np.ndarray:
        """Whether each sentence needs the next: it is a heading, question or lead-in, or code or a caveat follows."""
        needs = [
            following.kind is not Kind.HEADING
            and (
                block.kind is Kind.HEADING
                or (block.kind is not Kind.ROW and text.endswith((":", "?")))
                or following.kind is Kind.CODE
                or bool(_QUALIFIES.match(after))
            )
            for block, following, text, after in zip(
                self.blocks, self.blocks[1:], self.texts, self.texts[1:], strict=False
            )
        ]
        return np.array([*needs, False])

    def _breaks_a_list(self, first: Ints, last: Ints) -> np.ndarray:
        """Whether each run stops part-way down a list that it came to from above, or down steps that it began."""
        blocks = self.blocks
        group = np.array([*(block.group * (block.kind is not Kind.ROW) for block in blocks), 0])
        begins_steps = np.array([block.marker.strip("().") == "1" for block in blocks])
        stops_inside = (group[last] > 0) & (group[last] == group[last + 1])
        return np.asarray(stops_inside & ((group[first] != group[last]) | begins_steps[first]))
