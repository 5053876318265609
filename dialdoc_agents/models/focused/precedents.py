"""Remembers how training dialogues cut their documents into answers. It holds hashes, and no text.

Agents quote the same runs again and again, and where one stops depends on paragraphs that Doc2Dial's text doesn't show.
A unit is known by its words, so a precedent also holds in a revised document, or in another that repeats the passage.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import mmh3
import numpy as np

from dialdoc_agents.data.dialogue import Example
from dialdoc_agents.documents.document import Document, PerDocument
from dialdoc_agents.models.focused.layout import Floats, Ints, layout_of
from dialdoc_agents.models.focused.matching import MAX_RUN

_DISTINCTIVE = 30  # characters. A shorter unit is known together with the end of the one before
_RECURRING = 0.3  # share of answers that another dialogue gives too; in Doc2Dial it is over a half
_COLUMNS = 5  # of the table: the unit's key, its dialogue's, the answer's units before and after it, and if it asked


def _key(text: str) -> int:
    return mmh3.hash64(text.encode(errors="replace"))[0]


def _keys(document: Document) -> Ints:
    texts = layout_of(document).texts
    pairs = zip(["", *texts], texts, strict=False)
    return np.array([_key(text if len(text) >= _DISTINCTIVE else before[-20:] + text) for before, text in pairs])


_keys_of = PerDocument(_keys)


def is_question(example: Example) -> bool:
    """Whether the agent asked about a condition. Without a dialogue act, that is a question about one unit."""
    return example.act == "query_condition" if example.act else example.asks and len(set(example.gold.units)) == 1


@dataclass(frozen=True)
class Counts:
    """Of the training turns whose answer held each unit."""

    quoted: Floats  # [units]
    started: Floats  # [units]
    ended: Floats  # [units]
    asked: Floats  # [units]
    runs: Floats  # [MAX_RUN, units]: answers of each length that start at the unit

    def leaning(self, counts: Floats) -> Floats:
        """From -1, if none of many turns did so, to 1 if all did."""
        return (2 * counts - self.quoted) / (self.quoted + 1)


class Precedents:
    def __init__(self, table: Ints | None = None) -> None:
        self.table = np.empty((0, _COLUMNS), np.int64) if table is None else table
        self._keys = self.table[:, 0].copy()

    def with_examples(self, examples: Iterable[Example]) -> Precedents:
        rows = []
        for example in examples:
            keys, (first, last) = _keys_of(example.query.document), example.gold.units
            dialogue, asked = _key(example.dialogue_id), is_question(example)
            rows += [(keys[unit], dialogue, unit - first, last - unit, asked) for unit in range(first, last + 1)]
        return Precedents(np.unique(np.vstack([self.table, np.array(rows, np.int64).reshape(-1, _COLUMNS)]), axis=0))

    def to_learn_from(self, examples: Sequence[Example]) -> Precedents:
        """None, unless the examples' answers recur. From a table with one row for each answer, a model would learn
        that a precedent is always some other question's answer, and then avoid the very answers that it was taught.
        """
        rows = Precedents().with_examples(examples).table
        _, dialogues = np.unique(rows[rows[:, 2] == 0][:, [0, 3]], axis=0, return_counts=True)
        return self if dialogues[dialogues > 1].sum() > _RECURRING * dialogues.sum() else Precedents()

    def counts(self, document: Document, *, without: Example | None = None) -> Counts:
        """Training must pass its example as `without`, or the answer would be among its own precedents."""
        keys, count = _keys_of(document), len(document)
        starts, stops = (np.searchsorted(self._keys, keys, side) for side in ("left", "right"))
        units = np.repeat(np.arange(count), stops - starts)
        _, dialogue, before, after, asked = self.table[
            np.arange(len(units)) + (stops - np.cumsum(stops - starts))[units]
        ].T
        kept = dialogue != _key(without.dialogue_id) if without else np.ones(len(units), np.bool_)
        lengths = [(before == 0) & (after.clip(max=MAX_RUN - 1) == size) for size in range(MAX_RUN)]
        kinds = [kept, before == 0, after == 0, asked, *lengths]
        quoted, started, ended, questions, *runs = np.array([np.bincount(units, kept * k, count) for k in kinds], "f")
        return Counts(quoted, started, ended, questions, np.array(runs))
