"""Lets an error that already says what to do stand alone, as it does under `dialdoc`."""

import sys
from pathlib import Path
from types import TracebackType

from dialdoc_agents.common.errors import DialdocError

_USUAL_HOOK = sys.excepthook


def _show(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    if isinstance(error, DialdocError):
        print(f"dialdoc: {error}", file=sys.stderr)
    elif not isinstance(error, KeyboardInterrupt):
        _USUAL_HOOK(kind, error, trace)


def shorten_under_parlai() -> None:
    """Only for the `parlai` command: a program that calls ParlAI keeps its tracebacks."""
    program = Path(sys.argv[0])
    if "parlai" in (program.stem, program.parent.name):
        sys.excepthook = _show
