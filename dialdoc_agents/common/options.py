"""Settings are frozen dataclasses whose fields carry their own help text, and so double as command-line options."""

from collections.abc import Mapping
from dataclasses import field, fields, replace
from typing import Any


def option[T](default: T, help: str, choices: tuple[str, ...] | None = None) -> T:
    return field(default=default, metadata={"help": help, "choices": choices})


def updated(settings: Any, *sources: Mapping[str, Any]) -> Any:
    """A copy of `settings` with every value that the sources give for its fields; later sources win."""
    names = [entry.name for entry in fields(settings)]
    return replace(settings, **{name: s[name] for s in sources for name in names if s.get(name) is not None})
