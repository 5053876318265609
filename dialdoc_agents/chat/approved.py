"""Answers that a team has approved. A chat gives the same answer when the same question comes again.

Fine-tuning alone seldom mends a particular answer: it has no say in the choice of document, or in declining.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path, PurePath

import numpy as np

from dialdoc_agents.chat.intent import intent_of
from dialdoc_agents.chat.library import Library
from dialdoc_agents.common.storage import expecting, read_versioned, write_versioned
from dialdoc_agents.data.dialogue import Example
from dialdoc_agents.documents.document import Span
from dialdoc_agents.documents.terms import terms
from dialdoc_agents.models.focused.layout import Floats

APPROVED_FILE = "approved.json"
_SAME_QUESTION = 0.8  # a cosine
_POINTED = re.compile(r"\b(?:when|where|who|why|how (?:much|many|long|often)|not|no|without|before|after|\d+)\b|n't\b")


@dataclass(frozen=True)
class Approved:
    question: str
    document: str  # a file's name, without its folder
    quote: str
    start: int

    def find(self, library: Library) -> Span | None:
        """Nothing, if the passage has been edited since, or it is no longer clear which one it was."""
        spans = []
        for document in library.documents:
            if PurePath(document.id).name == self.document:
                if document.text.startswith(self.quote, self.start):
                    spans.append(Span(document, self.start, self.start + len(self.quote)))
                elif document.text.count(self.quote) == 1:
                    spans.append(Span(document, start := document.text.index(self.quote), start + len(self.quote)))
        return spans[0] if len(spans) == 1 else None


def write_approved(folder: Path, examples: Iterable[Example]) -> None:
    """A follow-up is left out, since its words mean something else in another conversation."""
    answers = [
        Approved(e.query.history[-1].text, PurePath(span.document.id).name, span.text, span.start)
        for e in examples
        if intent_of(e.query.history).stands_alone and (span := e.gold.stripped())
    ]
    if answers:
        write_versioned(folder / APPROVED_FILE, {"answers": list(map(asdict, answers))})


def read_approved(folder: Path) -> list[Approved]:
    if not (path := folder / APPROVED_FILE).exists():
        return []
    content = read_versioned(path)
    with expecting(path, "a list of approved answers"):
        return [
            Approved(str(row["question"]), str(row["document"]), str(row["quote"]), int(row["start"]))
            for row in content["answers"]
        ]


class Memory:
    def __init__(self, answers: Sequence[Approved], embed: Callable[[Sequence[str]], Floats]) -> None:
        """Of two answers to one question about one document, the later stands."""
        self._answers = list({(answer.question.lower(), answer.document): answer for answer in answers}.values())[::-1]
        self._meanings = embed([answer.question for answer in self._answers])

    def recall(self, library: Library, question: str, meaning: Floats) -> tuple[Span, float] | None:
        """The approved answer, and how close its question is to this one."""
        cosines = (self._meanings @ meaning).round(2)
        for at in np.argsort(-cosines, kind="stable")[: (cosines >= _SAME_QUESTION).sum()]:
            answer = self._answers[at]
            if _asks_the_same(library, question, answer) and (span := answer.find(library)):
                return span, min(float(cosines[at]), 0.99)
        return None


def _asks_the_same(library: Library, question: str, answer: Approved) -> bool:
    """Embeddings barely tell "monthly" from "annual", or "when" from "where". So such words must agree."""
    differing = set(terms(question)) ^ set(terms(answer.question))
    pointed = [set(_POINTED.findall(text.lower())) for text in (question, answer.question)]
    return pointed[0] == pointed[1] and not any(map(library.knows, differing - set(terms(answer.quote))))
