"""Notices a question or a passage that is not in English, which the models would answer with confident nonsense."""

import re
import unicodedata
from collections.abc import Callable

import pycld2

from dialdoc_agents.chat.library import Library
from dialdoc_agents.documents.document import Span
from dialdoc_agents.documents.terms import content_words, terms

ONLY_ENGLISH = "My models read only English"
_PLAIN_WORD = re.compile(r"(?<![\w./\\@$<=:-])[^\W\d_]+(?![\w/\\@(=>-]|[.:]\w)")  # not part of code, a path or a number
_FEWEST_LETTERS = 3  # of another script; fewer are symbols, as in "10 k\u03a9"
_FEWEST_QUESTION_WORDS, _FEWEST_PASSAGE_WORDS = 3, 6  # the detector's guesses on fewer are often wrong
_ENGLISH_SHARE = 1 / 4  # of words that are English function words; other languages share a few, such as "a" and "in"
_ENOUGH_WORDS, _AROUND = 30, 600  # a span with fewer words is read with this many characters on each side
_SAMPLED_DOCUMENTS = 5


def question_notice(question: str, library: Library) -> str | None:
    """What to say instead of searching, if the question is in another language."""
    words = _PLAIN_WORD.findall(question)
    if _reads_as_english(words):
        return None
    if _other_script(words) >= _FEWEST_LETTERS or (
        len(words) >= _FEWEST_QUESTION_WORDS and _mostly_unknown(words, library.knows) and _detected(words)
    ):
        return f"{ONLY_ENGLISH}. Please ask in English."
    return None


def passage_notice(span: Span, library: Library, *, declined: bool = False) -> str | None:
    """What to say instead of quoting the best span, or instead of declining, if it is in another language.

    When no passage answers, the best one is an accident, so a stray foreign file is then not blamed.
    """
    if not is_foreign(span) or (declined and not _mostly_foreign(library)):
        return None
    return f"{ONLY_ENGLISH}, and the text that I found in {span.document.id} is in another language."


def is_foreign(span: Span) -> bool:
    """A short span is judged with its surroundings, so that a motto or an address in an English page doesn't count."""
    own = _PLAIN_WORD.findall(span.text)
    if len(own) >= _FEWEST_PASSAGE_WORDS and _reads_as_english(own) and not _detected(own):
        return False
    around = _AROUND if len(own) < _ENOUGH_WORDS else 0
    words = _PLAIN_WORD.findall(span.document.text[max(span.start - around, 0) : span.end + around])
    common = [word for word in words if not word[0].isupper()]  # names say nothing about a text's language
    if _other_script(common) >= _FEWEST_LETTERS and 2 * _other_script(words) > sum(map(len, words)):
        return True
    return len(set(common)) >= _FEWEST_PASSAGE_WORDS and not _reads_as_english(common) and _detected(common)


def _mostly_foreign(library: Library) -> bool:
    names = library.names
    documents = [library.document(name) for name in names[:: max(len(names) // _SAMPLED_DOCUMENTS, 1)]]
    middles = [Span(document, len(document.text) // 2, len(document.text) // 2) for document in documents]
    return 2 * sum(map(is_foreign, middles)) > len(middles)


def _reads_as_english(words: list[str]) -> bool:
    longer = [word for word in words if len(word) > 1 or word == "I"]
    return len(longer) - len(content_words(" ".join(longer))) > _ENGLISH_SHARE * len(words)


def _mostly_unknown(words: list[str], knows: Callable[[str], bool]) -> bool:
    """Jargon looks foreign to a detector, but the documents have it."""
    return 2 * sum(not knows(term) for term in terms(" ".join(words))) > len(words)


def _other_script(words: list[str]) -> int:
    """How many letters are not Latin."""
    return sum("LATIN" not in unicodedata.name(letter, "") for word in words if not word.isascii() for letter in word)


def _detected(words: list[str]) -> bool:
    """Each word counts once, so that a table's repeated labels don't decide."""
    reliable, _, ((_, code, _, _), *_) = pycld2.detect(" ".join(dict.fromkeys(words)), isPlainText=True)
    return bool(reliable) and code not in ("en", "un")
