"""The text that int8 ranges are measured on: the bundled sample, and generated text as untidy as real files are."""

import random
import string

from dialdoc_agents.data.dialogue import Query, examples_of
from dialdoc_agents.data.doc2dial import SAMPLE, Doc2Dial

COUNT = 24
_DEBRIS = (
    "https://example.com/{word}/{code}.html",
    "`{word}_{word}({number})`",
    "| {word} | {number}.{number} |",
    "{code}-{number}",
    "--{word}={number}",
    "(v{number}.{number})",
    '"{word}": [{number}],',
    "\n- {word}:",
)


def _untidy(text: str, rng: random.Random) -> str:
    words = text.split()
    for _ in range(len(words) // 8):
        code = "".join(rng.choices(string.ascii_uppercase + string.digits, k=5))
        debris = rng.choice(_DEBRIS).format(word=rng.choice(words), code=code, number=rng.randrange(300))
        words.insert(rng.randrange(len(words)), debris)
    return " ".join(words)


def queries() -> list[Query]:
    """Turns of the sample's training dialogues."""
    examples = examples_of(Doc2Dial(SAMPLE).dialogues("train"))
    return [example.query for example in random.Random(0).sample(examples, COUNT)]


def pairs() -> list[tuple[str, str]]:
    """Questions and passages. Half of the passages hold the answer, and a third are untidy."""
    rng, found = random.Random(0), []
    examples = rng.sample(examples_of(Doc2Dial(SAMPLE).dialogues("train")), COUNT)
    for index, example in enumerate(examples):
        span = (rng.choice(examples) if index % 2 else example).gold
        passage = span.document.text[max(span.start - rng.randrange(300), 0) : span.end + rng.randrange(400)]
        found.append((example.query.history[-1].text, passage if index % 3 else _untidy(passage, rng)))
    return found
