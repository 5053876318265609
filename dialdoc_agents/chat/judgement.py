"""Whether to answer at all, and how sure to be: two logistic models, fitted by projects/benchmarks/chat.py."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import expit

from dialdoc_agents.chat.finder import Finding
from dialdoc_agents.chat.intent import Intent
from dialdoc_agents.common.storage import read_versioned

WEIGHTS_FILE = Path(__file__).with_name("judgement.json")


def answerability_features(finding: Finding) -> list[float]:
    best, words = max(option.relevance for option in finding.options), finding.known + finding.unknown
    return [
        1.0,
        best / 5,
        min(best + 9, 0),  # the cross-encoder's floor, where its scores crowd together
        5 * max(option.similarity for option in finding.options),
        finding.intent is not Intent.QUESTION,
        min(finding.unknown, 4),
        min(finding.known, 4),
        finding.known / max(words, 1),
        finding.intent is Intent.FOLLOW_UP,
    ]


def confidence_features(finding: Finding) -> list[float]:
    best = finding.options[0]
    return [
        1.0,
        best.share,
        min(best.extracted, 1),
        math.log(best.extracted + 0.003),
        best.relevance / 5,
        5 * best.similarity,
        *(finding.intent is intent for intent in (Intent.FOLLOW_UP, Intent.STATEMENT, Intent.CONTINUATION)),
    ]


@dataclass(frozen=True)
class Judgement:
    answerability: list[float]
    threshold: float
    confidence: list[float]

    @classmethod
    def load(cls) -> "Judgement":
        content = read_versioned(WEIGHTS_FILE)
        return cls(content["answerability"], content["threshold"], content["confidence"])

    def margin(self, finding: Finding) -> float:
        """Below 0 the documents probably don't hold the answer. An answer to our own question always goes on."""
        if finding.intent is Intent.CONTINUATION or finding.approved:
            return math.inf
        return float(np.dot(self.answerability, answerability_features(finding))) - self.threshold

    def sureness(self, finding: Finding) -> float:
        """The probability that the best option is the right place."""
        if finding.approved:
            return finding.options[0].share
        return finding.certainty * float(expit(np.dot(self.confidence, confidence_features(finding))))
