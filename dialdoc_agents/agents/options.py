"""Turns settings dataclasses into ParlAI options."""

import random
from dataclasses import fields
from pathlib import Path
from typing import Any

import torch
from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser, get_model_name

from dialdoc_agents.common.errors import require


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


def is_scoring_run(opt: Opt) -> bool:
    """Whether the script is eval_model or one of its relatives."""
    return "report_filename" in opt and not is_training_run(opt)


def resumes(opt: Opt) -> bool:
    """When there is a checkpoint, ParlAI puts it in place of --init-model."""
    return bool(opt.get("init_model") == f"{opt.get('model_file')}.checkpoint")


def initial_model(opt: Opt) -> str | None:
    """--init-model, as the user gave it."""
    return opt.get("given_init_model" if resumes(opt) else "init_model") or None


def agent_name(opt: Opt) -> str:
    """ParlAI lets the agent that is named beside a model file silently overrule -m, so a conflict is refused."""
    named, stored = opt.get("model"), get_model_name({**opt, "model": None})
    if named and stored and named != stored:
        ours = [name.startswith("dialdoc/") for name in (named, stored)]
        require(
            not any(ours) or (all(ours) and not is_training_run(opt)),
            f"{opt['model_file']} belongs to -m {stored}, not {named}, as {opt['model_file']}.opt says. "
            "Use a new --model-file, with --init-model if it should start from this model.",
        )
    return str(stored or named or "")


def _folder_name(name: str) -> str:
    """ParlAI appends its suffixes to this, so `M/` and `M` must come out alike."""
    if not name or name.startswith(("zoo:", "models:")):
        return name
    path = Path(name).expanduser()
    return str(path.resolve() if path.name in ("", "..") else path)


def tidy_model_file(parser: ParlaiParser) -> None:
    for action in parser._actions:
        if action.dest == "model_file":
            action.type = _folder_name


def _seeded(text: str) -> int:
    """A stock agent draws its weights before any teacher exists, so this is the only moment to seed them."""
    if (seed := int(text)) < 0:
        raise ValueError(text)
    random.seed(seed)
    torch.manual_seed(seed)
    return seed


def add_seed(parser: ParlaiParser) -> None:
    parser.add_argument("--seed", type=_seeded, help="seeds new weights and the order of episodes")
