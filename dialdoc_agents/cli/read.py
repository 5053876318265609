"""The verb that shows what the readers see."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any


def _read(args: argparse.Namespace) -> None:
    from dialdoc_agents.documents.folders import read_folder
    from dialdoc_agents.documents.outline import described, outline

    documents, skipped = read_folder(args.path, args.exclude)
    if args.json:
        print(json.dumps({"documents": list(map(described, documents)), "skipped": skipped}))
        return
    print("\n".join(outline(document) for document in documents), end="")
    for message in skipped:
        print(f"dialdoc: {message}", file=sys.stderr)


def add_verbs(verbs: Any) -> None:
    parser = verbs.add_parser("read", help="print a file or folder as dialdoc reads it")
    parser.add_argument("path", type=Path, metavar="PATH", help="a file or folder")
    parser.add_argument("--exclude", action="append", default=[], metavar="GLOB", help="files or folders to leave out")
    parser.add_argument(
        "--json", action="store_true", help="print each block with its kind, offsets, headings and page"
    )
    parser.set_defaults(verb=_read)
