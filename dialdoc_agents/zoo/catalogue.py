"""Finds zoo entries by name, and the folders that they are installed in."""

from importlib.resources import files
from pathlib import Path

from dialdoc_agents.common.errors import require
from dialdoc_agents.common.storage import cache_folder
from dialdoc_agents.zoo.entry import Entry

DEFAULT_MODEL = "zoo:dialdoc/base/model"


def bundled() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(str(files("dialdoc_zoo"))).glob("*.json"))}


def installed_folder(manifest: Path) -> Path:
    """Named after the entry's content, so that an upgrade never meets a stale model."""
    return cache_folder().resolve() / "zoo" / f"{manifest.stem}-{Entry.read(manifest).digest}"


def fetch(name: str) -> Path:
    """The folder of a bundled entry, or of the manifest file `name`, installing it on first use."""
    manifest = bundled().get(name, Path(name))
    require(manifest.is_file(), f"{name!r} is neither a manifest file nor a zoo entry: {', '.join(bundled())}.")
    folder = installed_folder(manifest)
    if not folder.exists():
        from dialdoc_agents.zoo.install import install  # brings in torch

        install(manifest, folder)
    return folder


def locate(model: str | Path) -> Path:
    """The folder for a `zoo:dialdoc/NAME/model` name, an entry's manifest file, or a model folder."""
    name = str(model)
    if name.startswith("zoo:"):
        return fetch(name.removeprefix("zoo:dialdoc/").removesuffix("/model"))
    return fetch(name) if name.endswith(".json") else Path(name).expanduser()
