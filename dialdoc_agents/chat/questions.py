"""Whether two turns ask the same thing.

An embedding barely tells "buy" from "sell", "staff" from "interns" or "when" from "where". So the words are compared
first, and the embedding only settles what they leave open. In doubt, two questions differ.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from rapidfuzz.distance import OSA

from dialdoc_agents.data.dialogue import Utterance
from dialdoc_agents.documents.facts import NEGATION, facts
from dialdoc_agents.documents.terms import terms
from dialdoc_agents.models.response.guard import opposites_of

SAME_WORDS, OTHER_WORDS = 0.8, 0.92  # the cosine that two questions need, if their content words are the same or not
_SYNONYMS = 0.6  # the cosine that two words need, if one stands for the other
_MOST_SHARED = 4  # content words; beside more, a changed one hardly moves the embedding
_MOST_LEANING = 3  # content words; with more, a turn names its own subject

_WORD = re.compile(r"\w+(?:'\w+|[+#]+)?")
_ASKS_FOR = re.compile(
    r"\b(?:(?P<amount>how (?:much|many))|(?P<length>how long)|(?P<rate>how often)|(?P<way>how)"
    r"|(?P<time>when|(?:what|which) (?:time|day|date))|(?P<place>where)|(?P<person>who)|(?P<reason>why)"
    r"|(?P<thing>what|which))\b",
    re.IGNORECASE,
)
_OPEN = {"thing", None}  # a "what", or bare keywords
_ALSO_ASKED_WITH_WHAT = {"amount", "length", "way", *_OPEN}
_PARTICLES = {"off", "out", "up", "down", "over", "under", "above", "below", "before", "after", "until", "more", "all"}
_QUALIFYING = {"in", "on", "at", "for", "with", "by", "as", "of", "from", "during"}
_BEFORE_A_SUBJECT = {"do", "does", "did", "is", "are", "can", "will", "should", "must", "may"}
_DIRECTIONS = {"to", "into", "from", "than"}
_POINTS_BACK = re.compile(
    r"^\W*(?i:and|but|(?:what|how) about)\b"
    r"|\b(?:(?<!the )[Ii]t\b(?!.* (?:to|if|that) )|[Ii]ts|[Tt]hey|them|he|she)\b"
    r"|\b(?:that|this|those|these|one|there)\b(?= ?\w*\W*$)"
)


@dataclass(frozen=True)
class Question:
    text: str

    @cached_property
    def words(self) -> list[str]:
        return _WORD.findall(self.text.replace("\u2019", "'"))

    @cached_property
    def plain(self) -> str:
        return " ".join(self.words).casefold()

    @cached_property
    def asks_for(self) -> str | None:
        match = _ASKS_FOR.search(self.text)
        yes_or_no = self.plain.partition(" ")[0] in _BEFORE_A_SUBJECT
        return match.lastgroup if match else "verdict" if yes_or_no else None

    @cached_property
    def stems(self) -> dict[str, str]:
        """Of the content words, each with the word as it was written."""
        asking = _ASKS_FOR.search(self.text)
        words = [
            word for word in self.words if not (asking and word in asking[0].split()) and not NEGATION.search(word)
        ]
        return {stem: word for word in words for stem in terms(word)}

    @cached_property
    def marks(self) -> set[str]:
        """Small things that change a question: a "not", the "off" of "turn off", figures, "C++" and "plan A"."""
        marks = {"not"} if NEGATION.search(self.text) else set()
        codes = [word for word in self.words[1:] if word.isupper() and not terms(word) and word not in ("I", "OK")]
        marks |= {word.lower() for word in self.words if word.lower() in _PARTICLES or word[-1] in "+#"}
        return marks | set(facts(self.plain.title())) | set(codes if not self.text.isupper() else ())

    @cached_property
    def leans_back(self) -> bool:
        """Whether it needs an earlier turn: it says little, and has a pronoun with nothing before it to stand for."""
        match = _POINTS_BACK.search(self.text) if len(self.stems) <= _MOST_LEANING else None
        return not self.stems or bool(match and len(Question(self.text[: match.start()]).stems) < 2)

    def after(self, markers: set[str]) -> set[tuple[str, str]]:
        """Each of those prepositions, with the next content word."""
        kept = [word if word in markers else stem for word in self.plain.split() for stem in terms(word) or [""]]
        return {(first, second) for first, second in pairwise(filter(None, kept)) if first in markers}

    def respelled(self, other: Question, knows: Callable[[str], bool]) -> Question:
        """With `other`'s spelling for each word that the documents lack and that is a slip away from it."""
        theirs = sorted(set(other.plain.split()) - set(self.plain.split()))

        def correct(match: re.Match[str]) -> str:
            if all(stem in other.stems or knows(stem) for stem in terms(match[0])):
                return match[0]
            return next((word for word in theirs if _is_slip(match[0].lower(), word)), match[0])

        return Question(_WORD.sub(correct, self.text))


