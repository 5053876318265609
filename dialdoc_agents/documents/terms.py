"""The words that carry a text's content."""

import re

import bm25s
import Stemmer

_CHATTER = (
    "hi|hello|hey|please|thanks|thank|ok|okay|yes|yeah|tell|know|want|wanted|like|would|could|need|help|info|"
    "information|question|questions|get|also|else|anything|something|wondering|sure|well|great|good|let|us|one"
)
_STOP_WORDS = {*bm25s.stopwords.STOPWORDS_EN_PLUS, *_CHATTER.split("|")}
_WORD = re.compile(r"(?<![\w-])-[a-z]\b|\w+")  # a command's one-letter option is a word, with its dash


def content_words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text.lower()) if word not in _STOP_WORDS]


def terms(text: str) -> list[str]:
    """The stems of a text's content words."""
    return list(Stemmer.Stemmer("english").stemWords(content_words(text)))
