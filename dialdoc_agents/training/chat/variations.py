"""More cases made from labelled ones: what people do in a chat, and data sets seldom record."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from dialdoc_agents.chat.resolve import identifiers
from dialdoc_agents.data.dialogue import Utterance
from dialdoc_agents.training.chat.cases import Case

_EACH = 30  # of each kind, for each collection
_SHORT_WORDS = 20


def variations(cases: Sequence[Case]) -> list[Case]:
    """Changes of topic, and questions that the documents can't answer, both as first turns and as later ones."""
    return [replace(case, is_variation=True) for case in _vary(cases)]


def _vary(cases: Sequence[Case]) -> Iterator[Case]:
    openers = defaultdict(list)
    for case in cases:
        if len(case.history) == 1 and case.answers and len(case.history[0].text.split()) <= _SHORT_WORDS:
            openers[case.sources[0]].append(case)
    for name, own in openers.items():
        rng = random.Random(name)
        strangers = [group for other, group in openers.items() if other != name]
        for number, case in enumerate(rng.sample(own, min(len(own), _EACH))):
            before = (*case.history, Utterance("agent", case.answers[0]))
            if near := [o for o in own if o.library is case.library and o.answers != case.answers]:
                switch = rng.choice(near)
                yield replace(switch, id=f"{case.id}/switch", history=before + switch.history)
            elsewhere = [other for other in own if other.library is not case.library]
            for kind, lenders in (("elsewhere", elsewhere), ("stranger", rng.choice(strangers or [[]]))):
                if lenders:
                    lender = rng.choice(lenders)
                    history = before * (number % 3 > 0) + lender.history
                    yield Case((name, lender.sources[0]), f"{case.id}/{kind}", case.library, history)
        absent = [changed for case in own if (changed := _about_something_absent(case, rng))]
        yield from absent[:_EACH]


def _about_something_absent(case: Case, rng: random.Random) -> Case | None:
    """The same question about a part number, version or code that the documents lack."""
    question = case.history[0].text.lower()
    for name in sorted(identifiers(question) & identifiers(case.answers[0])):
        other = re.sub(r"\d", lambda _: str(rng.randrange(10)), name)
        if not all(map(case.library.knows, re.findall(r"\w+", other))):
            history = (Utterance("user", question.replace(name, other)),)
            return Case(case.sources, f"{case.id}/absent", case.library, history)
    return None
