"""Recognises data by its content: a whole data set, and each exchange that a model was trained on."""

import base64
import hashlib
import json
import re
from collections.abc import Iterable, Set
from dataclasses import replace
from pathlib import Path

from dialdoc_agents.common.storage import expecting, read_versioned, write_versioned
from dialdoc_agents.data.dialogue import Dialogue, Example
from dialdoc_agents.documents.document import Document, PerDocument

EXCHANGES_FILE = "exchanges.json"
_WIDTH = 8  # base64 characters: 48 bits, so a false match is rarer than one in a billion for 100,000 exchanges


@PerDocument
def _document_digest(document: Document) -> str:
    return hashlib.sha256(json.dumps([document.text, document.starts, document.ends]).encode()).hexdigest()


def digest_of_examples(examples: Iterable[Example | str]) -> str:
    digest = hashlib.sha256()
    for example in examples:
        if isinstance(example, str):
            content: object = example
        else:
            span = (example.span.start, example.span.end, example.span.text) if example.span else None
            turns = [(turn.role, turn.text) for turn in example.query.history]
            content = [_document_digest(example.query.document), turns, span, example.reply, example.act]
        digest.update(json.dumps(content).encode())
    return digest.hexdigest()


def fingerprint(example: Example) -> str:
    """Of the letters and digits of the user's turn and the reply. Copies of a data set differ in ids and spacing."""
    texts = example.query.history[-1].text, example.reply or (example.span.text if example.span else "")
    plain = "\n".join(re.sub(r"[\W_]+", "", text.casefold()) for text in texts)
    return base64.b64encode(hashlib.sha256(plain.encode()).digest()).decode()[:_WIDTH]


def joined(fingerprints: Iterable[str]) -> str:
    return "".join(sorted(fingerprints))


def write_fingerprints(folder: Path, text: str) -> None:
    """`text` is from `joined`."""
    write_versioned(folder / EXCHANGES_FILE, {"fingerprints": text})


def read_fingerprints(*models: Path) -> set[str]:
    """Of all that the models and their parts were trained on."""
    found: set[str] = set()
    for path in (path for model in models for path in model.rglob(EXCHANGES_FILE)):
        content = read_versioned(path)
        with expecting(path, "a list of fingerprints"):
            found.update(re.findall(f".{{{_WIDTH}}}", content["fingerprints"]))
    return found


def is_seen(example: Example, seen: Set[str]) -> bool:
    return example.span is not None and fingerprint(example) in seen


def without_seen(dialogues: Iterable[Dialogue], seen: Set[str]) -> list[Dialogue]:
    """A seen exchange is no longer a turn to answer, but stays in the history of later ones."""
    kept = []
    for dialogue in dialogues:
        pairs = zip(dialogue.targets, dialogue.examples(), strict=True)
        if targets := tuple(target for target, example in pairs if not is_seen(example, seen)):
            kept.append(replace(dialogue, targets=targets))
    return kept
