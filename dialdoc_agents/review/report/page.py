"""Checks the inputs of a report, and fills in its template."""

import base64
import hashlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from dialdoc_agents.common.errors import require
from dialdoc_agents.common.storage import writing
from dialdoc_agents.data.dialogue import Example
from dialdoc_agents.data.scores.intervals import FEWEST_DIALOGUES
from dialdoc_agents.data.scores.squad import exact_match
from dialdoc_agents.data.scores.submission import Submission
from dialdoc_agents.models.curve import read_curve
from dialdoc_agents.review.report.mistakes import mistakes
from dialdoc_agents.review.report.slices import act_of, slices


def _sha256(script: str) -> str:
    """By which the page's security policy allows its own script and no other."""
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


def write_report(examples: Sequence[Example], files: Sequence[Path], ensemble: Path | None, path: Path) -> None:
    require(len(files) <= 2, "A report takes one submission file, or two to compare.")
    require(path.suffix.lower() in (".html", ".htm"), f"--out names the page to write, so it must end in .html: {path}")
    require(all(example.span for example in examples), "This split has no gold spans, so it can't be scored.")
    submissions, ids = [Submission.read(file) for file in files], {example.id for example in examples}
    require(
        len({s.subtask for s in submissions}) == 1,
        "One file holds spans and the other replies; they can't be compared.",
    )
    for file, submission in zip(files, submissions, strict=True):
        require(ids & submission.texts.keys(), f"No id in {file} is a turn of this split. Check --data and --split.")

    subtask, systems = submissions[0].subtask, [submission.aligned(examples) for submission in submissions]
    right = (
        tuple(exact_match(text, e.gold.text) for text in texts) for e, *texts in zip(examples, *systems, strict=True)
    )
    templates = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    templates.filters |= {"act": act_of, "sha256": _sha256}
    documents = dict.fromkeys(example.query.document for example in examples)
    page = templates.get_template("page.html").render(
        systems=[
            {"name": str(file), "missing": len(ids - s.texts.keys()), "unknown": len(s.texts.keys() - ids)}
            for file, s in zip(files, submissions, strict=True)
        ],
        tables=slices(examples, systems, subtask),
        examples=examples,
        fewest=FEWEST_DIALOGUES,
        agreement=Counter(right) if subtask == 1 and len(files) == 2 else None,
        curve=read_curve(ensemble) if ensemble else None,
        mistakes=[mistakes(examples, [*systems[at:], *systems[:at]]) for at in range(len(systems)) if subtask == 1],
        documents={document: number for number, document in enumerate(documents)},
    )
    with writing(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