def subject_of(history: Sequence[Utterance]) -> str:
    """What the last turn follows up, if it leans back: the latest question that doesn't, and any that it answers."""
    *earlier, turn = history
    if not (last := Question(turn.text)).leans_back:
        return ""
    asked = (Question(each.text) for each in reversed(earlier) if each.role == "user")
    subject = next((question.text for question in asked if not question.leans_back), "")
    replies = earlier and earlier[-1].role == "agent" and earlier[-1].text.endswith("?") and not last.stems
    return f"{subject} {earlier[-1].text}".strip() if replies else subject


def cosines_needed(one: Question, other: Question, knows: Callable[[str], bool]) -> dict[tuple[str, str], float]:
    """The texts whose embeddings must be close for two questions to be the same, starting with the questions.

    Empty if their words tell them apart.
    """
    shared, kinds = one.stems.keys() & other.stems.keys(), {one.asks_for, other.asks_for}
    asks_alike = len(kinds) == 1 or kinds == {"verdict", None} or (kinds <= _ALSO_ASKED_WITH_WHAT and kinds & _OPEN)
    if not shared or not asks_alike or one.marks != other.marks or _reversed(one, other):
        return {}
    own = [(question, stem) for question in (one, other) for stem in question.stems if stem not in shared]
    if not own:
        return {(one.text, other.text): SAME_WORDS}
    if len(own) > 2 or len(shared) > _MOST_SHARED or any(_is_name(question, stem) for question, stem in own):
        return {}
    if len(own) == 1:
        return {} if _qualifies(*own[0]) else {(one.text, other.text): OTHER_WORDS}
    (first, stem), (second, other_stem) = own
    words = first.stems[stem].lower(), second.stems[other_stem].lower()
    # Documents that have both words probably mean different things by them.
    if first is second or words[0] in opposites_of(words[1]) or (knows(stem) and knows(other_stem)):
        return {}
    return {(one.text, other.text): OTHER_WORDS, words: _SYNONYMS}


def _is_slip(typed: str, meant: str) -> bool:
    """One letter missing, added or swapped. A wrong one in a short word, or at its end, often makes another word."""
    if not (typed + meant).isalpha() or typed[0] != meant[0] or OSA.distance(typed, meant) > 1:
        return False
    if len(typed) != len(meant):
        return max(len(typed), len(meant)) >= 5
    return sorted(typed) == sorted(meant) or (len(typed) >= 6 and typed[-1] == meant[-1])


def _reversed(one: Question, other: Question) -> bool:
    """As "PDF to Word" is of "Word to PDF", and "to Paris" of "from Paris"."""
    shared = one.stems.keys() & other.stems.keys()
    ours, theirs = ({pair for pair in each.after(_DIRECTIONS) if pair[1] in shared} for each in (one, other))
    return bool(ours - theirs and theirs - ours)


def _is_name(question: Question, stem: str) -> bool:
    word = question.stems[stem]
    return word != question.words[0] and not word.islower() and not question.text.isupper()


def _qualifies(question: Question, stem: str) -> bool:
    """Whether a word narrows the question, as in "new staff", "for interns" and "do interns", or only frames it."""
    words = ["", *question.words, ""]
    at = words.index(question.stems[stem])
    if terms(words[at + 1]) or words[at - 1].lower() in _BEFORE_A_SUBJECT:
        return True
    return stem in {second for _, second in question.after(_QUALIFYING)}
