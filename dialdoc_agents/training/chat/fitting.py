"""Fits the chat's stages in order, each to what the fitted stages before it hand on."""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from dialdoc_agents.chat.choose import Described, choose
from dialdoc_agents.chat.decide import decision_features
from dialdoc_agents.chat.evidence import sentence_states
from dialdoc_agents.chat.pipeline import Models
from dialdoc_agents.chat.rank import Ranked, rank, ranking_features, read
from dialdoc_agents.chat.resolve import Turn
from dialdoc_agents.chat.retrieve import retrieval_features, retrieve, search
from dialdoc_agents.chat.scorer import Features, Floats, Phrasing, Scorer, as_matrix
from dialdoc_agents.chat.shelf import progress
from dialdoc_agents.chat.weights import Weights
from dialdoc_agents.common.errors import require
from dialdoc_agents.review.evaluate import best_f1, found
from dialdoc_agents.training.chat.cases import Case
from dialdoc_agents.training.chat.gold import in_answer, passage_worth, places_of, run_worth
from dialdoc_agents.training.chat.optimising import Shape, fit_choice, fit_phrasing, fit_verdict

REFUSED = 0.06  # the share of a collection's answerable questions that the threshold gives up, on average
SHAPES = {
    "retrieval": Shape(0, 1e-2),
    "ranking": Shape(0, 1e-2),
    "span": Shape(8, 5e-3),
    "answerability": Shape(3, 3e-3),
    "confidence": Shape(0, 1e-2),
}
_FEWEST_CASES = 200
_SHARPNESS = 8.0  # turns the runs' F1 into the distribution that is learned
_PROBE_PENALTY = 1 / 0.003
_MISSED = 0.3  # how much refusing a question matters, if the answer would have been wrong


def _balanced(groups: Sequence[Hashable]) -> Floats:
    """Weights that keep large groups from drowning small ones."""
    sizes = Counter(groups)
    return np.array([1 / (sizes[group] + 100) for group in groups])


def is_right(case: Case, span: str) -> bool:
    """What `confidence` is the probability of: the span holds half of an answer, or is mostly a part of one."""
    return bool(case.answers) and (found(span, case.answers) or best_f1(span, case.answers) >= 0.5)


