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

from dialdoc_agents.chat.extent import whole_answer, with_its_list
from dialdoc_agents.chat.intent import Intent, intent_of
from dialdoc_agents.chat.library import Library, Sentence
from dialdoc_agents.chat.relevance import Relevance
from dialdoc_agents.corpus.dialogue import Query, Utterance
from dialdoc_agents.corpus.document import Document, Span
from dialdoc_agents.corpus.terms import content_words, terms
from dialdoc_agents.grounding.candidates import Extractor, Ranking
from dialdoc_agents.grounding.layout import Floats
from dialdoc_agents.response.wording import condition_in

_FINALISTS = 5  # sentences that the cross-encoder reads
_SEARCHED, _EXTRACTED = 8, 2  # sentences that keyword search and the extractor propose, in a large library
_SEARCHED_WORDS = 40
_SMALL_LIBRARY = 600  # sentences; in one this small, every sentence is compared by meaning
_LARGE_DOCUMENT = 500  # units; the extractor indexes a smaller one in no time
_STAYING = 0.1  # how much better another document must look, in cosine, to draw the conversation away
_KEYWORD_WEIGHT = 0.3  # beside that cosine
_UNHEARD = 0.02  # added to the extractor's probabilities, so that it has no veto
_RELEVANCE_WEIGHT, _SIMILARITY_WEIGHT = 0.2, 15.0
_LATENESS_WEIGHT, _LATEST = 1.0, 6  # writers put the point first, so a paragraph's earlier sentences win a close call
_TRUST = {Intent.QUESTION: 1.0, Intent.FOLLOW_UP: 0.7, Intent.STATEMENT: 0.3, Intent.CONTINUATION: 0.0}  # in those two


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


@dataclass(frozen=True)
class _Question:
    text: str
    meaning: Floats
    matches: Floats  # for each sentence of the library


class Finder:
    def __init__(self, extractor: Extractor, relevance: Relevance) -> None:
        self._extractor, self._relevance = extractor, relevance

    def prepare(self, library: Library) -> None:
        """Do now what the first turn would otherwise wait for."""
        if len(library.sentences) <= _SMALL_LIBRARY:
            library.vectors(library.sentences, self._relevance.embed)
        large = [document for document in library.documents if len(document) > _LARGE_DOCUMENT]
        self._extractor.rank([Query(document, (Utterance("user", "Hello"),)) for document in large])

    def find(self, library: Library, history: tuple[Utterance, ...], current: Document | None) -> Finding:
        """`current` is the document that the last answer came from."""
        said = library.respelled(history[-1].text, self._relevance.is_common_word)
        history = (*history[:-1], Utterance("user", said))
        intent, text = intent_of(history), said
        if intent is Intent.FOLLOW_UP:
            earlier = (turn.text for turn in reversed(history[:-1]) if turn.role == "user" and terms(turn.text))
            text = f"{next(earlier, '')} {said}"
        words = list(dict.fromkeys(content_words(text)))[:_SEARCHED_WORDS]
        question = _Question(text, self._relevance.embed([text])[0], library.match(self._relevance.related(words)))

        document = current or library.documents[0]
        if len(library.documents) > 1 and intent is not Intent.CONTINUATION:
            document = self._choose_document(library, question, current) or document
        query = Query(document, history if document == current and intent is not Intent.QUESTION else history[-1:])
        options = self._options(library, query, intent, question)
        known = [library.knows(term) for term in set(terms(said))]
        return Finding(query, intent, options, sum(known), len(known) - sum(known))

    def _similarity(self, library: Library, sentences: list[Sentence], question: _Question) -> Floats:
        return library.vectors(sentences, self._relevance.embed) @ question.meaning

    def _choose_document(self, library: Library, question: _Question, current: Document | None) -> Document | None:
        hits = library.best(question.matches, _SEARCHED)
        hits |= library.best(question.matches, 2, current) if current else {}
        if len(library.sentences) <= _SMALL_LIBRARY:
            hits = dict.fromkeys(library.sentences, 0.0) | hits
        if not hits:
            return None
        votes = self._similarity(library, list(hits), question)
        votes += [_KEYWORD_WEIGHT * score + _STAYING * (hit.document == current) for hit, score in hits.items()]
        return list(hits)[votes.argmax()].document

    def _options(self, library: Library, query: Query, intent: Intent, question: _Question) -> list[Option]:
        (ranking,) = self._extractor.rank([query])
        mass, spans = _by_sentence(library, ranking, may_ask=intent in (Intent.STATEMENT, Intent.CONTINUATION))
        sentences = library.sentences_of(query.document)
        if len(library.sentences) > _SMALL_LIBRARY:
            count = _SEARCHED if len(library.documents) == 1 else _SEARCHED // 2  # choosing the document used the rest
            hits = library.best(question.matches, count, query.document)
            sentences = list(dict.fromkeys([*sorted(mass, key=lambda s: -mass[s])[:_EXTRACTED], *hits]))
        similarity = self._similarity(library, sentences, question)
        lateness = np.log1p([min(sentence.place, _LATEST) for sentence in sentences])
        votes = np.log([mass[sentence] + _UNHEARD for sentence in sentences])
        votes += _TRUST[intent] * (_SIMILARITY_WEIGHT * similarity - _LATENESS_WEIGHT * lateness)

        finalists = np.argsort(-votes, kind="stable")[:_FINALISTS]
        texts = [sentences[at].in_context for at in finalists]
        relevance = np.array(self._relevance.answers(question.text, texts) if _TRUST[intent] else [0.0] * len(texts))
        shares = softmax(votes[finalists] + _TRUST[intent] * _RELEVANCE_WEIGHT * relevance)
        options = []
        for at, *scores in zip(finalists, relevance, similarity[finalists], shares, strict=True):
            sentence = sentences[at]
            asked = intent in (Intent.QUESTION, Intent.FOLLOW_UP)
            span = whole_answer(library, sentence) if asked else spans.get(sentence, sentence.span)
            options.append(Option(with_its_list(span), mass[sentence], *map(float, scores)))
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
