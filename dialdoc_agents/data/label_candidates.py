"""What a ranking agent chooses among. ParlAI needs the label in the list, so nothing may make it stand out there."""

import random
from collections.abc import Sequence

from dialdoc_agents.data.dialogue import Example

_SHORT_RUN = 3
_REPLIES = 20


def span_candidates(example: Example) -> list[str]:
    """Every short run of units, and the document cut into longer runs of one length, all in document order."""
    document, rng = example.query.document, random.Random(example.id)
    first, last = example.span.units if example.span else (0, 0)
    length = last - first + 1
    if length <= _SHORT_RUN:
        first, length = rng.randrange(len(document)), _SHORT_RUN + rng.choice((1, 1, 2, 3))
    runs = [(at, at + size) for at in range(len(document)) for size in range(1, _SHORT_RUN + 1)]
    runs += [(at, at + length) for at in range(first % length, len(document), length)]
    texts = [document.run(start, stop - 1).text for start, stop in sorted(runs) if stop <= len(document)]
    return list(dict.fromkeys([*texts, *([example.span.text] if example.span else [])]))


def reply_candidates(example: Example, replies: Sequence[str]) -> list[str]:
    """The reply among others from its split, as in ConvAI2. `replies` has no duplicates."""
    rng = random.Random(example.id)
    others = [reply for reply in rng.sample(replies, min(_REPLIES, len(replies))) if reply != example.reply]
    return sorted([example.reply or "", *others[: _REPLIES - 1]])
