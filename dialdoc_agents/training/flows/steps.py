"""Cuts a document into the steps of a dialogue: conditions to ask about, and solutions to give."""

from dataclasses import dataclass

import numpy as np

from dialdoc_agents.documents.document import Document
from dialdoc_agents.models.focused.layout import layout_of
from dialdoc_agents.models.focused.matching import MAX_RUN
from dialdoc_agents.models.focused.outline import NONE, outline_of
from dialdoc_agents.models.focused.tags import UnitTags


@dataclass(frozen=True)
class Step:
    first: int
    last: int
    is_condition: bool  # as a heading is: whether it applies decides what comes next


class Steps:
    def __init__(self, document: Document, tags: UnitTags) -> None:
        self.document, self._layout, self._outline = document, layout_of(document), outline_of(document)
        outline, self._heading = self._outline, self._layout.has("heading")
        self._in_list = (outline.lead_in != NONE) & ~outline.is_lead_in & (outline.sentences_on == 0)
        # A list is one of conditions if the tagger takes any of its items for one.
        self._in_list &= np.isin(outline.lead_in, outline.lead_in[self._in_list & (tags.condition > 0.5)])
        is_item = self._in_list & (self._layout.shape[:, 0] > 1)
        conditions = self._heading | is_item | (tags.condition > 0.5)
        self.all: list[Step] = []
        for unit, text in enumerate(self._layout.texts):
            before = self.all[-1] if self.all else None
            goes_on = before and not before.is_condition and before.last == unit - 1 and tags.goes_on[unit - 1] > 0.5
            if before and goes_on and not conditions[unit] and unit - before.first < MAX_RUN:
                self.all[-1] = Step(before.first, unit, False)
            elif len(text.split()) > 1 or self._heading[unit]:
                self.all.append(Step(unit, unit, bool(conditions[unit])))
        self._at = {unit: step for step in self.all for unit in range(step.first, step.last + 1)}

    def text(self, step: Step) -> str:
        return " ".join(self._layout.texts[step.first : step.last + 1])

    def is_heading(self, step: Step) -> bool:
        return bool(self._heading[step.first])

    def after(self, condition: Step) -> Step | None:
        """What follows once a condition is known to apply. Before a list's conclusion come its conditions."""
        if (step := self._at.get(condition.last + 1)) is None:
            return None
        items = self._in_list & (self._outline.conclusion == step.first)
        return self._at.get(int(items.argmax())) if items.any() else step

    def after_answer(self, condition: Step, *, yes: bool) -> Step | None:
        """What follows the user's answer about a condition, if anything does."""
        unit, outline = condition.first, self._outline
        if self._in_list[unit]:
            undecided = yes == (outline.needs[unit] > 0) and outline.next_item[unit] != NONE
            return self._at.get(int(outline.next_item[unit] if undecided else outline.conclusion[unit]))
        if yes:
            return self.after(condition)
        sibling = (
            step
            for step in self.all
            if step.first > unit and step.is_condition and self.is_heading(step) >= self.is_heading(condition)
        )
        step = next(sibling, None)
        return step if step and self.is_heading(step) == self.is_heading(condition) else None

    def can_be_raised(self, step: Step) -> bool:
        return not self._in_list[step.first] and (not step.is_condition or self.after(step) is not None)
