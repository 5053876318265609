"""Dialogues, and the examples that they give. A `Query` is all that a model may see of an example."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from dialdoc_agents.documents.document import Document, Span

Role = Literal["user", "agent"]


@dataclass(frozen=True, slots=True)
class Utterance:
    role: Role
    text: str


@dataclass(frozen=True, slots=True)
class Query:
    document: Document
    history: tuple[Utterance, ...]  # oldest first; the last one is the user turn to answer

    def newest(self, role: Role) -> list[str]:
        """What one side has said, newest first."""
        return [utterance.text for utterance in reversed(self.history) if utterance.role == role]


@dataclass(frozen=True, slots=True)
class Example:
    """A query with its labels, which are None in unlabelled data."""

    id: str
    query: Query
    span: Span | None = None
    reply: str | None = None
    act: str = ""  # the agent's dialogue act
    user_act: str = ""
    asks: bool = False  # whether the reply holds a question

    @property
    def dialogue_id(self) -> str:
        return self.id.rpartition("_")[0]

    @property
    def gold(self) -> Span:
        if self.span is None:
            raise ValueError(f"Example {self.id} has no gold span.")
        return self.span


@dataclass(frozen=True, slots=True)
class Target:
    """Marks the user turn at `position` as one to answer, grounded in `span` where that is known."""

    id: str
    position: int
    span: Span | None = None
    act: str = ""  # the agent's dialogue act
    user_act: str = ""


@dataclass(frozen=True, slots=True)
class Dialogue:
    id: str
    document: Document
    turns: tuple[Utterance, ...]
    targets: tuple[Target, ...]

    def examples(self) -> list[Example]:
        return list(map(self._example, self.targets))

    def _example(self, target: Target) -> Example:
        query = Query(self.document, self.turns[: target.position + 1])
        reply = self.turns[target.position + 1].text if target.span else None
        return Example(target.id, query, target.span, reply, target.act, target.user_act, "?" in (reply or ""))


def examples_of(dialogues: list[Dialogue]) -> list[Example]:
    return [example for dialogue in dialogues for example in dialogue.examples()]


@dataclass(frozen=True, slots=True)
class Exchange:
    """A user's turn and the reply, as tables and chat logs hold them."""

    dialogue: str
    document: Document | None  # a turn with no answer needs none
    user: str
    agent: str
    span: Span | None


def with_histories(exchanges: Iterable[Exchange]) -> Iterator[tuple[Exchange, tuple[Utterance, ...]]]:
    """Each exchange with its conversation up to the user's turn. As in a chat, one with no reply is forgotten."""
    earlier: dict[str, tuple[Utterance, ...]] = {}
    for exchange in exchanges:
        history = (*earlier.get(exchange.dialogue, ()), Utterance("user", exchange.user))
        yield exchange, history
        if exchange.agent:
            earlier[exchange.dialogue] = (*history, Utterance("agent", exchange.agent))


def dialogues_from(exchanges: list[Exchange]) -> list[Dialogue]:
    """A dialogue is about one document, so a conversation that moves to another gives a new one."""
    conversations: dict[str, list[Exchange]] = {}
    for exchange in exchanges:
        if exchange.document:
            conversations.setdefault(exchange.dialogue, []).append(exchange)
    dialogues = []
    for conversation, members in conversations.items():
        for part, (document, group) in enumerate(groupby(members, key=lambda exchange: exchange.document)):
            name, turns, targets = f"{conversation}.{part}", [], []
            for at, exchange in enumerate(group):
                turns += [Utterance("user", exchange.user), Utterance("agent", exchange.agent)]
                if exchange.span:
                    targets.append(Target(f"{name}_{2 * at + 1}", 2 * at, exchange.span))
            if document and targets:
                dialogues.append(Dialogue(name, document, tuple(turns), tuple(targets)))
    return dialogues
