"""Writes the inputs of everything.py: python projects/benchmarks/workloads.py DOC2DIAL OUT"""

import csv
import random
import shutil
import sys
import textwrap
from collections.abc import Sequence
from html import escape
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import docx
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate

from dialdoc_agents.common.storage import read_json, write_json
from dialdoc_agents.data.doc2dial import DOCUMENTS_FILE, Doc2Dial
from dialdoc_agents.data.tidy import tidy
from dialdoc_agents.documents.document import Document

HANDBOOKS = Path(__file__).parents[1] / "handbooks"


def write_book(documents: Sequence[Document], pages: int, stem: Path) -> None:
    """In every format. Each page holds the start of one document, as a heading and a few paragraphs."""
    book = [(d.id[:60], textwrap.wrap(tidy(d.text)[:3500], 500)) for d in islice(cycle(documents), pages)]
    parts = [(text, not at) for title, paragraphs in book for at, text in enumerate([title, *paragraphs])]
    sources = {
        ".txt": "\n\n".join(textwrap.fill(text, 80) for text, _ in parts),
        ".md": "\n\n".join("## " * heading + text for text, heading in parts),
        ".html": "".join(f"<h2>{escape(t)}</h2>" if heading else f"<p>{escape(t)}</p>" for t, heading in parts),
    }
    for suffix, source in sources.items():
        stem.with_suffix(suffix).write_text(source, encoding="utf-8")
    word, styles, story = docx.Document(), getSampleStyleSheet(), list[Any]()
    for text, heading in parts:
        word.add_paragraph(text, "Heading 2" if heading else None)
        story += [PageBreak()] * (heading and bool(story))
        story.append(Paragraph(escape(text), styles["Heading2" if heading else "BodyText"]))
    word.save(str(stem.with_suffix(".docx")))
    SimpleDocTemplate(str(stem.with_suffix(".pdf"))).build(story)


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
    for turns in (4, 40, 400):
        write_subset(data, turns, out / f"data-{turns}")
    for pages in (1, 50, 500):
        write_book(data.documents, pages, out / f"book-{pages}")
    (out / "folder").mkdir()
    for number, document in enumerate(data.documents):
        (out / f"folder/{number}.txt").write_text(document.text, encoding="utf-8")
    shutil.copy(HANDBOOKS / "gym.md", out / "page.md")
    rows = csv.DictReader((HANDBOOKS / "held_out.csv").read_text().splitlines())
    dialogues = data.dialogues("validation")
    questions = {
        "page": [row["user"] for row in rows if (row["kind"], row["document"]) == ("direct", "gym.md")],
        "others": [" ".join(d.turns[0].text.split()) for d in random.Random(0).sample(dialogues, len(dialogues))],
    }
    write_json(out / "questions.json", questions)


if __name__ == "__main__":
    main(Doc2Dial(sys.argv[1]), Path(sys.argv[2]))
