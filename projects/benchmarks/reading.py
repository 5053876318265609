"""Times the reading of a 500-page book in each format: python projects/benchmarks/reading.py [FILE...]

It uses only `Document.read`, so another release's Python can run it too.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from html import escape
from pathlib import Path
from statistics import median
from typing import Any

import docx
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate

HANDBOOKS = Path(__file__).parents[1] / "handbooks"
_TIMED = """
import sys, time
wall, cpu = time.perf_counter(), time.process_time()
from dialdoc_agents import Document
words = len(Document.read(sys.argv[1]).text.split())
print(time.perf_counter() - wall, time.process_time() - cpu, words)
"""


def book(pages: int) -> Iterator[tuple[str, bool]]:
    """Each page's heading and its seven paragraphs, drawn from the handbooks, with whether each is a heading."""
    texts = (path.read_text(encoding="utf-8") for path in sorted(HANDBOOKS.glob("*.md")))
    lines = [line for text in texts for line in text.splitlines() if line[:1].isupper() and line.endswith(".")]
    draw = random.Random(0)
    for page in range(1, pages + 1):
        yield f"Section {page}: {' '.join(draw.choice(lines).split()[:4]).strip('.,:;')}", True
        for _ in range(7):
            yield textwrap.shorten(" ".join(draw.sample(lines, 8)), 480, placeholder="."), False


def write_book(parts: list[tuple[str, bool]], stem: Path) -> list[Path]:
    """In every format that all releases read. Each heading starts a page of the PDF."""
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
    return [stem.with_suffix(suffix) for suffix in (*sources, ".docx", ".pdf")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="further files to time")
    parser.add_argument("--pages", type=int, default=500)
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    print(f"Medians of {args.runs} new processes, with the imports.\n\n| file | words | seconds | CPU seconds |")
    print("|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for path in [*write_book(list(book(args.pages)), Path(folder, "book")), *args.files]:
            command = [sys.executable, "-c", _TIMED, str(path.resolve())]
            runs = [subprocess.check_output(command, cwd=folder).split() for _ in range(args.runs)]
            wall, cpu, words = (median(map(float, column)) for column in zip(*runs, strict=True))
            print(f"| {path.name} | {words:,.0f} | {wall:.2f} | {cpu:.2f} |")


if __name__ == "__main__":
    main()
