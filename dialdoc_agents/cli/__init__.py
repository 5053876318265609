"""The `dialdoc` command. Each verb imports what it needs when it runs, so that help is instant."""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

from dialdoc_agents.cli import chat, evaluate, fit, read, research, zoo
from dialdoc_agents.common.errors import DialdocError


def _offer_no_cuda(parser: argparse.ArgumentParser) -> None:
    if "--no-cuda" not in parser._option_string_actions:
        parser.add_argument("--no-cuda", action="store_true", default=argparse.SUPPRESS, help="use no GPU")
    for action in parser._actions:
        for verb in action.choices.values() if isinstance(action, argparse._SubParsersAction) else ():
            _offer_no_cuda(verb)


@contextmanager
def _hiding_gpus() -> Iterator[None]:
    """From every library, and from the commands of a recipe."""
    usual = os.environ.get("CUDA_VISIBLE_DEVICES")
    os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
    try:
        yield
    finally:
        del os.environ["CUDA_VISIBLE_DEVICES"]
        os.environ.update({} if usual is None else {"CUDA_VISIBLE_DEVICES": usual})


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("dialdoc", description="Conversations grounded in a document.")
    parser.set_defaults(verb=lambda _: parser.print_help())
    verbs = parser.add_subparsers(title="commands", metavar="COMMAND")
    for group in (chat, read, evaluate, fit, research, zoo):
        group.add_verbs(verbs)
    for verb in verbs.choices.values():
        _offer_no_cuda(verb)
    return parser


def _skip_last_collection() -> None:
    """Unless torch has imported Triton, which reports whatever is left at exit as a leak, in forty lines."""
    if "triton" in sys.modules:
        gc.unfreeze()
    else:
        gc.freeze()


def main(argv: Sequence[str] | None = None) -> int:
    args = make_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a document may hold characters that the terminal lacks
    # Importing torch and transformers makes a million lasting objects. Searching them for garbage costs seconds.
    gc.set_threshold(200_000)
    atexit.register(_skip_last_collection)
    try:
        with _hiding_gpus() if getattr(args, "no_cuda", False) else nullcontext():
            args.verb(args)
        sys.stdout.flush()
    except BrokenPipeError:  # as with `| head`. Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (DialdocError, OSError) as error:
        print(f"dialdoc: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
