"""The chat's stages, in order: resolve, retrieve, rank, choose and decide."""

from collections.abc import Sequence
from dataclasses import dataclass

from dialdoc_agents.chat.choose import PASSAGES, Described, Option, choose
from dialdoc_agents.chat.decide import Verdict, decide, decision_features
from dialdoc_agents.chat.evidence import extracted, run_features
from dialdoc_agents.chat.extent import Region
from dialdoc_agents.chat.library import Library
from dialdoc_agents.chat.rank import PassageReader, Ranked, rank, read
from dialdoc_agents.chat.resolve import Turn, resolve
from dialdoc_agents.chat.retrieve import retrieve, search
from dialdoc_agents.chat.scorer import Phrasing
from dialdoc_agents.chat.weights import Weights
from dialdoc_agents.data.dialogue import Utterance
from dialdoc_agents.models.candidates import Extractor
from dialdoc_agents.models.relevance import Embedder


@dataclass(frozen=True)
class Models:
    embedder: Embedder
    reader: PassageReader
    reranker_name: str
    extractor: Extractor | None

    def resolve(self, history: Sequence[Utterance], library: Library, dependence: Phrasing, length: Phrasing) -> Turn:
        return resolve(history, library, self.embedder, dependence=dependence, length=length)

    def describe(self, turn: Turn, ranked: Sequence[Ranked], probe: list[float] | None) -> list[Described]:
        """The runs around the best passages. The extractor reads the first, since it costs as much as all the rest."""
        described: list[Described] = []
        for each in ranked[:PASSAGES]:
            region = Region.around(each.passage)
            chances = extracted(turn, region, self.extractor) if self.extractor and not described else None
            described.append(Described(each, region, run_features(turn, each, region, probe=probe, chances=chances)))
        return described


@dataclass(frozen=True)
class Finding:
    options: list[Option]  # best first
    verdict: Verdict


def find(history: Sequence[Utterance], library: Library, models: Models, weights: Weights) -> Finding:
    turn = models.resolve(history, library, weights.dependence, weights.length)
    hits = retrieve(turn, search(turn, library, models.embedder), weights.retrieval)
    ranked = rank(read(turn, hits, library, models.reader), weights.ranking)
    options = choose(
        models.describe(turn, ranked, weights.probe.get(models.reranker_name)), weights.span, turn.last_reply
    )
    features = decision_features(turn, ranked, options[0], models.embedder)
    return Finding(
        options, decide(features, options, answerability=weights.answerability, confidence=weights.confidence)
    )
