"""Builds an ordinary model folder from a zoo entry. The folder appears whole, or not at all."""

import sys
import zlib
from pathlib import Path

from safetensors.torch import load_file, save_file

from dialdoc_agents.common.errors import require
from dialdoc_agents.common.storage import locked, remove_scratch, scratch_beside, sha256_of, write_json, writing_folder
from dialdoc_agents.data.download import download
from dialdoc_agents.data.fingerprints import write_fingerprints
from dialdoc_agents.models.focused.shortlist import SHORTLIST_FILE
from dialdoc_agents.models.hub import from_hub
from dialdoc_agents.models.learner import HEAD_FILE
from dialdoc_agents.models.manifest import CHAT_FILE, Manifest
from dialdoc_agents.models.pretrained import load_tokenizer
from dialdoc_agents.zoo.bases import base_folder, load_base
from dialdoc_agents.zoo.deltas import apply_difference
from dialdoc_agents.zoo.entry import Entry, Part, check_relative


def install(manifest: Path, folder: Path) -> None:
    entry = Entry.read(manifest)
    with locked(Path(f"{folder}.lock")):
        if folder.exists():
            return
        print(f"Installing {manifest.stem} in {folder}. This happens once.", file=sys.stderr)
        remove_scratch(folder)
        with writing_folder(folder) as draft, scratch_beside(folder) as scratch:
            for name, content in entry.manifests.items():
                Manifest(**content).write(draft / name)
            if entry.chat:
                write_json(draft / CHAT_FILE, entry.chat)
            for name, part in entry.parts.items():
                _build(_weights(part, manifest.parent, scratch), _base(part), draft / name)
                write_fingerprints(draft / name, part.exchanges)


def _weights(part: Part, beside: Path, scratch: Path) -> Path:
    if part.weights.startswith("https://"):
        download(part.weights, part.sha256, path := scratch / "weights.safetensors")
    elif part.weights.startswith("hf://"):
        owner, repository, file = part.weights.removeprefix("hf://").split("/", 2)
        path = from_hub(f"{owner}/{repository}", check_relative(file), local_dir=scratch)
    else:
        require("://" not in part.weights, f"Weights come over https:// or hf://, not from {part.weights}.")
        path = beside / check_relative(part.weights)
    require(path.is_file(), f"{path} is missing. An entry's weights belong beside its manifest.")
    require(sha256_of(path) == part.sha256, f"{part.weights} doesn't match its checksum; it is damaged or has changed.")
    return path


def _base(part: Part) -> Path:
    for again in (False, True):  # a damaged file in the hub's cache is fetched afresh
        folder = base_folder(part.base, list(part.base_files), part.revision, again=again)
        wrong = [
            name
            for name, digest in part.base_files.items()
            if not (folder / name).exists() or sha256_of(folder / name) != digest
        ]
        if not wrong:
            break
    require(not wrong, f"{', '.join(wrong)} of {part.base} doesn't match the checksum that this entry was built on.")
    return folder


def _build(weights: Path, base: Path, folder: Path) -> None:
    tensors = load_file(weights)
    transformer = load_base(base, Manifest.read(folder).kind)
    apply_difference(transformer, tensors)
    transformer.save_pretrained(folder)
    load_tokenizer(str(base)).save_pretrained(folder)
    if head := {key.removeprefix("head/"): value.float() for key, value in tensors.items() if key.startswith("head/")}:
        save_file(head, folder / HEAD_FILE)
    if "shortlist" in tensors:
        (folder / SHORTLIST_FILE).write_bytes(zlib.decompress(tensors["shortlist"].numpy().tobytes()))
