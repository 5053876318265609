"""Greedy decoding that takes the span as a draft.

A reply mostly copies its span. So after each new token, the words that follow it in the span are fed to the decoder
in the same pass, and kept for as long as the decoder agrees with them.
"""

from collections.abc import Sequence
from typing import Any

import torch

_LONGEST_MATCH = 3
_DRAFT_TOKENS = 24


def continuation(draft: Sequence[int], written: Sequence[int], resume: int) -> int:
    """Where the draft goes on from what is written, preferring places from `resume` on."""
    for size in range(min(_LONGEST_MATCH, len(written)), 0, -1):
        places = [at for at in range(size, len(draft)) if draft[at - size : at] == written[-size:]]
        if places:
            return next((at for at in places if at >= resume), places[0])
    return resume


def decode(transformer: Any, ids: Sequence[int], draft: Sequence[int], *, limit: int) -> list[int]:
    """The tokens that greedy search gives, whatever the draft."""
    device, generation = transformer.device, transformer.generation_config
    encoded = transformer.get_encoder()(input_ids=torch.tensor([ids], device=device))
    start = [generation.decoder_start_token_id]
    if generation.forced_bos_token_id is not None:
        start.append(generation.forced_bos_token_id)
    written: list[int] = []
    cache, unread, resume = None, start, 0
    while len(written) < limit:
        at = continuation(draft, written, resume)
        guess = list(draft[at : at + _DRAFT_TOKENS])
        output = transformer(
            encoder_outputs=encoded,
            decoder_input_ids=torch.tensor([unread + guess], device=device),
            cache=cache,
            use_cache=True,
        )
        best = output.logits[0, len(unread) - 1 :].argmax(-1).tolist()  # [guess + 1]
        kept = 0
        while kept < len(guess) and best[kept] == guess[kept]:
            kept += 1
        written += [*guess[:kept], best[kept]]
        if generation.eos_token_id in written:
            return written[: written.index(generation.eos_token_id)][:limit]
        cache, unread, resume = output.cache, written[-1:], max(resume, at + kept) if kept else resume
        if kept < len(guess):
            cache.crop(kept - len(guess))
    return written[:limit]
