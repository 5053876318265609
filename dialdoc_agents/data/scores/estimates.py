"""A system's scores on labelled examples, with intervals. With a `baseline`, each is the paired difference from it."""

from collections.abc import Sequence

import numpy as np

from dialdoc_agents.data.dialogue import Example
from dialdoc_agents.data.scores.bleu import bleu, statistics
from dialdoc_agents.data.scores.intervals import Estimate, bootstrap, mean
from dialdoc_agents.data.scores.squad import METRICS


def span_estimates(
    examples: Sequence[Example], spans: Sequence[str], baseline: Sequence[str] | None = None
) -> dict[str, Estimate]:
    estimates = {}
    for name, score in METRICS.items():
        ours, *theirs = (
            np.array([score(text, example.gold.text) for text, example in zip(texts, examples, strict=True)])
            for texts in filter(None, (spans, baseline))
        )
        estimates[name.upper()] = mean(ours - sum(theirs), [example.dialogue_id for example in examples])
    return estimates


def bleu_estimate(
    examples: Sequence[Example], replies: Sequence[str], baseline: Sequence[str] | None = None
) -> Estimate:
    counts = [
        [statistics(text, example.reply or "") for text, example in zip(texts, examples, strict=True)]
        for texts in filter(None, (replies, baseline))
    ]

    def score(total: np.ndarray) -> float:
        ours, *theirs = map(bleu, np.split(total, len(counts)))
        return ours - sum(theirs)

    return bootstrap(np.hstack(counts), [example.dialogue_id for example in examples], score)
