"""Where in its documents a case's answer is, and so what each stage should have preferred."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache

import numpy as np

from dialdoc_agents.chat.extent import Region
from dialdoc_agents.chat.passages import Passage, sentences_of, span_of
from dialdoc_agents.chat.scorer import Floats, Ints
from dialdoc_agents.documents.document import Document, PerDocument
from dialdoc_agents.documents.terms import terms
from dialdoc_agents.training.chat.cases import Case

_LONGEST = 25  # sentences
_RIGHT_DOCUMENT = 0.03  # what any passage of it is worth, beside the passage with the answer


@dataclass(frozen=True)
class Place:
    document: Document
    first: int
    last: int
    fit: float  # F1 with the reference answer, which people often reword

    def shared(self, first: Ints | int, last: Ints | int) -> tuple[Floats, Floats, float]:
        """In words: what runs of the document's sentences share with this place, their sizes, and its size."""
        before = np.r_[0, np.cumsum(sentences_of(self.document).words)]
        shared = before[np.minimum(last, self.last) + 1] - before[np.maximum(first, self.first)]
        return shared.clip(min=0), before[last + 1] - before[first], before[self.last + 1] - before[self.first]


def _postings(document: Document) -> tuple[dict[str, list[int]], Ints]:
    postings, sizes = defaultdict(list), []
    for at in range(len(sentences_of(document))):
        sizes.append(len(own := terms(span_of(document, at, at).text)))
        for term in own:
            postings[term].append(at)
    return postings, np.array(sizes)


_postings_of = PerDocument(_postings)


def _locate(document: Document, answer: str, question: str) -> Place:
    """The run of sentences most like the answer. Among equals, as for a bare number, the one most like the question."""
    postings, sizes = _postings_of(document)

    def running(wanted: Counter[str]) -> Ints:
        counts = [np.bincount(postings.get(term, np.zeros(0, int)), minlength=len(sizes)) for term in wanted]
        return np.pad(np.reshape(counts, (len(wanted), len(sizes))).cumsum(axis=1), ((0, 0), (1, 0))).T

    wanted, asked = Counter(terms(answer)), Counter(terms(question))
    held, echoed, before = running(wanted), running(asked), np.r_[0, np.cumsum(sizes)]
    best = (-1.0, 0, 0, 0.0)
    for count in range(1, min(_LONGEST, len(sizes)) + 1):
        shared = np.minimum(held[count:] - held[:-count], list(wanted.values())).sum(axis=1)
        fit = 2 * shared / (before[count:] - before[:-count] + wanted.total() + 1e-9)
        echo = (echoed[count:] > echoed[:-count]).sum(axis=1) / (len(asked) + 1)
        merit = fit + (shared / (wanted.total() + 1) * echo) / (count * np.sqrt(wanted.total() + 1))
        if merit[first := int(merit.argmax())] > best[0]:
            best = (merit[first], first, first + count - 1, fit[first])
    return Place(document, *best[1:])


@cache
def places_of(case: Case) -> list[Place]:
    """Those that fit nearly as well as the best."""
    documents = [case.library.document(name) for name in case.documents if name in case.library.names]
    places = [_locate(document, answer, case.history[-1].text) for document in documents for answer in case.answers]
    return [place for place in places if place.fit and place.fit >= 0.7 * max(other.fit for other in places)]


def passage_worth(case: Case, passage: Passage) -> float:
    worth = _RIGHT_DOCUMENT * (passage.document.id in case.documents and len(case.library.names) > 1)
    for place in places_of(case):
        if place.document is passage.document:
            shared, _, size = place.shared(passage.first, passage.last)
            worth = max(worth, float(shared / size))
    return worth


def run_worth(case: Case, region: Region) -> Floats:
    """Each run's F1 with the answer's place."""
    first, last = (region.start + edge for edge in region.runs)
    worth = np.zeros(len(first))
    for place in places_of(case):
        if place.document is region.document:
            shared, sizes, size = place.shared(first, last)
            worth = np.maximum(worth, 2 * shared / (sizes + size))
    return worth


def in_answer(case: Case, passage: Passage) -> np.ndarray:
    """For each sentence of the passage."""
    places = [place for place in places_of(case) if place.document is passage.document]
    return np.array([any(p.first <= at <= p.last for p in places) for at in range(passage.first, passage.last + 1)])
