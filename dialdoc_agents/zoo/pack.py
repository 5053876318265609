"""Turns a trained model folder into a zoo entry."""

import hashlib
import zlib
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors.torch import load_file, save

from dialdoc_agents.common.storage import check_output, read_json, sha256_of, writing
from dialdoc_agents.data.fingerprints import joined, read_fingerprints
from dialdoc_agents.models.focused.shortlist import SHORTLIST_FILE
from dialdoc_agents.models.hub import BASE_FILES
from dialdoc_agents.models.learner import HEAD_FILE
from dialdoc_agents.models.manifest import CHAT_FILE, MANIFEST_FILE, Manifest, model_files
from dialdoc_agents.zoo.bases import base_folder, load_base
from dialdoc_agents.zoo.deltas import difference
from dialdoc_agents.zoo.entry import Entry, Part


def pack(model: Path, path: Path, description: str = "") -> Entry:
    """Write the manifest `path`, and its weights beside it. Entries in one folder share their common parts."""
    Manifest.read(model)
    check_output(path, *model_files(model))
    manifests, parts = {}, {}
    for file in sorted(model.resolve().rglob(MANIFEST_FILE)):
        name, manifest = file.parent.relative_to(model.resolve()).as_posix(), Manifest.read(file.parent)
        manifests[name] = asdict(manifest)
        if "encoder" in manifest.settings:
            parts[name] = _pack_part(file.parent, manifest, path.parent)
    entry = Entry(description, manifests, parts, read_json(model / CHAT_FILE) if (model / CHAT_FILE).exists() else {})
    entry.write(path)
    return entry


def _pack_part(folder: Path, manifest: Manifest, target: Path) -> Part:
    name = manifest.settings["encoder"]
    base = base_folder(name, BASE_FILES)
    tensors = difference(load_base(folder, manifest.kind), load_base(base, manifest.kind))
    if (folder / HEAD_FILE).exists():
        tensors |= {f"head/{key}": value.half() for key, value in load_file(folder / HEAD_FILE).items()}
    if (folder / SHORTLIST_FILE).exists():
        compressed = bytearray(zlib.compress((folder / SHORTLIST_FILE).read_bytes(), 9))
        tensors["shortlist"] = torch.frombuffer(compressed, dtype=torch.uint8)
    content = save(tensors)
    digest = hashlib.sha256(content).hexdigest()
    weights = f"{manifest.kind}-{digest[:12]}.safetensors"
    with writing(target / weights) as draft:
        draft.write_bytes(content)
    hashes = {file.name: sha256_of(file) for pattern in BASE_FILES for file in sorted(base.glob(pattern))}
    revision = None if base == Path(name) else base.name
    return Part(name, hashes, weights, digest, revision, joined(read_fingerprints(folder)))
