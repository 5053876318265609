"""Turns settings dataclasses into ParlAI options."""

from dataclasses import fields
from typing import Any

from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser


def add_settings(parser: ParlaiParser, title: str, defaults: Any) -> None:
    """An option that is not given stays None, so that a model's stored value can take its place."""
    group = parser.add_argument_group(title)
    for entry in fields(defaults):
        default = getattr(defaults, entry.name)
        group.add_argument(
            f"--{entry.name.replace('_', '-')}",
            *(["-lr"] if entry.name == "learningrate" else []),
            type="bool" if isinstance(default, bool) else type(default),
            default=None,
            choices=entry.metadata["choices"],
            help=f"{entry.metadata['help']} [{default} unless the model says otherwise]",
        )


def is_training_run(opt: Opt) -> bool:
    """Whether the script is train_model or one of its relatives."""
    return "validation_metric" in opt
