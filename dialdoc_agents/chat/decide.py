"""Stage 5: whether the documents hold an answer at all, and how sure to be of the chosen one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dialdoc_agents.chat.choose import Option
from dialdoc_agents.chat.passages import for_models
from dialdoc_agents.chat.rank import Ranked
from dialdoc_agents.chat.resolve import Turn, identifiers
from dialdoc_agents.chat.scorer import Features, Scorer, sigmoid
from dialdoc_agents.documents.facts import facts
from dialdoc_agents.documents.terms import content_words, terms
from dialdoc_agents.models.relevance import Embedder

_COMPARED_WORDS = 40
_SYNONYM = 0.6  # a cosine between word vectors, above which the very same word is no better
_OF_THE_PASSAGE = ("embedder in context", "reranker blended", "stays")


@dataclass(frozen=True)
class Verdict:
    answerability: float  # 0.5 is the fitted threshold
    confidence: float  # the probability that the span is right


def _shapes(names: set[str]) -> set[str]:
    return {re.sub(r"\d", "0", re.sub(r"[a-z]", "a", name)) for name in names}


def _closeness(turn: Turn, shown: str, embedder: Embedder) -> dict[str, float]:
    """How near the answer is to the turn in meaning, whole and word by word, so that "vacation" finds "holiday"."""
    words = list(dict.fromkeys(content_words(turn.text)))[:_COMPARED_WORDS]
    asked = [embedder.tokenizer.encode(word, add_special_tokens=False).ids[:1] or [0] for word in words]
    given = embedder.tokenizer.encode(shown, add_special_tokens=False).ids or [0]
    left, right = (embedder.word_vectors[np.array(ids, int).ravel()] for ids in (asked, given))
    cosines = np.einsum("aw,gw->ag", left, right) / np.outer(*(np.linalg.norm(x, axis=1) + 1e-9 for x in (left, right)))
    nearest, weights = cosines.max(axis=1), np.array([turn.importance[terms(word)[0]] for word in words])
    alone, in_context = embedder.embed([shown])[0] @ turn.meanings.T[:, [0, -1]]
    return {
        "embedder, span alone": alone,
        "embedder, span in context": in_context,
        "embedder, word by word": nearest.clip(max=_SYNONYM) @ weights / (weights.sum() + 1e-9),
    }


def decision_features(turn: Turn, ranked: Sequence[Ranked], best: Option, embedder: Embedder) -> Features:
    """None of them counts shared words: they add nothing, and turn away people who use words of their own."""
    passage = best.source.passage
    heading = best.span.heading * (best.span.heading not in f"{passage.context} {best.span.text}")
    shown = for_models(f"{passage.context} {heading} {best.span.text}")
    absent = identifiers(turn.text) - identifiers(f"{passage.text} {shown}")
    neighbour = bool(_shapes(absent) & _shapes(identifiers(shown)))  # such as the next part number
    return {
        **{name: value for name, value in turn.features.items() if name != "terms"},
        **_closeness(turn, shown, embedder),
        **{f"passage {name}": best.source.features[name] for name in _OF_THE_PASSAGE},
        **{f"best {m}": max(each.features[f"{m} alone"] for each in ranked) for m in ("embedder", "reranker")},
        "reranker floor": min(best.source.features["reranker alone"] + 8, 0) * bool(turn.importance),
        "share": best.source.share,
        "holds": best.holds,
        "present identifiers": len(identifiers(turn.text) - absent) / np.sqrt(len(turn.importance) + 1),
        "neighbour": neighbour / np.sqrt(len(turn.importance) + 1),
        "neighbour in a short turn": neighbour and turn.is_short,  # in a long one, a code is often background
    }


def _contradicts(one: str, other: str) -> bool:
    """Mostly the same words, but each has a figure that the other lacks."""
    (words, figures), (other_words, other_figures) = ((set(terms(text)), set(facts(text))) for text in (one, other))
    alike = 2 * len(words & other_words) >= len(words | other_words)
    return alike and bool(figures - other_figures) and bool(other_figures - figures)


def decide(features: Features, options: Sequence[Option], *, answerability: Scorer, confidence: Scorer) -> Verdict:
    """Where another document says the same with other figures, only one of the two can be right."""
    best, *others = options
    rivals = [
        o for o in others if o.span.document is not best.span.document and _contradicts(o.span.text, best.span.text)
    ]
    share = best.holds / (best.holds + sum(rival.holds for rival in rivals))
    return Verdict(float(sigmoid(answerability(features))[0]), share * float(sigmoid(confidence(features))[0]))
