"""Stage 5: whether the documents hold an answer at all, and how sure to be of the chosen one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dialdoc_agents.chat.choose import Option
from dialdoc_agents.chat.rank import Ranked
from dialdoc_agents.chat.resolve import Turn, identifiers
from dialdoc_agents.chat.scorer import Features, Scorer, sigmoid
from dialdoc_agents.documents.terms import terms

_OF_THE_PASSAGE = (
    *(f"{model} {reading}" for model in ("keywords", "embedder", "reranker") for reading in ("alone", "in context")),
    *("reranker blended", "covered", "covered by heading", "stays"),
)
_OF_THE_SPAN = ("words", "too long", "too short", "covered, most", "said, mean", "probe, share", "extractor, share")


@dataclass(frozen=True)
class Verdict:
    answerability: float  # 0.5 is the fitted threshold
    confidence: float  # the probability that the span is right


def _shapes(names: set[str]) -> set[str]:
    return {re.sub(r"\d", "0", re.sub(r"[a-z]", "a", name)) for name in names}


def decision_features(turn: Turn, ranked: Sequence[Ranked], best: Option) -> Features:
    passage = best.source.passage
    shown = f"{passage.context} {best.span.text}"
    absent = identifiers(turn.text) - identifiers(f"{passage.text} {shown}")
    missing = sum(turn.importance[term] for term in turn.unknown)
    alone = 1 - turn.dependence
    return {
        **turn.features,
        **{f"passage {name}": best.source.features[name] for name in _OF_THE_PASSAGE},
        **{f"span {name}": best.features[name] for name in _OF_THE_SPAN},
        **{f"best {m}": max(each.features[f"{m} alone"] for each in ranked) for m in ("embedder", "reranker")},
        "reranker floor": min(best.source.features["reranker alone"] + 8, 0) * bool(turn.importance),
        "reranker if alone": alone * best.source.features["reranker alone"],
        "embedder if alone": alone * best.source.features["embedder alone"],
        "share": best.source.share,
        "holds": best.holds,
        "covered": turn.covered_by(frozenset(terms(shown))),
        "unknown share": missing,
        "all unknown": missing > 0.99,
        "unknown terms": np.log1p(len(turn.unknown)),
        "absent identifiers": len(absent) / np.sqrt(len(turn.importance) + 1),
        "neighbour": bool(_shapes(absent) & _shapes(identifiers(shown))) / np.sqrt(len(turn.importance) + 1),
    }


def decide(features: Features, *, answerability: Scorer, confidence: Scorer) -> Verdict:
    return Verdict(*(float(sigmoid(scorer(features))[0]) for scorer in (answerability, confidence)))
