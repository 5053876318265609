"""The verb that fits the chat's weights."""

import argparse
from pathlib import Path
from typing import Any

from dialdoc_agents.zoo.catalogue import DEFAULT_MODEL, locate


def _fit(args: argparse.Namespace) -> None:
    from dialdoc_agents.models.device import Hardware
    from dialdoc_agents.training.chat.refit import refit

    count = refit(locate(args.model), args.sources, args.out, Hardware.detect(cuda=not args.no_cuda))
    print(f"Fitted to {count:,} questions. Use it with --model {args.out}")


def add_verbs(verbs: Any) -> None:
    verb = verbs.add_parser("fit", help="fit a chat's weights and thresholds to labelled questions")
    verb.add_argument("sources", nargs="+", type=Path, help="tables, collections, SQuAD-style files, Doc2Dial folders")
    verb.add_argument("--model", default=DEFAULT_MODEL, help="an assistant's folder or zoo name; default %(default)s")
    verb.add_argument("--out", type=Path, required=True, help="a new folder, for a copy of it with the new weights")
    verb.add_argument("--no-cuda", action="store_true", help="use the CPU, even if there is a GPU")
    verb.set_defaults(verb=_fit)
