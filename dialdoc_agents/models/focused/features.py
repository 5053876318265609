"""Describes each run of one to three units by its shape, and by how it matches the dialogue's words.

Dialogues walk through their document, so the best evidence is where the earlier turns were.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dialdoc_agents.data.dialogue import Query
from dialdoc_agents.models.focused.layout import SHAPE, Floats, Ints, layout_of
from dialdoc_agents.models.focused.matching import Match, character_index, word_index
from dialdoc_agents.models.focused.traces import Trace, Traces

Features = dict[str, Any]  # by name: a number for each run, or one for them all
EVIDENCE = 10

_TURN_CUES = {
    name: re.compile(pattern, re.IGNORECASE)
    for name, pattern in {
        "question": r"\?",
        "yes": r"^\W*(yes|yeah|yep|yup|sure|correct|that'?s right|i (do|am|have|did))\b",
        "no": r"^\W*(no|nope|not|unfortunately|i (do ?n.?t|do not|am not|have ?n.?t))\b",
        "closed": r"^\W*(do|does|did|are|is|was|were|have|has|can|will|would|should)\b",
        "open": r"\b(what|how|when|where|who|why|which)\b",
        "if": r"\bif\b",
        "more": r"\b(else|other|more|also|another|next|then)\b",
        "vague": r"\b(information|info|know|about|help|question)\b",
    }.items()
}


@dataclass(frozen=True)
class Runs:
    first: Ints  # [runs]
    last: Ints  # [runs]
    features: Features
    evidence: Floats  # [units, EVIDENCE]: which units the turns so far were about, from 0 to 1

    def matrix(self, names: Sequence[str]) -> Floats:
        """[runs, names]"""
        rows = np.empty((len(names), len(self.first)), np.float32)
        for row, name in zip(rows, names, strict=True):
            row[:] = self.features[name]
        return rows.T


def named(prefix: str, features: Features) -> Features:
    return {f"{prefix}.{name}": value for name, value in features.items()}


def at(values: Floats, index: Ints) -> Floats:
    """`values[index]`, and -1 outside the document."""
    picked = values.take(index, axis=0, mode="clip")
    picked[(index < 0) | (index >= len(values))] = -1
    return picked


def around(values: Floats, first: Ints, last: Ints) -> Features:
    """At a run's two ends, and just outside them."""
    sides = {"before": first - 1, "first": first, "last": last, "after": last + 1}
    return {side: at(values, index) for side, index in sides.items()}


def describe(query: Query, traces: Traces) -> Runs:
    """A shortlist that names no features reads all of these, in this order."""
    document, count = query.document, len(query.document)
    layout, characters = layout_of(document), character_index(document)
    users, agents, user, agent = traces.users, traces.agents, traces.users[0], traces.agents[0]
    first, last = traces.runs()
    row, heading = (last - first) * count + first, layout.section_start[first]
    sentence, section = characters.sentence_rows, characters.section_rows

    def in_section(values: Floats) -> np.ndarray:
        return np.bincount(layout.section, values)[layout.section[first]]

    def overlap(match: Match) -> Features:
        unit = match.cosine[:count]
        return {
            "cosine": match.cosine[row],
            "precision": match.precision[row],
            "recall": match.recall[row],
            "two_before": at(unit, first - 2),
            **around(unit, first, last),
            "heading": unit[heading],
            "sentence": match.cosine[sentence[first]],
            "sentence_before": match.cosine[np.maximum(sentence[first] - 1, sentence[0])],
            "section": match.cosine[section[first]],
            "precision_before": at(match.precision[:count], first - 1),
            "precision_first": match.precision[first],
            "precision_last": match.precision[last],
        }

    def position(trace: Trace) -> Features:
        return {
            "share_of_best": trace.match.cosine[row] / (trace.best + 1e-6),
            "share_of_best_section": trace.match.cosine[section[first]]
            / (trace.match.cosine[section[0] :].max() + 1e-6),
            "units_from_end": first - trace.last,
            "units_from_start": first - trace.first,
            "end_to_end": last - trace.last,
            "sentences_on": layout.sentence[first] - layout.sentence[trace.last],
            "sections_on": layout.section[first] - layout.section[trace.last],
            "ends_two_before": at(trace.ends, first - 2),
            "ends_before": at(trace.ends, first - 1),
            "ends_last": trace.ends[last],
            **named("covers", around(trace.covers, first, last)),
            "starts_first": trace.starts[first],
            "covers_section": in_section(trace.covers),
        }

    features: Features = {}
    for name, trace in traces.recent.items():
        features |= named(name, overlap(trace.match) | position(trace))
    for name, trace in (("user_words", user), ("agent_words", agent)):
        features |= named(name, overlap(word_index(document).match(trace.text)))
    sides = {"raised": users[1:], "answered": agents, "answered_long_ago": agents[2:]}
    used = {name: np.max([trace.covers * trace.best for trace in side], axis=0) for name, side in sides.items()}
    used["quoted"] = np.max([trace.match.precision[:count] for trace in agents], axis=0)
    for name, values in used.items():
        features |= named(name, around(values, first, last) | {"section": in_section(values)})
    exchange = traces.exchange(user.covers, agent.covers)
    ahead = np.convolve(exchange, np.r_[0, 0.7 ** np.arange(10)])[:count]
    length = np.r_[0, np.cumsum(layout.shape[:, 0])]
    features |= named("exchange", {"first": exchange[first], "last": exchange[last], "ahead": ahead[first]})
    features |= {
        "run.units": last - first,
        "run.words": length[last + 1] - length[first],
        "run.first": first,
        "run.depth": first / count,
        "run.sentences": layout.sentence[last] - layout.sentence[first],
        "run.sections": layout.section[last] - layout.section[first],
        "run.under_question": layout.shape[heading, SHAPE.index("question")],
    }
    for side, shape in around(layout.shape, first, last).items():
        features |= named(side, dict(zip(SHAPE, shape.T, strict=True)))

    features["dialogue.turns"] = len(query.history)
    features |= {f"{name}.best": trace.best for name, trace in traces.recent.items()}
    features["dialogue.jump"] = user.first - agent.last
    for name, trace in (("user", user), ("agent", agent)):
        features[f"{name}.words"] = len(trace.text.split())
        features |= {f"{name}.says_{cue}": bool(pattern.search(trace.text)) for cue, pattern in _TURN_CUES.items()}
        for trait in ("heading", "to_sentence_end", "to_section_end", "if"):
            features[f"{name}.at_{trait}"] = layout.shape[trace.last, SHAPE.index(trait)]

    evidence = [
        *(trace.covers * np.sqrt(trace.best) for trace in traces.recent.values()),
        user.match.cosine[:count],
        agent.match.precision[:count],
        *(used[name] for name in ("raised", "answered", "quoted")),
        ahead / 2,
    ]
    return Runs(first, last, features, np.array(evidence, np.float32).T)
