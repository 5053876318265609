"""Finds the answer to a chat turn in a library.

An extractor trained on Doc2Dial knows how dialogues move, but also how its agents wander. So a question that stands
alone is read without the history, the extractor's vote is joined to two general models', and answers are whole
sentences.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from dialdoc_agents.chat.approved import Approved, Memory
from dialdoc_agents.chat.extent import whole_answer, with_its_list
from dialdoc_agents.chat.intent import Intent, intent_of
from dialdoc_agents.chat.library import Library, Sentence
from dialdoc_agents.chat.relevance import Relevance
from dialdoc_agents.data.dialogue import Query, Utterance
from dialdoc_agents.documents.document import Document, Span
from dialdoc_agents.documents.terms import content_words, terms
from dialdoc_agents.models.candidates import Extractor, Ranking
from dialdoc_agents.models.focused.layout import Floats
from dialdoc_agents.models.response.wording import condition_in

_FINALISTS = 5  # sentences that the cross-encoder reads
_SEARCHED, _EXTRACTED = 8, 2  # sentences that keyword search and the extractor propose, in a large library
_SEARCHED_WORDS = 40
_SMALL_LIBRARY = 600  # sentences; in one this small, every sentence is compared by meaning
_LARGE_DOCUMENT = 500  # units; the extractor indexes a smaller one in no time
_STAYING = 0.1  # how much better another document must look, in cosine, to draw the conversation away
_KEYWORD_WEIGHT = 0.3  # beside that cosine
_CHOICE_SHARPNESS = 15.0  # turns those votes into each document's probability
_OWN_WORDS = 0.7  # a follow-up's share of its meaning; with less, the last answer is given again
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
    certainty: float  # that this is the right document
    approved: bool  # the best option is a team's own answer to this question


@dataclass(frozen=True)
class _Question:
    text: str
    meaning: Floats  # with the question before it, for a follow-up
    own_meaning: Floats
    matches: Floats  # for each sentence of the library


class Finder:
    def __init__(self, extractor: Extractor, relevance: Relevance, approved: Sequence[Approved] = ()) -> None:
        self._extractor, self._relevance = extractor, relevance
        self._memory = Memory(approved, relevance.embed)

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
        meanings = self._relevance.embed(list(dict.fromkeys([text, said])))
        question = _Question(text, meanings[0], meanings[-1], library.match(self._relevance.related(words)))

        recalled = self._memory.recall(library, said, question.meaning) if intent.stands_alone else None
        document, certainty = recalled[0].document if recalled else current or library.documents[0], 1.0
        if not recalled and len(library.documents) > 1 and intent is not Intent.CONTINUATION:
            document, certainty = self._choose_document(library, question, current)
        query = Query(document, history if document == current and intent is not Intent.QUESTION else history[-1:])
        options = self._options(library, query, intent, question)
        if recalled:
            options = _led_by(library, *recalled, options)
        known = [library.knows(term) for term in set(terms(said))]
        return Finding(query, intent, options, sum(known), len(known) - sum(known), certainty, bool(recalled))

    def _choose_document(
        self, library: Library, question: _Question, current: Document | None
    ) -> tuple[Document, float]:
        hits = library.best(question.matches, _SEARCHED)
        hits |= library.best(question.matches, 2, current) if current else {}
        if len(library.sentences) <= _SMALL_LIBRARY:
            hits = dict.fromkeys(library.sentences, 0.0) | hits
        if not hits:
            return current or library.documents[0], 1 / len(library.documents)
        votes = library.vectors(list(hits), self._relevance.embed) @ question.meaning
        votes += [_KEYWORD_WEIGHT * score + _STAYING * (hit.document == current) for hit, score in hits.items()]
        best = {hit.document: vote for vote, hit in sorted(zip(votes, hits, strict=True), key=lambda pair: pair[0])}
        shares = softmax(_CHOICE_SHARPNESS * np.array(list(best.values())))
        return list(hits)[votes.argmax()].document, float(shares.max())

    def _options(self, library: Library, query: Query, intent: Intent, question: _Question) -> list[Option]:
        (ranking,) = self._extractor.rank([query])
        mass, spans = _by_sentence(library, ranking, may_ask=intent in (Intent.STATEMENT, Intent.CONTINUATION))
        sentences = library.sentences_of(query.document)
        if len(library.sentences) > _SMALL_LIBRARY:
            count = _SEARCHED if len(library.documents) == 1 else _SEARCHED // 2  # choosing the document used the rest
            hits = library.best(question.matches, count, query.document)
            sentences = list(dict.fromkeys([*sorted(mass, key=lambda s: -mass[s])[:_EXTRACTED], *hits]))
        vectors = library.vectors(sentences, self._relevance.embed)
        similarity = vectors @ question.meaning
        closeness = (1 - _OWN_WORDS) * similarity + _OWN_WORDS * vectors @ question.own_meaning
        lateness = np.log1p([min(sentence.place, _LATEST) for sentence in sentences])
        votes = np.log([mass[sentence] + _UNHEARD for sentence in sentences])
        votes += _TRUST[intent] * (_SIMILARITY_WEIGHT * closeness - _LATENESS_WEIGHT * lateness)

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


def _led_by(library: Library, approved: Span, share: float, options: list[Option]) -> list[Option]:
    sentences = library.covering(approved)
    span = with_its_list(approved.document.run(sentences[0].first, whole_answer(library, sentences[-1]).units[1]))
    others = [o for o in options if o.span.end <= span.start or span.end <= o.span.start]
    return [Option(span, 0.0, 0.0, 0.0, share), *(replace(o, share=o.share * (1 - share)) for o in others)]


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
