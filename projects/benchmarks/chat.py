"""How the chat does on ordinary prose, when it declines, how well it knows how sure it is, and which document it picks.

    python projects/benchmarks/chat.py --data DOC2DIAL --doqa FILE [--model M] [--fit]

`--fit` first refits the weights in dialdoc_agents/chat/judgement.json. It uses every other validation dialogue and the
tuning handbooks; every figure is then measured on the other dialogues and the held-out handbooks.
"""

import argparse
import csv
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from dialdoc_agents.chat.finder import Finder, Finding
from dialdoc_agents.chat.intent import Intent
from dialdoc_agents.chat.judgement import WEIGHTS_FILE, Judgement, answerability_features, confidence_features
from dialdoc_agents.chat.library import Library
from dialdoc_agents.chat.relevance import Relevance
from dialdoc_agents.common.storage import write_versioned
from dialdoc_agents.data.dialogue import Dialogue, Example, Utterance, examples_of
from dialdoc_agents.data.doc2dial import Doc2Dial
from dialdoc_agents.data.scores.intervals import mean
from dialdoc_agents.data.scores.squad import f1
from dialdoc_agents.data.squad_files import read_squad
from dialdoc_agents.data.tables import read_exchanges
from dialdoc_agents.documents.document import Document, Span
from dialdoc_agents.models.device import Hardware
from dialdoc_agents.models.folders import load_extractor
from dialdoc_agents.zoo.catalogue import DEFAULT_MODEL, locate

HANDBOOKS = Path(__file__).parents[1] / "handbooks"
DECLINE_AT_MOST = 0.04  # of answerable turns, when fitting; the promise is 5%
HANDBOOK_WEIGHT = 5  # their questions are few, and are the kind that users ask
library_of = cache(lambda document: Library([document]))


def is_right(finding: Finding, gold: Span) -> bool:
    """What `confidence` is the probability of: the answer holds at least half of the gold span, or the reverse."""
    span = finding.options[0].span
    shared = min(span.end, gold.end) - max(span.start, gold.start)
    return span.document == gold.document and shared >= min(len(span.text), len(gold.text)) / 2


def answers(judgement: Judgement, finding: Finding, gold: Span) -> bool:
    span, gold = finding.options[0].span, gold.stripped()
    holds = span.document == gold.document and span.start <= gold.start and gold.end <= span.end
    return holds and judgement.margin(finding) >= 0


def on_examples(finder: Finder, examples: Sequence[Example]) -> list[Finding]:
    return [finder.find(library_of(e.query.document), e.query.history, e.query.document) for e in examples]


def on_handbooks(finder: Finder, name: str) -> Iterator[tuple[str, Finding, Span | None]]:
    """A follow-up's history is the system's own earlier spans."""
    path = HANDBOOKS / f"{name}.csv"
    histories: dict[str, tuple[Utterance, ...]] = defaultdict(tuple)
    for row, exchange in zip(csv.DictReader(path.read_text().splitlines()), read_exchanges(path), strict=True):
        history = (*histories[exchange.dialogue], Utterance("user", exchange.user))
        finding = finder.find(library_of(exchange.document), history, exchange.document)
        histories[exchange.dialogue] = (*history, Utterance("agent", finding.options[0].span.text))
        yield row["kind"], finding, exchange.span


def on_other_documents(
    finder: Finder, questions: Sequence[tuple[str, Document]], pool: Sequence[Document]
) -> list[Finding]:
    """Each question, put to a document from another domain."""
    rng = random.Random(0)
    others = [rng.choice([d for d in pool if d.domain != own.domain]) for _, own in questions]
    return [
        finder.find(library_of(other), (Utterance("user", text),), None)
        for (text, _), other in zip(questions, others, strict=True)
    ]


