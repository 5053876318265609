"""Stage 1: what the turn asks, alone and in the light of the turns before it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dialdoc_agents.chat.library import Library
from dialdoc_agents.chat.passages import for_models
from dialdoc_agents.chat.scorer import Features, Floats, Phrasing, sigmoid
from dialdoc_agents.chat.shelf import PLAIN_WORD
from dialdoc_agents.data.dialogue import Utterance
from dialdoc_agents.documents.terms import terms
from dialdoc_agents.models.relevance import Embedder

_CONTEXT_WORDS = 30
_SHORT_TERMS = 8
_IDENTIFIER = re.compile(r"(?<![\w.-])(?=[\w.-]*\d)\w[\w.-]+\w|(?<![\w-])--?[a-z][\w-]*")


def identifiers(text: str) -> set[str]:
    """Part numbers, versions, error codes, options and the like."""
    return set(_IDENTIFIER.findall(text.lower()))


@dataclass(frozen=True)
class Turn:
    history: tuple[Utterance, ...]  # ends with this turn
    text: str  # with its typos corrected
    readings: list[str]  # that text and then, for a later turn, the same with the earlier words that it may lean on
    meanings: Floats  # of the readings
    last_reply: str
    dependence: float  # the probability, from its phrasing alone, that it does lean on them
    length: float  # the log of the number of words that such a question's answer has
    importance: dict[str, float]  # of each of its terms; they add up to 1

    @property
    def is_short(self) -> bool:
        return len(self.importance) <= _SHORT_TERMS

    def covered_by(self, found: frozenset[str]) -> float:
        return sum(weight for term, weight in self.importance.items() if term in found)

    @property
    def features(self) -> Features:
        return {
            "later turn": len(self.readings) > 1,
            "dependence": self.dependence,
            "was asked": self.last_reply.rstrip().endswith("?"),
            "terms": np.log1p(len(self.importance)),
            "no terms": not self.importance,
        }


def resolve(
    history: Sequence[Utterance],
    library: Library,
    embedder: Embedder,
    *,
    dependence: Phrasing,
    length: Phrasing,
) -> Turn:
    def respelled(match: re.Match[str]) -> str:
        word = match[0]
        is_common = len(embedder.tokenizer.encode(word, add_special_tokens=False)) == 1
        return word if is_common or all(map(library.knows, terms(word))) else library.nearest_word(word)

    *earlier, said = history
    text = PLAIN_WORD.sub(respelled, for_models(said.text))
    last_reply = next((turn.text for turn in reversed(earlier) if turn.role == "agent"), "")
    context = [last_reply] if last_reply.rstrip().endswith("?") and not terms(text) else []
    for question in (turn.text for turn in reversed(earlier) if turn.role == "user"):
        context += [question] if terms(question) else []
        if context and dependence(question) < 0:  # it stands alone, so the subject has been named
            break
    words = for_models(" ".join(context or [last_reply])).split()[:_CONTEXT_WORDS]
    readings = [text, " ".join([text, PLAIN_WORD.sub(respelled, " ".join(words))])] if words else [text]
    rarities = {term: library.rarity(term) for term in terms(text)}
    return Turn(
        history=(*earlier, Utterance("user", text)),
        text=text,
        readings=readings,
        meanings=embedder.embed(readings),
        last_reply=last_reply,
        dependence=float(sigmoid(dependence(text))) if words else 0.0,
        length=length(text),
        importance={term: rarity / sum(rarities.values()) for term, rarity in rarities.items()},
    )
