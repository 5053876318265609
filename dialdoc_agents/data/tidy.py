"""Undoes Doc2Dial's tokenisation, so that its text and ordinary prose look alike to models and to people."""

import re

_RULES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\s+", " "),
        (r"[\u2018\u2019]", "'"),
        (r"[\u201c\u201d]", '"'),
        (r" ?\[ ?\d{1,2} ?\]", ""),  # link marks
        (r" ([,.;:?!%)])(?=\W|$)", r"\1"),
        (r"([($]) ", r"\1"),
        (r"(?<=\w) - (?=\w)", "-"),
        (r"(?<=\w) / (?=\w)", "/"),
        (r"(?i)\b(can|won|don|doesn|didn|isn|aren|wasn|weren|hasn|haven|hadn|(?:c|w|sh)ouldn) t\b", r"\1't"),
        (r"(?i)\b(you|we|they|i|it|he|she|who|that) (ll|re|ve|d|m)\b(?![-.])", r"\1'\2"),
        (r"(?<=[A-Za-z]) '?s\b(?![-.]\w)", "'s"),
    )
]


def tidy(text: str) -> str:
    for pattern, replacement in _RULES:
        text = pattern.sub(replacement, text)
    return text.strip()
