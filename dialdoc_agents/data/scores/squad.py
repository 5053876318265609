"""SQuAD's exact match and F1, on a scale of 0 to 1."""

import re
import string
from collections import Counter

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")


def normalise(text: str) -> tuple[str, ...]:
    """The words that the metrics compare. Two spans match exactly when these are equal."""
    return tuple(_ARTICLES.sub(" ", text.lower().translate(_NO_PUNCTUATION)).split())


def exact_match(prediction: str, gold: str) -> float:
    return float(normalise(prediction) == normalise(gold))


def f1(prediction: str, gold: str) -> float:
    predicted, wanted = Counter(normalise(prediction)), Counter(normalise(gold))
    size = predicted.total() + wanted.total()
    return 2 * (predicted & wanted).total() / size if size else 1.0


METRICS = {"em": exact_match, "f1": f1}
