"""What the models and the document's structure say about each sentence near a passage, and about each run of them."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from dialdoc_agents.chat.extent import Region
from dialdoc_agents.chat.passages import sentences_of, span_of
from dialdoc_agents.chat.rank import Ranked
from dialdoc_agents.chat.resolve import Turn, identifiers
from dialdoc_agents.chat.scorer import Features, Floats
from dialdoc_agents.data.dialogue import Query
from dialdoc_agents.documents.document import Document, Span
from dialdoc_agents.documents.structure import Kind
from dialdoc_agents.documents.terms import terms
from dialdoc_agents.models.candidates import Extractor


def sentence_states(turn: Turn, ranked: Ranked) -> tuple[Floats, np.ndarray]:
    """The reranker's mean state in each sentence of the passage, [sentences, width], and which ones it got to."""
    alone, in_context = ranked.readings[0].states, ranked.readings[-1].states
    share = turn.dependence * in_context.any(axis=1, keepdims=True)
    return (1 - share) * alone + share * in_context, np.asarray(alone.any(axis=1))


def _excerpt(span: Span) -> Document:
    document, (first, last) = span.document, span.units
    blocks = dict.fromkeys(document.block(unit) for unit in range(first, last + 1))
    starts, ends = (
        tuple(at - span.start for at in edges[first : last + 1]) for edges in (document.starts, document.ends)
    )
    return Document(
        document.id,
        span.text,
        starts,
        ends,
        domain=document.domain,
        blocks=tuple(replace(b, first=max(b.first, first) - first, last=min(b.last, last) - first) for b in blocks),
    )


def extracted(turn: Turn, region: Region, extractor: Extractor) -> Floats:
    """The extractor's probability that each sentence of the region is in the answer."""
    passage, chances = region.passage, np.zeros(region.stop - region.start)
    goes_on = passage.last + 1 < region.stop and not sentences_of(passage.document).is_heading(passage.last + 1)
    shown = span_of(passage.document, passage.first, passage.last + goes_on)
    history = turn.history if turn.dependence > 0.5 else turn.history[-1:]
    for candidate in extractor.rank([Query(_excerpt(shown), history)])[0]:
        span = Span(passage.document, shown.start + candidate.span.start, shown.start + candidate.span.end)
        first, last = sentences_of(passage.document).touched_by(span)
        chances[first - region.start : last + 1 - region.start] += math.exp(candidate.score)
    return chances


def _as_arrays(features: dict[str, Any]) -> dict[str, Floats]:
    return {name: np.asarray(values, np.float32) for name, values in features.items()}


def _sentence_features(
    turn: Turn, ranked: Ranked, region: Region, probe: list[float] | None, chances: Floats | None
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """How much each sentence has to do with the turn, and what kind of sentence it is."""
    count, blocks = region.stop - region.start, region.blocks
    held = [frozenset(terms(text)) for text in region.texts]
    said, named = frozenset(terms(turn.last_reply)), identifiers(turn.text)
    probed, was_read = np.zeros((2, count))
    states, was_read[region.inside] = sentence_states(turn, ranked)
    if probe:
        probed[region.inside] = states @ probe
        probed = np.exp(np.minimum(probed - probed[was_read > 0].max(initial=-50), 0)) * was_read
    covered = np.array([turn.covered_by(own) for own in held])
    relevance = {
        "probe": probed,
        "covered": covered,
        "covered, relative": covered / max(covered.max(), 0.05),
        "echo": [len(own & turn.importance.keys()) / (len(own) + 1) for own in held],
        "said": [len(own & said) / (len(own) + 1) for own in held],
        "identifiers": [len(named & identifiers(text)) / len(named) if named else 0 for text in region.texts],
        "extractor": np.zeros(count) if chances is None else chances,
    }
    units = sentences_of(region.document).units[region.start : region.stop]
    shape = {
        "read": was_read,
        "opens block": units[:, 0] == [block.first for block in blocks],
        "asks": [text.endswith("?") for text in region.texts],
        "leads in": [text.endswith(":") for text in region.texts],
        **{kind.value: [block.kind is kind for block in blocks] for kind in (Kind.HEADING, Kind.ITEM, Kind.ROW)},
    }
    return _as_arrays(relevance), _as_arrays(shape)


def run_features(
    turn: Turn, ranked: Ranked, region: Region, *, probe: list[float] | None, chances: Floats | None
) -> Features:
    """`chances` are the extractor's, if it has read this passage."""
    relevance, shape = _sentence_features(turn, ranked, region, probe, chances)
    (first, last), count = region.runs, region.stop - region.start
    member = (first[:, None] <= np.arange(count)) & (np.arange(count) <= last[:, None])  # [runs, sentences]
    words = region.run_words
    features = {}
    for name, values in (relevance | shape).items():
        padded = np.r_[values, 0]  # so that there is a sentence before the first, and one after the last
        features[f"{name}, first"], features[f"{name}, last"] = values[first], values[last]
        features[f"{name}, before"], features[f"{name}, after"] = padded[first - 1], padded[last + 1]
        features[f"{name}, mean"] = member @ (values * region.words) / words
        if name in relevance:
            features[f"{name}, most"] = (member * values).max(axis=1)
            features[f"{name}, share"] = member @ values / (values.sum() + 0.05)
    sections = np.cumsum([sentences_of(region.document).opens_section(at) for at in range(region.start, region.stop)])
    excess = np.log(words) - turn.length
    return features | {
        "words": np.log(words),
        "sentences": np.log1p(last - first),
        "sections crossed": np.minimum(sections[last] - sections[first], 2),
        "one sentence": first == last,
        "too long": excess.clip(min=0),
        "too short": excess.clip(max=0),
        "length wanted": turn.length,
        "words before": np.log1p(region.before[first]),
        "words after": np.log1p(region.before[-1] - region.before[last + 1]),
        "opens region": first == 0,
        "closes region": last + 1 == count,
        "opens document": first + region.start == 0,
        "probed": bool(probe),
        "extractor read": chances is not None,
        **turn.features,
    }
