"""Time for a reply by drafted decoding, against plain `generate`, and for the benchmark's whole turn.

    python projects/benchmarks/replies.py --data DOC2DIAL [MODEL ...]

Run it on an otherwise idle machine.
"""

import argparse
import random
from collections.abc import Sequence

import torch
from speed import seconds

from dialdoc_agents import Assistant
from dialdoc_agents.chat.word import Wording
from dialdoc_agents.data.dialogue import Example, examples_of
from dialdoc_agents.data.doc2dial import Doc2Dial
from dialdoc_agents.models.response.decoding import decode
from dialdoc_agents.zoo.catalogue import locate


def replies(model: str, examples: list[Example], others: list[Example]) -> None:
    assistant, responder = Assistant.load(model, lazy=True), Wording(locate(model)).responder

    def generate(batch: Sequence[Example]) -> None:
        ids = responder.prompt(batch[0].query, batch[0].gold).ids
        responder.transformer.generate(torch.tensor([ids], device=responder.hardware.device), max_new_tokens=128)

    @torch.no_grad()
    def decode_drafted(batch: Sequence[Example]) -> None:
        prompt = responder.prompt(batch[0].query, batch[0].gold)
        decode(responder.transformer, prompt.ids, prompt.draft, limit=128)

    plain = seconds(generate, examples)
    drafted = seconds(decode_drafted, examples)
    print(f"  a reply: {drafted:.3f} s; plain generate: {plain:.3f} s ({plain / drafted:.1f} times as long)")
    queries = [example.query for example in others]
    assistant.reply(queries[:1])
    print(f"  a Doc2Dial turn, span and reply: {seconds(assistant.reply, queries[1:]):.3f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="*", default=["zoo:dialdoc/fast/model", "zoo:dialdoc/base/model"])
    parser.add_argument("--data", required=True)
    parser.add_argument("--turns", type=int, default=100)
    args = parser.parse_args()
    examples = random.Random(0).sample(examples_of(Doc2Dial(args.data).dialogues("validation")), 2 * args.turns + 1)
    for model in args.models:
        print(model)
        replies(model, examples[: args.turns], examples[args.turns :])


if __name__ == "__main__":
    main()
