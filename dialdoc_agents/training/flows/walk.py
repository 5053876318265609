"""Walks through a document's steps as Doc2Dial's dialogues do."""

import random
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.data.dialogue import Dialogue, Target, Utterance
from dialdoc_agents.documents.document import Document
from dialdoc_agents.models.focused.shortlist import SHORTLIST_FILE, Shortlist
from dialdoc_agents.models.focused.tags import Tagger
from dialdoc_agents.models.manifest import first_trainable
from dialdoc_agents.training.flows.phrases import Phrases
from dialdoc_agents.training.flows.steps import Step, Steps

_ANSWERED_TURNS = 6  # a dialogue starts no new topic after this many
_CONDITION_SHARE = 0.6  # of new topics; the others ask for a solution
_FOLLOW_UP_SHARE = 0.25  # of solutions, after which the agent asks about a condition that comes next


def tagger_of(model: Path) -> Tagger:
    path = first_trainable(model, "extractor") / SHORTLIST_FILE
    tagger = Shortlist.read(path).ranker.tagger if path.exists() else None
    if tagger is None:
        raise DialdocError(f"{model} can't tell conditions from answers. Use a zoo model, or train a focused reader.")
    return tagger


def generate(documents: Sequence[Document], tagger: Tagger, count: int, seed: int = 0) -> list[Dialogue]:
    """`count` dialogues, which take the documents in turn. None, if no document has anything to ask about."""
    rng = random.Random(seed)
    parsed = (Steps(document, tagger.units(document)) for document in rng.sample(documents, len(documents)))
    usable = (steps for steps in parsed if any(map(steps.can_be_raised, steps.all)))
    walks = (_Walk(steps, f"flow-{seed}-{number}", rng) for number, steps in zip(range(count), cycle(usable)))
    return [walk.dialogue() for walk in walks]


class _Walk:
    def __init__(self, steps: Steps, name: str, rng: random.Random) -> None:
        self._steps, self._name, self._rng, self._phrases = steps, name, rng, Phrases(rng)
        self._turns: list[Utterance] = []
        self._targets: list[Target] = []
        self._topics = [step for step in steps.all if steps.can_be_raised(step)]

    def dialogue(self) -> Dialogue:
        while self._topics and len(self._targets) < _ANSWERED_TURNS:
            is_condition = self._rng.random() < _CONDITION_SHARE
            topic = self._rng.choice(
                [step for step in self._topics if step.is_condition == is_condition] or self._topics
            )
            self._topics.remove(topic)
            text = self._steps.text(topic)
            if topic.is_condition:
                self._answer(self._phrases.raising(text), "query_condition", self._steps.after(topic))
            else:
                self._answer(self._phrases.wanting(text), "query_solution", topic)
        return Dialogue(self._name, self._steps.document, tuple(self._turns), tuple(self._targets))

    def _answer(self, said: str, user_act: str, step: Step | None) -> None:
        """Add the user's turn, and all that follows from it. A flow may end on the user's "no"."""
        self._turns.append(Utterance("user", said))
        if step is None or len(self._targets) >= 2 * _ANSWERED_TURNS:
            return
        asks = step.is_condition
        position, span = len(self._turns) - 1, self._steps.document.run(step.first, step.last)
        act = "query_condition" if asks else "respond_solution"
        self._targets.append(Target(f"{self._name}_{position + 1}", position, span, act, user_act))
        self._topics = [topic for topic in self._topics if topic != step]
        if not asks:
            self._turns.append(Utterance("agent", self._phrases.giving(self._steps.text(step))))
            later = [topic for topic in self._topics if topic.is_condition and topic.first == step.last + 1]
            if not later or self._rng.random() > _FOLLOW_UP_SHARE:
                return
            step = later[0]
        question = self._phrases.asking(self._steps.text(step), heading=self._steps.is_heading(step))
        self._turns.append(Utterance("agent", question))
        yes = self._rng.random() < 0.5
        user_act = "response_positive" if yes else "response_negative"
        self._answer(self._phrases.answering(yes=yes), user_act, self._steps.after_answer(step, yes=yes))
