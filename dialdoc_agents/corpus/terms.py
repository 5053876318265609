"""The words that carry a text's content."""

import re

import bm25s
import Stemmer

_CHATTER = re.compile(
    "hi|hello|hey|please|thanks|thank|ok|okay|yes|yeah|tell|know|want|wanted|like|would|could|need|help|info|"
    "information|question|questions|get|also|else|anything|something|wondering|sure|well|great|good|let|us|one"
)
_STOP_WORDS = frozenset(bm25s.stopwords.STOPWORDS_EN_PLUS)


def terms(text: str) -> list[str]:
    """The stems of a text's content words."""
    words = [word for word in re.findall(r"\w+", text.lower()) if word not in _STOP_WORDS]
    return list(Stemmer.Stemmer("english").stemWords([word for word in words if not _CHATTER.fullmatch(word)]))
