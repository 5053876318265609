"""Importing a library without the optional ones that it would bring in."""

import sys
from importlib import import_module


def import_without(name: str, *optional: str) -> None:
    """`name` takes them to be missing for as long as the process lives, so this is for a command, not a library."""
    hidden = [other for other in optional if other not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        import_module(name)
    finally:
        for other in hidden:
            del sys.modules[other]
