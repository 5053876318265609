"""Describes each run of one to three units as a row of numbers, for the shortlist to rank.

Dialogues walk through their document, so the best evidence is where the earlier turns were. That is worked out from
their text alone: each turn gives a probability to every run that it may have been about.
"""

import re
from dataclasses import dataclass

import numpy as np

from dialdoc_agents.data.dialogue import Query
from dialdoc_agents.models.focused.layout import Floats, Ints, layout_of
from dialdoc_agents.models.focused.matching import MAX_RUN, Match, character_index, word_index

MAX_FIRST_UNITS = 160  # in a longer document, runs start only at this many units: those nearest to the dialogue
_TURNS_A_SIDE = 6
_SHARPNESS = 25.0  # turns cosines into probabilities
_TURN_CUES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"\?",
        r"^\W*(yes|yeah|yep|yup|sure|correct|that'?s right|i (do|am|have|did))\b",
        r"^\W*(no|nope|not|unfortunately|i (do ?n.?t|do not|am not|have ?n.?t))\b",
        r"^\W*(do|does|did|are|is|was|were|have|has|can|will|would|should)\b",
        r"\b(what|how|when|where|who|why|which)\b",
        r"\bif\b",
        r"\b(else|other|more|also|another|next|then)\b",
        r"\b(information|info|know|about|help|question)\b",
    )
]


@dataclass(frozen=True)
class Runs:
    first: Ints  # [runs]
    last: Ints  # [runs]
    features: Floats  # [runs, features]
    evidence: Floats  # [units, EVIDENCE]: which units the turns so far were about, from 0 to 1


EVIDENCE = 10


class _Trace:
    """Where in the document one turn was."""

    def __init__(self, match: Match, count: int) -> None:
        self.match = match
        cosine = match.cosine[: MAX_RUN * count].reshape(MAX_RUN, count)
        size, self.first = divmod(int(cosine.argmax()), count)
        self.last = min(self.first + size, count - 1)
        self.best = float(cosine.max())
        belief = np.exp(_SHARPNESS * (cosine - self.best))
        belief /= belief.sum()
        self.starts = belief.sum(axis=0)
        self.ends, self.covers = np.zeros((2, count), np.float32)
        for offset in range(min(MAX_RUN, count)):
            self.ends[offset:] += belief[offset, : count - offset]
            self.covers[offset:] += belief[offset:, : count - offset].sum(axis=0)


def _at(values: Floats, index: Ints) -> Floats:
    """`values[index]`, and -1 outside the document."""
    picked = values.take(index, axis=0, mode="clip")
    picked[(index < 0) | (index >= len(values))] = -1
    return picked


def _first_units(traces: list[_Trace], count: int) -> Ints:
    if count <= MAX_FIRST_UNITS:
        return np.arange(count)
    near = np.zeros(count)
    for weight, trace in zip((1.0, 1.0, 0.5, 0.5), traces, strict=True):
        own = weight * trace.match.cosine[:count] ** 2
        near += np.convolve(own, 0.8 ** np.abs(np.r_[-16:0:2, 0:17]))[8 : 8 + count]  # mostly what follows a match
    return np.sort(np.argsort(-near, kind="stable")[:MAX_FIRST_UNITS])


def describe(query: Query) -> Runs:
    document, count = query.document, len(query.document)
    layout, characters, words = layout_of(document), character_index(document), word_index(document)
    user_texts, agent_texts = ([*query.newest(role)[:_TURNS_A_SIDE], "", "", ""] for role in ("user", "agent"))
    traces = {text: _Trace(characters.match(text), count) for text in {*user_texts, *agent_texts}}
    users, agents = [traces[text] for text in user_texts], [traces[text] for text in agent_texts]
    recent = [users[0], agents[0], users[1], agents[1]]

    first = np.tile(_first_units(recent, count), MAX_RUN)
    size = np.repeat(np.arange(MAX_RUN), len(first) // MAX_RUN)
    first, size = first[first + size < count], size[first + size < count]
    last, row = first + size, size * count + first
    sentence, section, heading = characters.sentence_rows, characters.section_rows, layout.section_start[first]
    previous_sentence = np.maximum(sentence[first] - 1, sentence[0])

    def overlap(match: Match) -> list[Floats]:
        unit = match.cosine[:count]
        return [
            *(values[row] for values in (match.cosine, match.precision, match.recall)),
            *(_at(unit, index) for index in (first - 2, first - 1, first, last, last + 1, heading)),
            *(match.cosine[rows] for rows in (sentence[first], previous_sentence, section[first])),
            _at(match.precision[:count], first - 1),
            match.precision[first],
            match.precision[last],
        ]

    def position(trace: _Trace) -> list[Floats | Ints]:
        return [
            trace.match.cosine[row] / (trace.best + 1e-6),
            trace.match.cosine[section[first]] / (trace.match.cosine[section[0] :].max() + 1e-6),
            first - trace.last,
            first - trace.first,
            last - trace.last,
            layout.sentence[first] - layout.sentence[trace.last],
            layout.section[first] - layout.section[trace.last],
            *(_at(trace.ends, index) for index in (first - 2, first - 1, last)),
            *(_at(trace.covers, index) for index in (first - 1, first, last, last + 1)),
            trace.starts[first],
            np.bincount(layout.section, trace.covers)[layout.section[first]],
        ]

    columns: list[np.ndarray] = []
    for trace in recent:
        columns += overlap(trace.match) + position(trace)
    for text in (user_texts[0], agent_texts[0]):
        columns += overlap(words.match(text))
    used = [np.max([trace.covers * trace.best for trace in side], axis=0) for side in (users[1:], agents, agents[2:])]
    quoted = np.max([trace.match.precision[:count] for trace in agents], axis=0)
    for values in (*used, quoted):
        columns += [_at(values, index) for index in (first - 1, first, last, last + 1)]
        columns.append(np.bincount(layout.section, values)[layout.section[first]])
    # The newest exchange taken together: a bare "yes" says nothing about place, and the agent's question does.
    user, agent = recent[:2]
    exchange = (user.covers * user.best**2 + agent.covers * agent.best**2) / (user.best**2 + agent.best**2 + 1e-6)
    ahead = np.convolve(exchange, np.r_[0, 0.7 ** np.arange(10)])[:count]
    length = np.r_[0, np.cumsum(layout.shape[:, 0])]
    columns += [exchange[first], exchange[last], ahead[first], size, length[last + 1] - length[first], first]
    columns += [first / count, layout.sentence[last] - layout.sentence[first]]
    columns += [layout.section[last] - layout.section[first], layout.shape[heading, -1]]

    dialogue = [len(query.history), *(trace.best for trace in recent), users[0].first - agents[0].last]
    for text, trace in ((user_texts[0], users[0]), (agent_texts[0], agents[0])):
        dialogue += [len(text.split()), *(bool(cue.search(text)) for cue in _TURN_CUES)]
        dialogue += [*layout.shape[trace.last, [1, 3, 5, 8]]]
    features = np.hstack(
        [
            np.array(columns, np.float32).T,
            *(_at(layout.shape, index) for index in (first - 1, first, last, last + 1)),
            np.broadcast_to(np.array(dialogue, np.float32), (len(first), len(dialogue))),
        ]
    )
    evidence = [
        *(trace.covers * np.sqrt(trace.best) for trace in recent),
        users[0].match.cosine[:count],
        agents[0].match.precision[:count],
        used[0],
        used[1],
        quoted,
        ahead / 2,
    ]
    return Runs(first, last, features, np.array(evidence, np.float32).T)