@dataclass(frozen=True)
class Fitter:
    cases: Sequence[Case]
    models: Models
    without: Collection[str] = ()  # features with any of these in their names are left out, for an ablation

    def fit(self) -> Weights:
        answerable = sum(bool(places_of(case)) for case in self.cases)
        require(
            answerable >= _FEWEST_CASES,
            f"Fitting needs {_FEWEST_CASES} questions whose answer is in their documents, but there are {answerable}.",
        )
        unanswerable = sum(not case.answers for case in self.cases)
        require(
            unanswerable >= _FEWEST_CASES // 10,
            f"Fitting needs {_FEWEST_CASES // 10} questions with no answer, to learn when to decline, but there are "
            f"{unanswerable}. Add some, or another source.",
        )
        dependence, length = self.phrasings()
        turns = [self.models.resolve(case.history, case.library, dependence, length) for case in self.cases]
        retrieval, ranking, ranked = self.passages(turns)
        probe = self.probe(turns, ranked)
        described = [
            self.models.describe(*pair, probe)
            for pair in progress(list(zip(turns, ranked, strict=True)), "Describing", "turns")
        ]
        span = self.span(described)
        answerability, confidence = self.verdicts(turns, ranked, described, span)
        probes = {self.models.reranker_name: probe} if probe else {}
        return Weights(dependence, length, retrieval, ranking, probes, span, answerability, confidence)

    def _names(self, features: Features) -> list[str]:
        return [name for name in features if not any(model in name for model in self.without)]

    def _choice(self, stage: str, lists: Sequence[tuple[Case, Features, Floats]]) -> Scorer:
        lists = [entry for entry in lists if entry[2].any() and len(entry[2]) > 1]
        require(lists, "The documents are too short to fit to: no question has a choice of passages and spans.")
        cases, features, worths = zip(*lists, strict=True)
        names, weights = self._names(features[0]), _balanced([case.sources[0] for case in cases])
        weights *= [case.weight * (case.span_weight if stage == "span" else 1) for case in cases]
        matrices = [as_matrix(each, names) for each in features]
        return fit_choice(names, matrices, worths, weights, SHAPES[stage], any_will_do=stage != "span")

    def phrasings(self) -> tuple[Phrasing, Phrasing]:
        """A turn that opens a conversation stands alone. Later ones are the best evidence there is of the opposite."""
        turns = {
            (turn.text, case.sources[0], at > 0): None
            for case in self.cases
            for at, turn in enumerate(case.history)
            if turn.role == "user" and not case.is_variation
        }
        texts, collections, later = zip(*turns, strict=True)
        require(len(set(later)) == 2, "Fitting needs some conversations of more than one question.")
        weights = _balanced(list(zip(collections, later, strict=True)))
        weights /= np.bincount(later, weights)[np.array(later, int)]
        dependence = fit_phrasing(texts, collections, later, weights, logistic=True)

        placed = [(case, places_of(case)[0]) for case in self.cases if places_of(case)]
        texts, collections = zip(*((case.history[-1].text, case.sources[0]) for case, _ in placed), strict=True)
        words = [np.log(place.shared(0, 0)[2]) for _, place in placed]
        return dependence, fit_phrasing(texts, collections, words, _balanced(collections), logistic=False)

    def passages(self, turns: Sequence[Turn]) -> tuple[Scorer, Scorer, list[list[Ranked]]]:
        pairs = list(zip(self.cases, turns, strict=True))
        hits = [
            search(turn, case.library, self.models.embedder) for case, turn in progress(pairs, "Searching", "turns")
        ]
        lists = [
            (
                case,
                retrieval_features(turn, own),
                np.array([passage_worth(case, case.library.passage(row)) for row in own.rows]),
            )
            for (case, turn), own in zip(pairs, hits, strict=True)
            if case.answers
        ]
        retrieval = self._choice("retrieval", lists)
        reads = [
            read(turn, retrieve(turn, own, retrieval), case.library, self.models.reader)
            for (case, turn), own in zip(progress(pairs, "Reading", "turns"), hits, strict=True)
        ]
        lists = [
            (case, ranking_features(own), np.array([passage_worth(case, each) for each in own.passages]))
            for case, own in zip(self.cases, reads, strict=True)
        ]
        ranking = self._choice("ranking", lists)
        return retrieval, ranking, [rank(own, ranking) for own in reads]

    def probe(self, turns: Sequence[Turn], ranked: Sequence[list[Ranked]]) -> list[float] | None:
        """Tells the sentences of a right passage that are in the answer from those that are not."""
        if "probe" in self.without:
            return None
        rows, labels, weights, collections = [], [], [], []
        for case, turn, passages in zip(self.cases, turns, ranked, strict=True):
            for each in passages:
                states, seen = sentence_states(turn, each)
                if 0 < (inside := in_answer(case, each.passage)[seen]).sum() < len(inside):
                    rows.append(states[seen] - states[seen].mean(axis=0))
                    labels.append(inside)
                    weights.append(1 / np.bincount(inside)[inside.astype(int)])
                    collections.append(case.sources[0])
        weight = np.concatenate([own * share for own, share in zip(weights, _balanced(collections), strict=True)])
        model = LogisticRegression(alpha=_PROBE_PENALTY, max_iter=300)
        model.fit(np.concatenate(rows), np.concatenate(labels), weight / weight.mean())
        return list(model.coef_[0].astype(float).round(5).tolist())

    def span(self, described: Sequence[list[Described]]) -> Scorer:
        lists = []
        for case, regions in zip(self.cases, described, strict=True):
            for each in regions:
                if not case.is_variation and passage_worth(case, each.region.passage) >= 0.3:
                    lists.append((case, each.features, np.exp(_SHARPNESS * run_worth(case, each.region)) - 1))
        return self._choice("span", lists)

    def verdicts(
        self, turns: Sequence[Turn], ranked: Sequence[list[Ranked]], described: Sequence[list[Described]], span: Scorer
    ) -> tuple[Scorer, Scorer]:
        best = [choose(regions, span)[0] for regions in described]
        features = [decision_features(*each, self.models.embedder) for each in zip(turns, ranked, best, strict=True)]
        names = self._names(features[0])
        rows = np.concatenate([as_matrix(each, names) for each in features])
        collections = np.array([case.sources[0] for case in self.cases])
        answerable = np.array([bool(case.answers) for case in self.cases])
        right = np.array([is_right(case, option.span.text) for case, option in zip(self.cases, best, strict=True)])

        weights = _balanced(list(zip(collections, answerable, strict=True))) * np.where(answerable & ~right, _MISSED, 1)
        weights *= [1 if case.answers else case.weight for case in self.cases]
        answerability = fit_verdict(names, rows, answerable, weights, SHAPES["answerability"])
        scores = np.concatenate([answerability(each) for each in features])
        share = _balanced(collections[answerable].tolist())
        threshold = float(np.quantile(scores[answerable], REFUSED, weights=share, method="inverted_cdf"))
        first, *others = answerability.biases
        answered = scores >= threshold
        weights = _balanced(collections.tolist())[answered]
        confidence = fit_verdict(names, rows[answered], right[answered], weights, SHAPES["confidence"])
        return replace(answerability, biases=[round(first - threshold, 5), *others]), confidence
