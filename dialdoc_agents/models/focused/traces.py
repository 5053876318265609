"""Where in the document the turns so far were, from their text alone.

Each turn gives a probability to every run of units that it may have been about.
"""

from dataclasses import dataclass

import numpy as np

from dialdoc_agents.data.dialogue import Query
from dialdoc_agents.models.focused.layout import Floats, Ints
from dialdoc_agents.models.focused.matching import MAX_RUN, character_index

MAX_FIRST_UNITS = 160  # in a longer document, runs start only at this many units: those nearest to the dialogue
_TURNS_A_SIDE = 6
_SHARPNESS = 25.0  # turns cosines into probabilities


class Trace:
    """One turn. `starts`, `ends` and `covers` give each unit's chance of being that part of the turn's run."""

    def __init__(self, query: Query, text: str) -> None:
        self.text, self.match, count = text, character_index(query.document).match(text), len(query.document)
        cosine = self.match.cosine[: MAX_RUN * count].reshape(MAX_RUN, count)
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


@dataclass(frozen=True)
class Traces:
    """Each side's turns, newest first, and followed by empty ones."""

    users: list[Trace]
    agents: list[Trace]

    @classmethod
    def of(cls, query: Query) -> Traces:
        sides = [[*query.newest(role)[:_TURNS_A_SIDE], "", "", ""] for role in ("user", "agent")]
        traces = {text: Trace(query, text) for text in {*sides[0], *sides[1]}}
        return cls(*([traces[text] for text in side] for side in sides))

    @property
    def recent(self) -> dict[str, Trace]:
        users, agents = self.users, self.agents
        return {"user": users[0], "agent": agents[0], "earlier_user": users[1], "earlier_agent": agents[1]}

    def exchange(self, of_user: Floats, of_agent: Floats) -> np.ndarray:
        """The newest two turns taken together: a bare "yes" says nothing about place, and the agent's question does."""
        user, agent = self.users[0].best ** 2, self.agents[0].best ** 2
        return (of_user * user + of_agent * agent) / (user + agent + 1e-6)

    def runs(self) -> tuple[Ints, Ints]:
        """The first and last unit of each run that is worth scoring."""
        count = len(self.users[0].starts)
        units = np.arange(count)
        if count > MAX_FIRST_UNITS:
            near, kernel = np.zeros(count), 0.8 ** np.abs(np.r_[-16:0:2, 0:17])  # mostly what follows a match
            for weight, trace in zip((1.0, 1.0, 0.5, 0.5), self.recent.values(), strict=True):
                near += np.convolve(weight * trace.match.cosine[:count] ** 2, kernel)[8 : 8 + count]
            units = np.sort(np.argsort(-near, kind="stable")[:MAX_FIRST_UNITS])
        first = np.tile(units, MAX_RUN)
        last = first + np.repeat(np.arange(MAX_RUN), len(units))
        return first[last < count], last[last < count]
