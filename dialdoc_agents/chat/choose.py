"""Stage 4: the span. Every run near the best passages gets a probability, and the best bet among them is chosen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dialdoc_agents.chat.extent import Region
from dialdoc_agents.chat.passages import PASSAGE_WORDS, sentences_of, span_of
from dialdoc_agents.chat.rank import Ranked
from dialdoc_agents.chat.scorer import Features, Scorer, softmax
from dialdoc_agents.documents.document import Span

PASSAGES = 4
# These three were chosen on collections that the weights had not seen. Most labelled answers are a single sentence, so
# the fitted scorer cuts unfamiliar ones short.
THOROUGHNESS = 0.7  # what holding half of the answer is worth, beside an F1 of 1
WHOLE_PASSAGE = 0.2  # the chance that the answer is a full passage, whatever the scorer says
DECISIVENESS = 1.5  # a passage's odds grow with this power of its probability
_NAMED = 0.3  # the share of a turn's terms, by rarity, that a row must have to be the one asked for
_RUNS = 200
_OPTIONS = 4


@dataclass(frozen=True)
class Described:
    ranked: Ranked
    region: Region
    features: Features  # of the region's runs


@dataclass(frozen=True)
class Option:
    span: Span
    source: Ranked
    holds: float  # the probability that it has half of the answer, if one of the passages has the answer


def choose(described: Sequence[Described], scorer: Scorer, last_reply: str = "") -> list[Option]:
    """Spans that don't overlap, best first, by their expected F1 and their chance of holding the answer."""
    shares = np.array([each.ranked.share for each in described])
    shares = shares.sum() * softmax(DECISIVENESS * np.log(shares + 1e-12))
    chances = np.concatenate([share * _within(each, scorer) for share, each in zip(shares, described, strict=True)])
    chances = _without_other_rows(described, chances)
    source = np.concatenate([np.full(len(each.region.runs[0]), at) for at, each in enumerate(described)])
    run = np.concatenate([np.arange(len(each.region.runs[0])) for each in described])
    edges = np.concatenate([_word_edges(each.region) for each in described])
    names = [each.region.document.id for each in described]
    document = np.array([names.index(name) for name in names])[source]

    kept = np.argsort(-chances, kind="stable")[:_RUNS]
    (start, end), document, chances = edges[kept].T, document[kept], chances[kept]
    shared = (np.minimum.outer(end, end) - np.maximum.outer(start, start)).clip(min=0)  # [given, right]
    shared *= np.equal.outer(document, document)
    size = end - start
    holds = ((2 * shared >= size) * chances).sum(axis=1)
    worth = (2 * shared / np.add.outer(size, size) * chances).sum(axis=1) + THOROUGHNESS * holds

    def option(index: int) -> Option:
        chosen, at = described[source[kept[index]]], run[kept[index]]
        first, last = (chosen.region.start + edge[at] for edge in chosen.region.runs)
        return Option(span_of(chosen.region.document, first, last), chosen.ranked, float(holds[index]))

    options: list[Option] = []
    while len(options) < _OPTIONS and worth.max() >= 0:
        best = int(worth.argmax())
        overlapping = shared[best] > 0
        if option(best).span.text.strip() in last_reply:  # point to its likeliest part, rather than say it all again
            best = int((shared[best] == size).argmax())
        options.append(option(best))
        worth[overlapping] = -1
    return options


def _within(described: Described, scorer: Scorer) -> np.ndarray:
    """Each run's probability, if the answer is near this passage. A short passage is no hedge against a long answer."""
    region = described.region
    whole = WHOLE_PASSAGE * min(region.words[region.inside].sum() / PASSAGE_WORDS, 1)
    return np.asarray((1 - whole) * softmax(scorer(described.features)) + whole * softmax(20 * region.likeness))


def _without_other_rows(described: Sequence[Described], chances: np.ndarray) -> np.ndarray:
    """Rows look alike to the models. Where one has the part number or the name that was asked for, the rest are out."""

    def of(name: str) -> np.ndarray:
        return np.concatenate([np.asarray(each.features[name]) for each in described])

    rows = of("row, mean")
    for signal, least in (("identifiers", 1), ("covered", max(_NAMED, of("covered, first").max()))):
        exact = np.minimum(of(f"{signal}, first"), of(f"{signal}, last")) >= least
        if (exact & (rows > 0.99)).any():
            break
    else:
        return chances
    kept = chances * (exact | (rows == 0)) + 1e-12
    return np.asarray(kept * chances.sum() / kept.sum())


def _word_edges(region: Region) -> np.ndarray:
    """[runs, 2]: how many words of the document come before each run's start, and before its end."""
    first, last = region.runs
    before = sentences_of(region.document).words[: region.start].sum() + region.before
    return np.column_stack([before[first], before[last + 1]])
