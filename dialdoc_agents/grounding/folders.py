"""Opens and writes the folders of extractors and ensembles."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from dialdoc_agents.grounding.candidates import Extractor
from dialdoc_agents.grounding.ensemble import Ensemble, Mixture
from dialdoc_agents.grounding.focused import FocusedReader
from dialdoc_agents.grounding.paper import PaperReader
from dialdoc_agents.grounding.reader import Reader
from dialdoc_agents.grounding.settings import ExtractorSettings
from dialdoc_agents.manifest import MANIFEST_FILE, Manifest, member_of, part_of
from dialdoc_agents.settings import updated
from dialdoc_agents.storage import expecting, writing_folder
from dialdoc_agents.training.device import Hardware

READERS: dict[str, type[Reader]] = {"focused": FocusedReader, "paper": PaperReader}


def load_extractor(folder: Path, hardware: Hardware, overrides: Mapping[str, Any] | None = None) -> Extractor:
    """`overrides` replace stored settings, such as `expand`, in every reader."""
    folder = part_of(folder, "extractor")
    manifest = Manifest.read(folder)
    with expecting(folder / MANIFEST_FILE, "a model manifest"):
        if manifest.kind == "ensemble":
            mixture = Mixture(manifest.settings["rule"], tuple(manifest.settings["weights"]))
        else:
            settings = updated(ExtractorSettings(), manifest.settings, overrides or {})
    if manifest.kind == "extractor":
        return READERS[settings.reader](str(folder), settings, hardware)
    members = [load_extractor(member_of(folder, index), hardware, overrides) for index in range(len(mixture.weights))]
    return Ensemble(members, mixture)


def save_ensemble(folder: Path, members: Sequence[Path], mixture: Mixture, validation: dict[str, float]) -> None:
    """The members are copied in, so that the folder can be moved, and outlives their retraining."""
    with writing_folder(folder) as draft:
        for index, member in enumerate(members):
            shutil.copytree(part_of(member, "extractor"), member_of(draft, index))
        Manifest("ensemble", asdict(mixture), validation).write(draft)
