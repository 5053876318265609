"""WordNet synonyms, for text that a round trip did not change."""

import random
import re
from collections import Counter
from functools import cache
from urllib.request import getproxies

import nltk
from nltk.corpus import wordnet

from dialdoc_agents.common.errors import require
from dialdoc_agents.documents.facts import NEGATION, facts

_WORD = re.compile(r"(?<![\w'\u2019@./-])(?P<article>[Aa]n? )?(?P<word>[a-z]{4,})(?![\w'\u2019@/-]|\.\w)")
_FUNCTION_WORDS = re.compile(
    "have|will|must|might|there|here|then|also|only|just|more|most|less|least|some|such|very|well|about|above|below|"
    "over|under|before|after|other|same|each|both|even|still|once|please|like|much|many|first|last|next|back|make|take"
)
_WORDNET = "https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/packages/corpora/wordnet.zip"
_SHARE = 0.3  # of the words that have a synonym


def load_wordnet() -> None:
    try:
        wordnet.ensure_loaded()
    except LookupError:
        proxied = "nltk refuses to use a proxy unless you say that you trust it, with NLTK_ALLOW_PROXIED_URLOPEN=1. "
        require(
            nltk.download("wordnet"),
            f"WordNet is missing, and could not be downloaded. {proxied if 'https' in getproxies() else ''}"
            f"You can also unpack {_WORDNET} into FOLDER/corpora, and set NLTK_DATA to FOLDER.",
        )


@cache
def is_english(word: str) -> bool:
    return wordnet.morphy(word) is not None


@cache
def synonyms(word: str) -> tuple[str, ...]:
    """Words with the same part of speech and the same usual sense.

    No tagger is needed, because a word qualifies only if it is uninflected and WordNet's tagged corpus has it as one
    part of speech at least nine times in ten.
    """
    lemmas = wordnet.lemmas(word)
    if not lemmas or _FUNCTION_WORDS.fullmatch(word) or NEGATION.search(word) or facts(word):
        return ()
    if any(wordnet.morphy(word, part) not in (None, word) for part in "nv"):
        return ()
    uses: Counter[str] = Counter()
    for lemma in lemmas:
        uses[lemma.synset().pos().replace("s", "a")] += lemma.count() + 0.1
    usual = max(lemmas, key=lambda lemma: lemma.count())
    if uses[usual.synset().pos().replace("s", "a")] < 0.9 * uses.total():
        return ()
    names = (lemma.name() for lemma in usual.synset().lemmas() if lemma.count())
    return tuple(name for name in names if name != word and name.isalpha() and name.islower())


def with_synonyms(text: str, rng: random.Random) -> str:
    """Replace at least one word, if any can be."""
    found = [match for match in _WORD.finditer(text) if synonyms(match["word"])]
    chosen = rng.sample(found, max(1, round(_SHARE * len(found)))) if found else []
    for match in sorted(chosen, key=lambda match: -match.start()):
        word = rng.choice(synonyms(match["word"]))
        article = match["article"] and f"{match['article'][0]}{'n' * (word[0] in 'aeiou')} "
        text = f"{text[: match.start()]}{article or ''}{word}{text[match.end() :]}"
    return text
