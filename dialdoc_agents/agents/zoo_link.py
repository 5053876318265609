"""Shows ParlAI a zoo model at the path where it insists on looking."""

import os
import shutil
from pathlib import Path

from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.common.storage import cache_folder, locked, scratch_beside, write_json
from dialdoc_agents.models.manifest import Manifest
from dialdoc_agents.zoo.catalogue import fetch


def link_entry(name: str, datapath: str) -> None:
    """The model lives in the user's cache. ParlAI's data path, by default in site-packages, gets only a link."""
    folder = fetch(name)
    try:
        _link(folder, Path(datapath) / "models" / "dialdoc" / name / "model")
    except OSError, DialdocError:
        os.environ["PARLAI_DATAPATH"] = str(cache_folder())  # ParlAI reads this again before it loads the model
        place = cache_folder() / "models" / "dialdoc" / name / "model"
        try:
            _link(folder, place)
        except OSError, DialdocError:  # Windows lets few users make symbolic links
            _copy(folder, place)


def _describe(folder: Path, place: Path) -> None:
    write_json(Path(f"{place}.opt"), {"model": f"dialdoc/{Manifest.read(folder).kind}", "dict_file": os.devnull})


def _link(folder: Path, place: Path) -> None:
    if place.resolve() != folder:
        with scratch_beside(place) as scratch:
            (scratch / "link").symlink_to(folder, target_is_directory=True)
            _describe(folder, place)
            (scratch / "link").replace(place)


def _share(file: str, copy: str) -> None:
    try:
        os.link(file, copy)
    except OSError:
        shutil.copy(file, copy)


def _copy(folder: Path, place: Path) -> None:
    """An empty file in the copy is named after the installed folder, so that an upgrade replaces it."""
    with locked(Path(f"{place}.lock")):
        if not (place / folder.name).exists():
            with scratch_beside(place) as scratch:
                shutil.copytree(folder, scratch / "new", copy_function=_share)
                (scratch / "new" / folder.name).touch()
                if os.path.lexists(place):
                    place.rename(scratch / "old")
                _describe(folder, place)
                (scratch / "new").rename(place)
