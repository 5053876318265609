"""Finds the answer to a chat turn in a library.

An extractor trained on Doc2Dial knows how dialogues move, but also how its agents wander. So a question that stands
alone is read without the history, the extractor's vote is joined to two general models', and answers are whole
sentences.
"""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from dialdoc_agents.chat.intent import Intent, intent_of
from dialdoc_agents.chat.library import Library, Sentence
from dialdoc_agents.chat.relevance import Relevance
from dialdoc_agents.corpus.dialogue import Query, Utterance
from dialdoc_agents.corpus.document import Document, Span
from dialdoc_agents.corpus.terms import terms
from dialdoc_agents.files.blocks import BULLET
from dialdoc_agents.grounding.candidates import Extractor, Ranking
from dialdoc_agents.grounding.layout import Floats
from dialdoc_agents.response.wording import condition_in

_FINALISTS = 5  # sentences that the cross-encoder reads
_SEARCHED = 12  # sentences that keyword search proposes
_SMALL_DOCUMENT = 150  # sentences; in one this small, every sentence is compared by meaning
_STAYING = 0.1  # how much better another document must look, in cosine, to draw the conversation away
_KEYWORD_WEIGHT = 0.3  # beside that cosine
_UNHEARD = 0.02  # added to the extractor's probabilities, so that it has no veto
_RELEVANCE_WEIGHT, _SIMILARITY_WEIGHT = 0.4, 15.0
_TRUST = {Intent.QUESTION: 1.0, Intent.FOLLOW_UP: 0.7, Intent.STATEMENT: 0.3, Intent.CONTINUATION: 0.0}  # in those two
_LIST_WORDS = 120


@dataclass(frozen=True)
class Option:
    span: Span
    extracted: float  # the extractor's probability for this sentence
    relevance: float
    similarity: float
    share: float  # of the three votes joined


@dataclass(frozen=True)
class Finding:
    query: Query
    intent: Intent
    options: list[Option]  # best first
    known: int  # the turn's content words that the library has
    unknown: int


class Finder:
    def __init__(self, extractor: Extractor, relevance: Relevance) -> None:
        self._extractor, self._relevance = extractor, relevance

    def find(self, library: Library, history: tuple[Utterance, ...], current: Document | None) -> Finding:
        """`current` is the document that the last answer came from."""
        said = library.respelled(history[-1].text, self._relevance.is_common_word)
        history = (*history[:-1], Utterance("user", said))
        intent, text = intent_of(history), said
        if intent is Intent.FOLLOW_UP:
            earlier = (turn.text for turn in reversed(history[:-1]) if turn.role == "user" and terms(turn.text))
            text = f"{next(earlier, '')} {said}"
        meaning = self._relevance.embed([text])[0]

        document = current or library.documents[0]
        if len(library.documents) > 1 and intent is not Intent.CONTINUATION:
            document = self._choose_document(library, text, meaning, current) or document
        query = Query(document, history if document == current and intent is not Intent.QUESTION else history[-1:])
        options = self._options(library, query, intent, text, meaning)
        known = [library.knows(term) for term in set(terms(said))]
        return Finding(query, intent, options, sum(known), len(known) - sum(known))

    def _choose_document(
        self, library: Library, text: str, meaning: Floats, current: Document | None
    ) -> Document | None:
        hits = library.search(text, _SEARCHED) | (library.search(text, 3, current) if current else {})
        if len(library.sentences) <= _SMALL_DOCUMENT:
            hits = dict.fromkeys(library.sentences, 0.0) | hits
        if not hits:
            return None
        votes = library.vectors(list(hits), self._relevance.embed) @ meaning
        votes += [_KEYWORD_WEIGHT * score + _STAYING * (hit.document == current) for hit, score in hits.items()]
        return list(hits)[votes.argmax()].document

    def _options(self, library: Library, query: Query, intent: Intent, text: str, meaning: Floats) -> list[Option]:
        (ranking,) = self._extractor.rank([query])
        mass, spans = _by_sentence(library, ranking, may_ask=intent in (Intent.STATEMENT, Intent.CONTINUATION))
        sentences = library.sentences_of(query.document)
        if len(sentences) > _SMALL_DOCUMENT:
            sentences = list(
                dict.fromkeys([*list(mass)[:_FINALISTS], *library.search(text, _SEARCHED, query.document)])
            )
        similarity = library.vectors(sentences, self._relevance.embed) @ meaning
        votes = np.log([mass[sentence] + _UNHEARD for sentence in sentences])
        votes += _TRUST[intent] * _SIMILARITY_WEIGHT * similarity

        finalists = np.argsort(-votes, kind="stable")[:_FINALISTS]
        texts = [sentences[at].in_context for at in finalists]
        relevance = np.array(self._relevance.answers(text, texts) if _TRUST[intent] else [0.0] * len(texts))
        shares = softmax(votes[finalists] + _TRUST[intent] * _RELEVANCE_WEIGHT * relevance)
        options = []
        for at, *scores in zip(finalists, relevance, similarity[finalists], shares, strict=True):
            span = _with_its_list(spans.get(sentences[at], sentences[at].span))
            options.append(Option(span, mass[sentences[at]], *map(float, scores)))
        return sorted(options, key=lambda option: -option.share)


def _by_sentence(
    library: Library, ranking: Ranking, *, may_ask: bool
) -> tuple[dict[Sentence, float], dict[Sentence, Span]]:
    """Each sentence's probability, and the best span that starts in it: sentences, or a condition to ask about."""
    mass: dict[Sentence, float] = defaultdict(float)
    spans: dict[Sentence, Span] = {}
    for candidate in ranking:
        sentences, span = library.covering(candidate.span), candidate.span
        for sentence in sentences:
            mass[sentence] += math.exp(candidate.score) / (1 if sentence is sentences[0] else 2)
        if not (may_ask and span.units[0] == span.units[1] and condition_in(span.text)):
            section = [sentence for sentence in sentences if sentence.span.heading == sentences[0].span.heading]
            span = span.document.run(section[0].first, section[-1].last)
        spans.setdefault(sentences[0], span)
    return mass, spans


def _with_its_list(span: Span) -> Span:
    """A span that announces a list, or stops part-way down the one that it announced, goes on to the list's end."""
    document, (first, last) = span.document, span.units
    if ":\n" not in span.text:
        return span
    while last + 1 < len(document) and len(document.run(first, last).text.split()) < _LIST_WORDS:
        following = document.unit(last + 1)
        in_list = following.startswith(BULLET) or following.split(" ")[0].rstrip(".)").isdigit()
        if document.unit(last).endswith("\n") and not in_list:
            break
        last += 1
    return document.run(first, last)
