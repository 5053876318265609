"""What kind of turn the user has taken."""

import re
from enum import Enum, auto

from dialdoc_agents.data.dialogue import Utterance
from dialdoc_agents.documents.facts import LEADING_ANSWER
from dialdoc_agents.documents.terms import terms

_FILLER = (
    r"(?:ok(?:ay)?|oh|great|perfect|cool|no|nope|alright|got it|i see|that(?:'s| is| was| helps)(?: all| it| helpful)?)"
)
_SMALL_TALK = (
    (
        r"(?:hi|hello|hey|hiya|good (?:morning|afternoon|evening))(?: there| again)?"
        r"(?: how are you(?: today)?)?|how are you",
        "Hello! What would you like to know?",
    ),
    (
        rf"(?:{_FILLER} )*(?:many )?(?:thanks|thank you|thx|cheers)(?: (?:so|very) much| a lot)?"
        rf"(?: for (?:your|the) \w+)?(?: {_FILLER})*",
        "You're welcome.",
    ),
    (rf"(?:(?:{_FILLER}|thanks|thank you) )*(?:bye|goodbye|see you(?: later)?|that's all)", "Goodbye!"),
    (
        r"help|who are you|what can you do|what can i ask(?: you)?|can you help(?: me)?",
        "Ask me about the documents. I answer from their text, and show you where.",
    ),
)
_ASKS = re.compile(
    r"\?|\b(?:what|how|when|where|who|why|which)\b|^\W*(?:can|could|do|does|did|is|are|am|will|should|may|must|tell)\b",
    re.IGNORECASE,
)
_POINTED = re.compile(r"\b(?:how|when|where|who|why)\b", re.IGNORECASE)
_REFERS_BACK = re.compile(
    r"^\W*(?:and|but|so|then|what about|how about)\b|\b(?:it|its|that|they|them|those|these|one|there\W*$)\b",
    re.IGNORECASE,
)


class Intent(Enum):
    QUESTION = auto()  # stands alone
    FOLLOW_UP = auto()  # needs the question before it
    STATEMENT = auto()  # describes a situation, so asking about a condition is a good reply
    CONTINUATION = auto()  # answers the assistant's question, or asks it to go on

    @property
    def stands_alone(self) -> bool:
        return self in (Intent.QUESTION, Intent.STATEMENT)


def small_talk(text: str) -> str | None:
    plain = " ".join(re.findall(r"[\w']+", text.lower().replace("\u2019", "'")))
    return next((reply for pattern, reply in _SMALL_TALK if re.fullmatch(pattern, plain)), None)


def intent_of(history: tuple[Utterance, ...]) -> Intent:
    text, earlier = history[-1].text, history[:-1]
    asks, content = bool(_ASKS.search(text)), len(terms(text))
    if earlier:
        was_asked = earlier[-1].role == "agent" and "?" in earlier[-1].text
        goes_on = not content and not _POINTED.search(text)
        if goes_on or (not asks and (LEADING_ANSWER.match(text) or (was_asked and content <= 2))):
            return Intent.CONTINUATION
        if asks and (content <= 1 or (content <= 3 and _REFERS_BACK.search(text))):
            return Intent.FOLLOW_UP
    return Intent.QUESTION if asks or not re.search(r"(?i)\b(?:i|my|we|our)\b", text) else Intent.STATEMENT
