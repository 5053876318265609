"""Decides what of a text is translated, and whether to trust what comes back."""

import random
import re
from collections import Counter
from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from dialdoc_agents.data.augment.synonyms import is_english, with_synonyms
from dialdoc_agents.documents.facts import LEADING_ANSWER, NEGATION, facts
from dialdoc_agents.documents.segment import split_sentences

_BODY = re.compile(r"[^\W_].*[^\W_]", re.DOTALL)
_NAMES = re.compile(r"\b[A-Z]{2,}\b|\bForm\b|(?<=\d )(?:[A-Z]\w+ ){1,3}(?:Street|St|Avenue|Ave|Road|Plaza|Boulevard)\b")
_QUESTION_WORD = re.compile(r"(?:what|how|when|where|who|why|which|if)\b", re.IGNORECASE)
_LEAST_SIMILARITY = 0.45


@dataclass(frozen=True)
class Piece:
    """A sentence. Only its body changes, so a leading yes or no, its punctuation and a heading's line breaks stay."""

    before: str
    body: str
    after: str

    @property
    def source(self) -> str:
        """What the translator gets. The question mark matters to it."""
        return " ".join(self.body.split()) + ("?" if "?" in self.after else "")


def pieces(text: str) -> list[Piece]:
    found = []
    for sentence in split_sentences(text):
        answer = LEADING_ANSWER.match(sentence)
        body = _BODY.search(sentence, answer.end() if answer else 0)
        start, end = body.span() if body else (len(sentence), len(sentence))
        found.append(Piece(sentence[:start], sentence[start:end], sentence[end:]))
    return found


def words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.lower())


def keeps_facts(original: str, rewritten: str) -> bool:
    return (
        facts(original) == facts(rewritten)
        and _NAMES.findall(original) == _NAMES.findall(rewritten)
        and len(NEGATION.findall(original)) == len(NEGATION.findall(rewritten))
    )


@dataclass
class Rewriter:
    translations: Mapping[str, str]
    vocabulary: Set[str]  # a word that is in neither this nor WordNet was left in the pivot language
    seed: str
    outcomes: Counter[str] = field(default_factory=Counter)

    def __call__(self, text: str) -> str:
        return "".join(piece.before + (piece.body and self._body(piece)) + piece.after for piece in pieces(text))

    def _body(self, piece: Piece) -> str:
        original, found = piece.body, _BODY.search(self.translations[piece.source])
        result, outcome = found[0] if found else "", "translated"
        if words(result) == words(original) or not self._trustworthy(original, result):
            result, outcome = with_synonyms(original, random.Random(f"{self.seed}/{original}")), "synonyms"
        elif not result[:2].isupper() and not result.startswith(("I ", "I'")):
            result = (str.upper if original[0].isupper() else str.lower)(result[0]) + result[1:]
        if result == original or not keeps_facts(original, result):
            result, outcome = original, "unchanged"
        self.outcomes[outcome] += 1
        return result

    def _trustworthy(self, original: str, result: str) -> bool:
        return (
            len(original) / 2 <= len(result) <= 2 * len(original)
            and keeps_facts(original, result)
            and (not _QUESTION_WORD.match(original) or words(original)[0] in words(result))
            and not set(result) & set("#@*") - set(original)  # Apertium's marks for words that it could not form
            and all(word in self.vocabulary or is_english(word) for word in words(result))
            and SequenceMatcher(None, original.lower(), result.lower(), autojunk=False).ratio() >= _LEAST_SIMILARITY
        )
