"""Linear models over hashed terms, which say what part each unit plays in a dialogue, and what the user's turn does."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from dialdoc_agents.data.dialogue import Query
from dialdoc_agents.documents.document import Document, PerDocument
from dialdoc_agents.models.focused.layout import Floats, Ints, layout_of
from dialdoc_agents.models.focused.matching import MAX_RUN, hashed

# A unit is a condition that agents ask about; an answer that holds it goes on to the next; an answer starts at it.
UNIT_TAGS = ("condition", "goes_on", "starts")
# The answer follows what the agent asked about, or leaves it; holds the user's match, or follows it; is a question.
TURN_TAGS = ("yes", "no", "wants_solution", "raises_condition", "gets_question")
BUCKETS = 2**20
_TOKEN = re.compile(r"\w+|[^\w\s]")
_MOST_WORDS = 100
_REACH = 2  # a unit's tags depend on this many neighbours on each side
_FAR_TERMS = 4  # of a unit's edge terms, those that the furthest neighbours read


@dataclass(frozen=True)
class Terms:
    """A sparse matrix of ones: each entry's row, and its term."""

    rows: Ints
    terms: Ints
    count: int


def _kind(token: str) -> str:
    return "0" if token[0].isdigit() else "A" if token[0].isupper() else "a" if token[0].isalpha() else token


def _size(tokens: list[str]) -> int:
    return (len(tokens) ** 3).bit_length() // 2  # a step for each 60% more


def _moved(terms: Ints, role: int) -> Ints:
    """The same terms, in another role."""
    return (terms + role * 104_729) % BUCKETS


def _unit_terms(document: Document) -> Terms:
    layout, count = layout_of(document), len(document)
    edges, words, ends = [], [], []
    for unit, text, heading in zip(document.units(), layout.texts, layout.has("heading").tolist(), strict=True):
        tokens = _TOKEN.findall(text) or ["_"]
        lower, opens, closes = [token.lower() for token in tokens], _kind(tokens[0]), _kind(tokens[-1])
        spaced = unit.rstrip()[-2:-1] == " "
        traits = (opens, tokens[0], lower[:2], lower[-1], lower[-2:], _size(tokens), opens + closes + str(spaced))
        edges += [f"{heading}{slot}{trait}" for slot, trait in enumerate((*traits, tokens[0] + closes))]
        words.append(sorted(set(lower[:_MOST_WORDS])))
        ends.append((f"{opens}{heading}", f"{closes}{heading}", tokens[0]))
    seams = []
    padded = [("", "", ""), *ends, ("", "", "")]
    for (_, before, _), (opens, closes, word), (then, _, next_word) in zip(
        padded, padded[1:], padded[2:], strict=False
    ):
        seams += [f"1{before} {opens} {closes} {then}", f"2{closes} {next_word}", f"3{before} {word} {closes}"]

    units, edge = np.arange(count), np.pad(hashed(edges).reshape(count, -1), ((_REACH, _REACH), (0, 0)))
    near = [
        _moved(edge[shift : shift + count, : None if 0 < shift < 2 * _REACH else _FAR_TERMS], shift)
        for shift in range(2 * _REACH + 1)
    ]
    table = np.hstack([*near, hashed(seams).reshape(count, -1)])
    owners, bag = np.repeat(units, list(map(len, words))), hashed([word for row in words for word in row])
    rows = np.r_[np.repeat(units, table.shape[1]), owners, owners[owners > 0] - 1]
    return Terms(rows, np.r_[table.ravel(), bag, _moved(bag[owners > 0], 1)], count)


unit_terms = PerDocument(_unit_terms)


def turn_terms(query: Query) -> Terms:
    *earlier, user = query.history[-2:]
    asked = earlier[0].text if earlier and earlier[0].role == "agent" else ""
    said, heard = (_TOKEN.findall(text.lower()) or ["_"] for text in (user.text, asked))
    terms = {f"after {[turn.role for turn in earlier]}", f"answers {said[0]} {'?' in asked}"}
    for side, tokens, most in (("user", said, 30), ("agent", heard, 6)):
        traits = (tokens[0], tokens[:2], tokens[-1], _size(tokens), "?" in tokens)
        terms |= {f"{side}{slot}{trait}" for slot, trait in enumerate(traits)}
        terms |= {f"{side} {token}" for token in tokens[:most]}
    terms |= set(map(" ".join, pairwise(said[:9])))
    return Terms(np.zeros(len(terms), np.int64), hashed(sorted(terms)), 1)


@dataclass(frozen=True)
class Linear:
    """A logistic regression for each of several tags."""

    terms: Ints  # those that have weights, in order
    weights: Floats  # [terms, tags]
    bias: Floats  # [tags]

    def chances(self, rows: Terms) -> Floats:
        """[tags, rows]"""
        place = np.searchsorted(self.terms, rows.terms).clip(max=len(self.terms) - 1)
        known = self.terms[place] == rows.terms
        sums = [np.bincount(rows.rows[known], column, rows.count) for column in self.weights[place[known]].T]
        return np.asarray(1 / (1 + np.exp(-(sums + self.bias[:, None]).clip(-12, 12))), np.float32)


@dataclass(frozen=True)
class UnitTags:
    """Chances, one for each unit."""

    condition: Floats
    goes_on: Floats
    starts: Floats
    opens: Floats  # that an answer starts here, if the document is cut into answers from its beginning


class Tagger:
    def __init__(self, units: Linear, turns: Linear) -> None:
        self.linears = {"units": units, "turns": turns}
        self.units = PerDocument(lambda document: _unit_tags(units, document))

    def turn(self, query: Query) -> dict[str, float]:
        return dict(zip(TURN_TAGS, self.linears["turns"].chances(turn_terms(query))[:, 0].tolist(), strict=True))


def _unit_tags(linear: Linear, document: Document) -> UnitTags:
    condition, goes_on, starts = linear.chances(unit_terms(document))
    opens, places = [], [1.0] + [0.0] * (MAX_RUN - 1)  # the chance of being at each place in an answer
    for chance in goes_on.tolist():
        opens.append(places[0])
        later = [place * chance for place in places[:-1]]
        places = [1 - sum(later), *later]
    return UnitTags(condition, goes_on, starts, np.array(opens, np.float32))
