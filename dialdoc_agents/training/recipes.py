"""Runs a YAML recipe: named commands, in order, each skipped while its inputs and outputs are as it left them."""

import os
import shlex
import subprocess
import sys
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from string import Template

import yaml

from dialdoc_agents.common.errors import DialdocError, require
from dialdoc_agents.common.storage import digest_of_files, expecting, files_in, locked, read_versioned, write_versioned
from dialdoc_agents.data.files import data_files

_MODULES = {"parlai": "parlai", "dialdoc": "dialdoc_agents"}
_TRAINS = ("train_model", "train", "tm", "multiprocessing_train", "mp_train")
_WRITES = ("--out", "--report-filename", "-rf", "--world-logs")
_MODEL_FILE = ("--model-file", "-mf")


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
            str(name): [
                Template(part).substitute(defaults | values)
                for word in shlex.split(str(command))
                for part in (word.split("=", 1) if word.startswith("--") else [word])
            ]
            for name, command in recipe["stages"].items()
        }
        for name, arguments in stages.items():
            require(arguments[0] in _MODULES and arguments[1:], f"stage {name!r} must start with parlai or dialdoc.")
    return stages


def trains(arguments: list[str]) -> bool:
    return arguments[1] in _TRAINS


def outputs(arguments: list[str]) -> list[str]:
    options = _WRITES + _MODEL_FILE * trains(arguments)
    return [os.path.normpath(value) for option, value in pairwise(arguments) if option in options]


def _files(arguments: list[str]) -> dict[str, str]:
    """A digest of each file or folder that a stage names. Of a Doc2Dial folder, only the data set counts."""
    paths = {word: Path(word) for word in arguments[2:] if word and os.path.exists(word)}  # noqa: PTH110 (never raises)
    return {word: digest_of_files(data_files(path) or files_in(path)) for word, path in paths.items()}


def run_recipe(stages: Mapping[str, list[str]], folder: Path) -> None:
    """A stage whose files have changed is run again. Its command then redoes the work, finds it done, or refuses."""
    path = folder / "recipe.json"
    with locked(folder / ".lock"):
        content = read_versioned(path) if path.exists() else {"finished": {}}
        with expecting(path, "a recipe's record"):
            finished, files = dict(content["finished"]), dict(content.get("files", {}))
        for name, arguments in stages.items():
            kept = [output for output in outputs(arguments) if Path(output).exists()]
            require(
                finished.get(name, arguments) == arguments or not kept,
                f"Stage {name!r} finished with other arguments. Use a new --out, or delete {' and '.join(kept)}.",
            )
        for name, arguments in stages.items():
            done = finished.get(name) == arguments and files.get(name) == _files(arguments)
            print(f"== {name}: {'already done' if done else shlex.join(arguments)}", flush=True)
            if not done:
                status = subprocess.run([sys.executable, "-m", _MODULES[arguments[0]], *arguments[1:]]).returncode
                require(
                    status == 0,
                    f"Stage {name!r} failed. The same command resumes from it. If its inputs have changed, "
                    "delete its output to make it again, or use a new --out.",
                )
                finished[name], files[name] = arguments, _files(arguments)
                write_versioned(path, {"finished": finished, "files": files})
