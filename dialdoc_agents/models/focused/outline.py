"""A document's lists of conditions, inferred from its text: their lead-ins, their items and what they conclude.

You qualify if you meet the requirements below.     the conclusion
Both of these must be true:                         the lead-in, which needs all of its items
You served for 90 days, and                         an item
You are enrolled.                                   the next item
"""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dialdoc_agents.documents.document import Document, PerDocument
from dialdoc_agents.models.focused.layout import Ints, layout_of

NONE = -1
_LEAD_IN = re.compile(r"(?i)(:|\bif)$|\b(following|below|of these)\b")
_JOIN = re.compile(r"(?i)\b(and|or)\W*$")
_ANY = re.compile(r"(?i)\b(?:(one|any|either)|all|both|each) of\b")


@dataclass(frozen=True)
class Outline:
    """Every array has one entry for each unit. All but the last three hold units, or NONE."""

    lead_in: Ints  # the nearest before the unit, in its section
    conclusion: Ints  # of that lead-in's list
    next_item: Ints
    is_lead_in: NDArray[np.bool_]
    sentences_on: Ints  # how many have ended since the lead-in. The text doesn't say where a list ends
    needs: Ints  # 1 where the list needs all of its items, -1 where any will do, and 0 if it doesn't say


def following(chosen: NDArray[np.bool_]) -> Ints:
    """For each unit, the nearest of the `chosen` after it."""
    units = np.flatnonzero(chosen)
    return np.r_[units, NONE][np.searchsorted(units, np.arange(len(chosen)), side="right")]


def preceding(chosen: NDArray[np.bool_]) -> Ints:
    units = np.flatnonzero(chosen)
    return np.r_[NONE, units][np.searchsorted(units, np.arange(len(chosen)))]


def _outline(document: Document) -> Outline:
    layout, count = layout_of(document), len(document)
    texts, heading = layout.texts, layout.has("heading")
    is_lead_in = np.array([bool(_LEAD_IN.search(text)) for text in texts]) & ~heading
    lead_in = preceding(is_lead_in)
    lead_in[(lead_in < layout.section_start) | heading] = NONE
    listed = (lead_in != NONE) & ~is_lead_in

    joins = np.array([match[1].lower() if (match := _JOIN.search(text[-9:])) else "" for text in texts])
    bare = (joins != "") & (layout.shape[:, 0] == 1)  # Doc2Dial often cuts "and" off as a unit
    ended = np.r_[0, np.cumsum(layout.has("full_stop") & ~np.roll(bare, -1))]
    sentences_on = np.where(listed, ended[:-1] - ended[lead_in + 1], 0)
    after_break = np.roll(is_lead_in | (joins != "") | layout.has("semicolon"), 1)
    next_item = following(listed & ~bare & (after_break | layout.has("capital")))

    conclusion, needs = np.full(count + 1, NONE), np.zeros(count + 1, np.int64)  # by lead-in; NONE reads the spare one
    joined_by = ((joins == "and") * 1 - (joins == "or")) * (sentences_on == 0)
    votes = np.bincount(lead_in[listed], joined_by[listed], count)
    continues, opens_with_if = layout.has("and"), layout.has("if") & layout.has("comma")
    for unit in np.flatnonzero(is_lead_in):
        outer = lead_in[unit] if continues[unit] or unit - 1 in (lead_in[unit], conclusion[lead_in[unit]]) else NONE
        conclusion[unit] = conclusion[outer] if outer != NONE else min(unit + opens_with_if[unit], count - 1)
        said = _ANY.search(texts[unit])
        needs[unit] = (-1 if said[1] else 1) if said else np.sign(votes[unit]) or needs[outer]
    same_list = (conclusion[lead_in[next_item]] == conclusion[lead_in]) & (sentences_on[next_item] <= sentences_on)
    next_item[~(listed & same_list)] = NONE
    return Outline(lead_in, conclusion[lead_in], next_item, is_lead_in, sentences_on, needs[lead_in])


outline_of = PerDocument(_outline)
