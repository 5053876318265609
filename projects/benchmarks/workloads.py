"""Writes one input of everything.py: python projects/benchmarks/workloads.py DOC2DIAL OUT/KIND-SIZE"""

import random
import sys
import textwrap
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from reading import write_book

from dialdoc_agents.common.storage import read_json, write_json
from dialdoc_agents.data.doc2dial import DOCUMENTS_FILE, Doc2Dial
from dialdoc_agents.data.tidy import tidy
from dialdoc_agents.documents.document import Document


def distinct_texts(documents: Sequence[Document], count: int, characters: int) -> list[str]:
    """Runs of sentences, each from a random place and under a title of its own, so that no cache can serve two."""
    draw, texts = random.Random(count), [tidy(document.text) for document in documents]
    found = []
    for number in range(count):
        text = draw.choice(texts)
        sentences = text[draw.randrange(max(len(text) - characters, 1)) :][:characters].split(". ")
        found.append(f"# Note {number}\n\n{'. '.join(sentences[1:-1] or sentences)}.\n")
    return found


def write_files(texts: Sequence[str], folder: Path, suffix: str) -> None:
    for number, text in enumerate(texts):
        (path := folder / f"{number // 1000}/{number}{suffix}").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


def write_subset(data: Doc2Dial, turns: int, folder: Path) -> None:
    """About this many turns of each split, and only the documents that they use."""
    documents, kept = read_json(data.folder / DOCUMENTS_FILE)["doc_data"], dict[str, Any]()
    for split in ("train", "validation"):
        dialogues, chosen, count = data.dialogues(split), dict[str, Any](), 0
        raw = read_json(data.path(split))["dial_data"]
        for dialogue in random.Random(0).sample(dialogues, len(dialogues)):
            if count < turns:
                domain, name, count = dialogue.document.domain, dialogue.document.id, count + len(dialogue.targets)
                found = [entry for entry in raw[domain][name] if entry["dial_id"] == dialogue.id]
                chosen.setdefault(domain, {}).setdefault(name, []).extend(found)
                kept.setdefault(domain, {})[name] = documents[domain][name]
        write_json(folder / data.path(split).name, {"dial_data": chosen})
    write_json(folder / DOCUMENTS_FILE, {"doc_data": kept})


def main(data: Doc2Dial, out: Path) -> None:
    kind, size = out.name.split("-")[0], int(out.name.split("-")[1])
    if kind == "turns":
        write_subset(data, size, out)
        return
    out.mkdir()
    if kind == "book":  # each page holds the start of one document, as a heading and a few paragraphs
        pages = [[d.id[:60], *textwrap.wrap(tidy(d.text)[:3500], 500)] for d in islice(cycle(data.documents), size)]
        write_book([(text, not at) for page in pages for at, text in enumerate(page)], out / "book")
    elif kind == "documents":
        write_files([document.text for document in data.documents[:size]], out, ".txt")
    elif kind == "notes":
        write_files(distinct_texts(data.documents, size, 600), out, ".md")
    elif kind == "kilobytes":
        text = "\n".join(distinct_texts(data.documents, size * 2, 1500))
        (out / "long.md").write_bytes(text.encode()[: size * 1000].rpartition(b"\n")[0])
    else:  # the dialogues' opening questions, in a random order and each once
        questions = sorted({" ".join(dialogue.turns[0].text.split()) for dialogue in data.dialogues("validation")})
        write_json(out / "questions.json", random.Random(size).sample(questions, len(questions)))


if __name__ == "__main__":
    main(Doc2Dial(sys.argv[1]), Path(sys.argv[2]))
