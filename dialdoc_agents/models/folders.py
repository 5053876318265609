"""Opens and writes the folders of extractors and ensembles."""

import shutil
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from dialdoc_agents.common.storage import expecting, writing_folder
from dialdoc_agents.models.candidates import Extractor
from dialdoc_agents.models.curve import write_curve
from dialdoc_agents.models.device import Hardware
from dialdoc_agents.models.engine.exports import load_network
from dialdoc_agents.models.ensemble import Ensemble, Mixture, best_mixture
from dialdoc_agents.models.extractor_settings import stored_settings
from dialdoc_agents.models.focused.extractor import FocusedExtractor
from dialdoc_agents.models.focused.shortlist import SHORTLIST_FILE, Shortlist
from dialdoc_agents.models.manifest import MANIFEST_FILE, Manifest, member_of, part_of
from dialdoc_agents.models.paper.extractor import PaperExtractor


def load_extractor(folder: Path, hardware: Hardware) -> Extractor:
    """For inference alone. Torch is imported only if the engine can't run the model."""
    folder = part_of(folder, "extractor")
    manifest = Manifest.read(folder)
    if manifest.kind == "extractor":
        settings = stored_settings(folder)
        network = load_network("extractor", folder, hardware)
        if settings.reader == "paper":
            return PaperExtractor(network, settings, hardware)
        return FocusedExtractor(network, settings, hardware, Shortlist.read(folder / SHORTLIST_FILE))
    with expecting(folder / MANIFEST_FILE, "a model manifest"):
        mixture = Mixture(manifest.settings["rule"], tuple(manifest.settings["weights"]))
    members = [load_extractor(member_of(folder, index), hardware) for index in range(len(mixture.weights))]
    return Ensemble(members, mixture)


def save_ensemble(folder: Path, members: Sequence[Path], table: dict[Mixture, dict[str, float]], metric: str) -> None:
    """The members are copied in, so that the folder can be moved, and outlives their retraining."""
    best = best_mixture(table, metric)
    with writing_folder(folder) as draft:
        for index, member in enumerate(members):
            shutil.copytree(part_of(member, "extractor"), member_of(draft, index))
        write_curve(draft, table, metric)
        Manifest("ensemble", asdict(best), {metric: table[best][metric]}).write(draft)
