"""`dialdoc zoo`."""

import argparse
from pathlib import Path
from typing import Any

from dialdoc_agents.common.errors import require
from dialdoc_agents.zoo.catalogue import bundled, fetch, installed_folder, locate
from dialdoc_agents.zoo.entry import Entry


def _zoo_list(args: argparse.Namespace) -> None:
    for name, manifest in bundled().items():
        state = "installed" if installed_folder(manifest).exists() else "not installed"
        print(f"zoo:dialdoc/{name}/model ({state})\n  {Entry.read(manifest).description}")
        print(f"  Card: {manifest.with_suffix('.md')}")


def _zoo_fetch(args: argparse.Namespace) -> None:
    from dialdoc_agents.chat.assistant import Assistant
    from dialdoc_agents.models.manifest import Manifest

    folder = locate(args.entry) if args.entry.startswith("zoo:") else fetch(args.entry)
    if Manifest.read(folder).kind == "assistant":
        Assistant.load(folder)  # which gets the chat's own models, so that it works offline from here on
    print(folder)


def _zoo_pack(args: argparse.Namespace) -> None:
    from dialdoc_agents.chat.approved import APPROVED_FILE, read_approved
    from dialdoc_agents.zoo.pack import pack

    require(args.out.suffix == ".json", f"--out names the entry's manifest, so it must end in .json: {args.out}")
    entry = pack(args.model, args.out, args.description)
    size = sum((args.out.parent / part.weights).stat().st_size for part in entry.parts.values())
    print(f"Wrote {args.out}, and {size / 1e6:.1f} MB of weights beside it.")
    if read_approved(args.model):
        print(f"{APPROVED_FILE} is left out, since it quotes your questions and documents.")


def add_verbs(verbs: Any) -> None:
    zoo = verbs.add_parser("zoo", help="list, fetch or pack trained models")
    zoo.set_defaults(verb=_zoo_list)
    actions = zoo.add_subparsers(metavar="ACTION")
    actions.add_parser("list", help="list the entries (the default)")
    zoo_fetch = actions.add_parser("fetch", help="install an entry, and print its folder")
    zoo_fetch.add_argument("entry", help="base, fast, or the manifest file of another entry")
    zoo_fetch.set_defaults(verb=_zoo_fetch)
    zoo_pack = actions.add_parser("pack", help="turn a trained model into an entry")
    zoo_pack.add_argument("model", type=Path, help="a model folder")
    zoo_pack.add_argument("--out", type=Path, required=True, help="the manifest to write, as NAME.json")
    zoo_pack.add_argument("--description", default="")
    zoo_pack.set_defaults(verb=_zoo_pack)
