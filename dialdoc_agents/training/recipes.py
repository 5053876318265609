"""Runs a YAML recipe: named commands, in order, each skipped once it has finished."""

import shlex
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from string import Template

import yaml

from dialdoc_agents.common.errors import DialdocError, require
from dialdoc_agents.common.storage import expecting, locked, read_versioned, write_versioned

_MODULES = {"parlai": "parlai", "dialdoc": "dialdoc_agents"}


def read_recipe(path: Path, values: Mapping[str, str]) -> dict[str, list[str]]:
    """Each stage's arguments. Values are filled in after splitting, and no shell is involved, so they stay text."""
    try:
        recipe = yaml.safe_load(path.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise DialdocError(f"Can't read the recipe {path}: {error}") from error
    with expecting(path, "a recipe"):
        defaults = recipe.get("variables", {})
        unknown = values.keys() - defaults.keys() - {"data", "out"}
        require(not unknown, f"it has no variable {sorted(unknown)}, only {sorted(defaults)}.")
        stages = {
            name: [Template(word).substitute(defaults | values) for word in shlex.split(str(command))]
            for name, command in recipe["stages"].items()
        }
        for name, arguments in stages.items():
            require(arguments[0] in _MODULES, f"stage {name!r} must start with parlai or dialdoc.")
    return stages


def run_recipe(stages: Mapping[str, list[str]], folder: Path) -> None:
    path = folder / "recipe.json"
    with locked(folder / ".lock"):
        finished = read_versioned(path)["finished"] if path.exists() else {}
        for name, arguments in stages.items():
            require(
                finished.get(name, arguments) == arguments,
                f"Stage {name!r} finished in {folder} with other arguments. Use a new --out.",
            )
        for name, arguments in stages.items():
            print(f"== {name}: {'already done' if name in finished else shlex.join(arguments)}", flush=True)
            if name not in finished:
                status = subprocess.run([sys.executable, "-m", _MODULES[arguments[0]], *arguments[1:]]).returncode
                require(status == 0, f"Stage {name!r} failed. The same command resumes from it.")
                finished[name] = arguments
                write_versioned(path, {"finished": finished})
