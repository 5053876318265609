"""Greetings, thanks and farewells, which need no document."""

import re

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


def small_talk(text: str) -> str | None:
    """The reply, if the whole turn is a pleasantry."""
    plain = " ".join(re.findall(r"[\w']+", text.lower().replace("\u2019", "'")))
    return next((reply for pattern, reply in _SMALL_TALK if re.fullmatch(pattern, plain)), None)
