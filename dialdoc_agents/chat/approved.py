"""Answers that a team has approved, as an assistant stores them.

Fine-tuning alone seldom mends a particular answer: it has no say in the choice of document, or in declining.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from rapidfuzz.distance import Prefix

from dialdoc_agents.chat.library import Library
from dialdoc_agents.common.storage import expecting, read_versioned, write_versioned
from dialdoc_agents.data.quotes import places_of
from dialdoc_agents.documents.document import Document, Span

APPROVED_FILE = "approved.json"
_INSIDE_A_WORD = re.compile(r"(?<=\w)\w|(?<=\d)[.,]\d|(?<=\d[.,])\d")


@dataclass(frozen=True)
class Approved:
    question: str
    document: str  # its name where the answer was approved, with any folders; a refusal may have none
    quote: str  # empty if the question is to be declined
    start: int
    heading: str = ""
    subject: str = ""  # of a follow-up: the question that it came after
    rejected_for: tuple[str, ...] = ()  # questions for which a person later called this answer wrong

    @property
    def declines(self) -> bool:
        return not self.quote

    def is_about(self, names: Iterable[str]) -> bool:
        """Whether its document is among these, seen from a folder further in or further out."""
        own = path_of(self.document)
        return any(own[: len(path)] == path[: len(own)] for path in map(path_of, names))

    def find(self, library: Library) -> Span | None:
        """Nothing, if the file has been renamed or the passage edited. The folders may have changed."""
        own = path_of(self.document)
        shared = {name: Prefix.similarity(own, path_of(name)) for name in library.names if own[0] in name}
        most = max([1, *shared.values()])
        spans = [span for name in shared if shared[name] == most for span in self._places(library.document(name))]
        return min(spans, key=lambda span: (span.heading != self.heading, abs(span.start - self.start)), default=None)

    def _places(self, document: Document) -> list[Span]:
        """The very characters that were marked, if they are where they were; otherwise whole units."""
        marked = Span(document, self.start, self.start + len(self.quote))
        runs_on = _INSIDE_A_WORD.match(document.text, marked.end)
        return [marked] if self.quote and marked.text == self.quote and not runs_on else places_of(document, self.quote)


def path_of(name: str) -> list[str]:
    """The file's name, then its folders from the innermost. A library numbers files that share a name."""
    return [part for part in re.split(r"[/\\]", re.sub(r" \(\d+\)$", "", name)) if part not in (".", "..")][::-1] or [
        ""
    ]


def write_approved(folder: Path, answers: Sequence[Approved]) -> None:
    """Even none, which replace those of an earlier build."""
    write_versioned(folder / APPROVED_FILE, {"answers": list(map(asdict, answers))})


def read_approved(folder: Path) -> list[Approved]:
    if not (path := folder / APPROVED_FILE).exists():
        return []
    content = read_versioned(path)
    with expecting(path, "a list of approved answers"):
        return [
            Approved(
                str(row["question"]),
                str(row["document"]),
                str(row["quote"]),
                int(row["start"]),
                str(row.get("heading", "")),
                str(row.get("subject", "")),
                tuple(map(str, row.get("rejected_for", ()))),
            )
            for row in content["answers"]
        ]
