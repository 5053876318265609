"""The `dialdoc` command. Each verb imports what it needs when it runs, so that help is instant."""

import argparse
import atexit
import gc
import io
import sys
from collections.abc import Sequence

from dialdoc_agents.cli import chat, research, zoo
from dialdoc_agents.common.errors import DialdocError


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("dialdoc", description="Conversations grounded in a document.")
    verbs = parser.add_subparsers(required=True, metavar="COMMAND")
    for group in (chat, research, zoo):
        group.add_verbs(verbs)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = make_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a document may hold characters that the terminal lacks
    # Importing torch and transformers makes a million lasting objects. Searching them for garbage costs seconds.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        args.verb(args)
    except (DialdocError, OSError) as error:
        print(f"dialdoc: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
