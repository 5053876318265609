"""The verb that scores an assistant on a user's own questions."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from dialdoc_agents.zoo.catalogue import DEFAULT_MODEL, locate


def _evaluate(args: argparse.Namespace) -> None:
    from dialdoc_agents.chat.approved import read_approved
    from dialdoc_agents.chat.assistant import Assistant
    from dialdoc_agents.chat.library import Library
    from dialdoc_agents.models.device import Hardware
    from dialdoc_agents.review.evaluate import evaluate, read_questions, table_patterns

    library = Library.open(args.path, [*args.exclude, *table_patterns(args.questions, args.path)])
    for message in library.skipped:
        print(message, file=sys.stderr)
    exchanges = read_questions(args.questions, library, args.path)
    assistant = Assistant.load(args.model, hardware=Hardware.detect(cuda=not args.no_cuda))
    evaluation = evaluate(assistant, library, exchanges, read_approved(locate(args.model)))
    print(json.dumps(evaluation.as_json()) if args.json else evaluation)


def add_verbs(verbs: Any) -> None:
    verb = verbs.add_parser("evaluate", help="score an assistant on a table of your own questions")
    verb.add_argument("path", type=Path, help="the file or folder to answer from")
    verb.add_argument("questions", type=Path, help="a CSV, TSV or JSON Lines file with document, user and span")
    verb.add_argument("--model", default=DEFAULT_MODEL, help="an assistant's folder or zoo name; default %(default)s")
    verb.add_argument(
        "--exclude", action="append", default=[], metavar="GLOB", help="leave out a folder's matching files"
    )
    verb.add_argument("--no-cuda", action="store_true", help="use the CPU, even if there is a GPU")
    verb.add_argument("--json", action="store_true", help="print the scores and misses as a JSON object")
    verb.set_defaults(verb=_evaluate)
