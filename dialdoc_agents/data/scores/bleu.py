"""Corpus sacreBLEU with its default settings, from counts that can be summed. The scale is 0 to 1."""

import numpy as np
from numpy.typing import ArrayLike
from sacrebleu import BLEU

_BLEU = BLEU(force=True)


def statistics(reply: str, reference: str) -> list[int]:
    score = _BLEU.corpus_score([reply], [[reference]])
    return [score.sys_len, score.ref_len, *score.counts, *score.totals]


def bleu(summed: ArrayLike) -> float:
    length, reference_length, *counts = np.asarray(summed).astype(int).tolist()
    return float(BLEU.compute_bleu(counts[:4], counts[4:], length, reference_length, smooth_method="exp").score / 100)
