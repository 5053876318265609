"""The parts of a text that a rewrite must not invent, lose or reverse."""

import re

_FACT = re.compile(
    r"""
      [\w.+-]+@[\w.-]*\w                                              # e-mail address
    | (?:https?://|www\.)[^\s,;)\]]*[\w/]                             # web address
    | \b[\w.-]+\.(?:gov|com|org|net|edu|mil)\b(?:/[\w/.-]*\w)?
    | [$\u20ac\u00a3]?\b(?:[A-Z]+-?)?\d+(?:[.,:/-]\d+)*(?:-?[A-Z]+\b)?%?  # number, amount, date, phone, form
    | \b(?:January|February|March|April|May(?=\ \d)|June|July|August|September|October|November|December)\b
    | \b(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day\b
    | \b(?i:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen
          |(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million|billion)\b
    """,
    re.VERBOSE,
)
NEGATION = re.compile(r"\b(?:not|no|never|cannot|neither|nor|none|without|unable)\b|n['\u2019 ]t\b", re.IGNORECASE)
LEADING_ANSWER = re.compile(r"\s*(?:yes|yeah|yep|nope|no(?=\s*(?:[,.!;]|$|i\b)))\b[\s,.!;]*", re.IGNORECASE)


def facts(text: str) -> list[str]:
    """Numbers, amounts, dates, phone numbers, web and e-mail addresses and form names, in order."""
    return [fact.lower() for fact in _FACT.findall(text)]