class Trial:
    """Everything that one half of the data gives."""

    def __init__(self, finder: Finder, dialogues: list[Dialogue], handbooks: str, documents: list[Document]) -> None:
        self.examples = examples_of(dialogues)
        self.answerable = on_examples(finder, self.examples)
        self.unrelated = on_other_documents(finder, [(d.turns[0].text, d.document) for d in dialogues], documents)
        self.handbook = list(on_handbooks(finder, handbooks))
        direct = [(f.query.history[-1].text, f.query.document) for kind, f, _ in self.handbook if kind == "direct"]
        books = list(dict.fromkeys(document for _, document in direct))
        self.other_handbook = [
            finder.find(library_of(book), (Utterance("user", text),), None)
            for text, own in direct
            for book in books
            if book != own
        ]
        folder = Library([*documents, *books])
        self.among_others = [
            (finder.find(folder, finding.query.history, None), gold)
            for kind, finding, gold in self.handbook
            if kind == "direct" and gold
        ]

    def fit(self) -> Judgement:
        known = [(f, e.gold) for f, e in zip(self.answerable, self.examples, strict=True)]
        known += [(finding, gold) for _, finding, gold in self.handbook if gold]
        asked = [(f, gold) for f, gold in known if f.intent is not Intent.CONTINUATION]
        yes = [answerability_features(finding) for finding, _ in asked]
        no = [answerability_features(finding) for finding in self.unrelated + self.other_handbook]
        regression = LogisticRegression(fit_intercept=False, C=3, max_iter=1000)
        weights = [1 if gold.document.domain else HANDBOOK_WEIGHT for _, gold in asked] + [1] * len(no)
        answerability = regression.fit(yes + no, [1] * len(yes) + [0] * len(no), weights).coef_[0].round(4)
        threshold = np.sort(yes @ answerability)[int(DECLINE_AT_MOST * len(known))]
        real = known[: len(self.examples)]  # the handbooks are so easy that they would make it too sure
        regression.fit([confidence_features(f) for f, _ in real], [is_right(*pair) for pair in real])
        return Judgement(answerability.tolist(), round(float(threshold), 4), regression.coef_[0].round(4).tolist())

    def report(self, judgement: Judgement) -> None:
        dialogues = [example.dialogue_id for example in self.examples]
        declined = [judgement.margin(finding) < 0 for finding in self.answerable]
        print(f"Doc2Dial, answerable turns declined: {mean(declined, dialogues)} of {len(declined)}")
        show("Doc2Dial, openers to an unrelated document declined", [judgement.margin(f) < 0 for f in self.unrelated])
        calibration("Doc2Dial", judgement, self.answerable, self.examples)
        for wanted in ("direct", "follow-up", "typos"):
            asked = [(f, gold) for kind, f, gold in self.handbook if kind == wanted and gold]
            show(f"Handbooks, {wanted}: answered with the right span", [answers(judgement, *pair) for pair in asked])
            show("  declined", [judgement.margin(finding) < 0 for finding, _ in asked])
        show("Handbooks, direct, among the other documents", [answers(judgement, *pair) for pair in self.among_others])
        show("Handbooks, asked of another handbook, declined", [judgement.margin(f) < 0 for f in self.other_handbook])
        show(
            "Handbooks, on topic with no answer, declined",
            [judgement.margin(f) < 0 for kind, f, gold in self.handbook if not gold and kind != "lead-in"],
        )


def show(name: str, values: Sequence[float]) -> None:
    print(f"{name}: {mean(values, [str(number) for number in range(len(values))])} of {len(values)}", flush=True)


def calibration(name: str, judgement: Judgement, findings: Sequence[Finding], examples: Sequence[Example]) -> None:
    right = np.array([is_right(f, e.gold) for f, e in zip(findings, examples, strict=True)])
    sure = np.array([judgement.sureness(finding) for finding in findings])
    error = np.abs(np.bincount((sure * 10).astype(int), right - sure)).sum() / len(right)
    print(f"{name}, right place: {mean(right, [e.dialogue_id for e in examples])}; calibration error: {error:.3f}")


def doqa(finder: Finder, judgement: Judgement, path: Path) -> None:
    examples = examples_of([dialogue for paragraph in read_squad(path) for dialogue in paragraph])
    openers = [example for example in examples if len(example.query.history) == 1]
    findings = on_examples(finder, openers)
    scores = [f1(f.options[0].span.text, e.gold.text) for f, e in zip(findings, openers, strict=True)]
    show("DoQA openers, F1 if it always answers", scores)
    unseen = list(dict.fromkeys(example.query.document.text for example in openers))[1::2]
    held_out = [score for score, e in zip(scores, openers, strict=True) if e.query.document.text in unseen]
    show("  on the half of the passages that the votes' weights were not chosen on", held_out)
    show(
        "DoQA openers, F1 with a refusal as 0",
        [s * (judgement.margin(f) >= 0) for s, f in zip(scores, findings, strict=True)],
    )


def retrieval(finder: Finder, documents: list[Document], dialogues: list[Dialogue]) -> None:
    """Many of Doc2Dial's documents are alternative cuts of one page, told apart only after the # in their ids."""
    library = Library(documents)
    openers = [dialogue.examples()[0] for dialogue in dialogues]
    findings = [finder.find(library, example.query.history, None) for example in openers]
    found = [(f.query.document, e.query.document) for f, e in zip(findings, openers, strict=True)]
    show(f"Right document among {len(documents)}, from the opening turn", [ours == gold for ours, gold in found])
    show("  the right page", [ours.id.split("#")[0] == gold.id.split("#")[0] for ours, gold in found])
    calibration("  among them", Judgement.load(), findings, openers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", required=True)
    parser.add_argument("--doqa", type=Path, required=True)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--fit", action="store_true")
    args = parser.parse_args()
    data, hardware = Doc2Dial(args.data), Hardware.detect()
    finder = Finder(load_extractor(locate(args.model), hardware), Relevance(hardware))
    dialogues = data.dialogues("validation")
    if args.fit:
        write_versioned(WEIGHTS_FILE, asdict(Trial(finder, dialogues[::2], "tuning", data.documents).fit()))
    Trial(finder, dialogues[1::2], "held_out", data.documents).report(Judgement.load())
    doqa(finder, Judgement.load(), args.doqa)
    retrieval(finder, data.documents, dialogues[1::2])


if __name__ == "__main__":
    main()
