"""The readers that dialdoc is timed against. Neither imports dialdoc, so Haystack's can run in its own environment.

Run as a script, this times Haystack on the [question, document] pairs on standard input.
"""

import json
import sys
import time
from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoModelForQuestionAnswering, AutoTokenizer, logging

ENCODER = "deepset/roberta-base-squad2"


def official_windows(tokenizer: Any, question: str, document: str) -> list[list[int]]:
    """512 tokens with an overlap of 128, as in the shared task's baseline."""
    asked, text = (
        tokenizer(part, add_special_tokens=False, verbose=False)["input_ids"] for part in (question, document)
    )
    head = [tokenizer.cls_token_id, *asked[:256], tokenizer.sep_token_id, tokenizer.sep_token_id]
    room = 512 - len(head) - 1
    starts = range(0, max(len(text) - 128, 1), room - 128)
    return [[*head, *text[start : start + room], tokenizer.sep_token_id] for start in starts]


class UsualReader:
    """Plain transformers over every window. Its decoding is the least that a reader could do."""

    def __init__(self, precision: str, attention: str) -> None:
        logging.disable_progress_bar()
        dtype = {"fp32": torch.float32, "bf16": torch.bfloat16}[precision]
        self._tokenizer = AutoTokenizer.from_pretrained(ENCODER)
        self._model = AutoModelForQuestionAnswering.from_pretrained(ENCODER, dtype=dtype, attn_implementation=attention)

    @torch.no_grad()
    def __call__(self, pairs: Sequence[tuple[str, str]]) -> None:
        windows = [window for pair in pairs for window in official_windows(self._tokenizer, *pair)]
        for length in {len(window) for window in windows}:  # only equal lengths share a batch, so nothing is padded
            for batch in torch.tensor([window for window in windows if len(window) == length]).split(8):
                output = self._model(batch)
                (output.start_logits[:, :, None] + output.end_logits[:, None]).triu().flatten(1).argmax(1)


def time_haystack(pairs: list[list[str]]) -> float:
    from haystack import Document
    from haystack_integrations.components.readers.transformers import TransformersExtractiveReader

    reader = TransformersExtractiveReader(model=ENCODER)
    reader.warm_up()
    reader.run("Ready?", [Document(content="Yes.")])
    start = time.perf_counter()
    for question, document in pairs:
        reader.run(question, [Document(content=document)], max_seq_length=512, stride=128)
    return (time.perf_counter() - start) / len(pairs)


if __name__ == "__main__":
    print(time_haystack(json.load(sys.stdin)))
