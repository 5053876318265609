"""Shows ParlAI a zoo model at the path where it insists on looking."""

import os
from pathlib import Path

from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.common.storage import cache_folder, scratch_beside, write_json
from dialdoc_agents.models.manifest import Manifest
from dialdoc_agents.zoo.catalogue import fetch


def link_entry(name: str, datapath: str) -> None:
    """The model lives in the user's cache. ParlAI's data path, by default in site-packages, gets only a link."""
    folder = fetch(name)
    try:
        _link(folder, Path(datapath) / "models" / "dialdoc" / name / "model")
    except (OSError, DialdocError):
        os.environ["PARLAI_DATAPATH"] = str(cache_folder())  # ParlAI reads this again before it loads the model
        _link(folder, cache_folder() / "models" / "dialdoc" / name / "model")


def _link(folder: Path, link: Path) -> None:
    if link.resolve() != folder:
        write_json(Path(f"{link}.opt"), {"model": f"dialdoc/{Manifest.read(folder).kind}", "dict_file": os.devnull})
        with scratch_beside(link) as scratch:
            (scratch / "link").symlink_to(folder)
            (scratch / "link").replace(link)
