"""The chat on real collections, beside the stock search pipeline.

    python projects/benchmarks/chat.py scores|ablation|speed|fit --shared DIR --work DIR

`--shared` has `corpora/` (the collections, and `corpora.py` with their scorer and the stock pipeline), `qa/` and
`doc2dial/`. `--work` keeps the stock pipeline's answers and the models' outputs as they come, so a killed run loses
little. `speed` uses neither.
"""

import argparse
import json
import random
import runpy
import shelve
import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from catalogues import catalogues

from dialdoc_agents import Assistant
from dialdoc_agents.chat.conversation import Chat, Conversation
from dialdoc_agents.chat.library import Library
from dialdoc_agents.chat.pipeline import Models
from dialdoc_agents.data.scores.intervals import mean
from dialdoc_agents.models.manifest import part_of
from dialdoc_agents.training.chat.cases import Case
from dialdoc_agents.training.chat.fitting import Fitter, is_right
from dialdoc_agents.training.chat.refit import cases_in
from dialdoc_agents.training.chat.remembering import remembering
from dialdoc_agents.training.record import digest_of_model
from dialdoc_agents.zoo.catalogue import DEFAULT_MODEL, locate

COLLECTIONS = ("aws", "tv-manual", "techqa", "mtrag-cloud", "mtrag-wiki", "multidoc2dial")
SCORES = ("document", "found", "f1", "refused", "declined")
ABLATIONS = {
    "extractor": ("extractor",),
    "probe": ("probe",),
    "reranker": ("reranker", "probe"),
    "embedder": ("embedder",),
}
TIMED = 25  # questions of each collection

Answers = dict[str, dict[str, Any]]


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def header(*cells: str) -> None:
    row(*cells)
    row(*["---"] * len(cells))


class Trial:
    def __init__(self, shared: Path, work: Path, model: str) -> None:
        self.shared, self.work, self.assistant = shared, work, Assistant.load(model)
        self.extractor = digest_of_model(part_of(locate(model), "extractor"))
        self.peer = runpy.run_path(str(shared / "corpora/corpora.py"))
        self.corpora = {name: self.peer["load"](shared / f"corpora/{name}.json.xz") for name in COLLECTIONS}

    def cases(self) -> list[Case]:
        (tables := self.work / "catalogues.json").write_text(json.dumps(catalogues()), encoding="utf-8")
        sources = [
            *(self.shared / f"corpora/{name}.json.xz" for name in COLLECTIONS),
            *sorted(self.shared.glob("qa/*")),
        ]
        return cases_in(
            [*sources, self.shared / "doc2dial", tables, Path(__file__).parents[1] / "handbooks/tuning.csv"]
        )

    @contextmanager
    def models(self) -> Iterator[Models]:
        with shelve.open(self.work / "outputs.sqlite") as results:
            yield remembering(self.assistant.models, results, self.extractor)

    def stock(self, name: str) -> Answers:
        if not (path := self.work / f"{name}.json").exists():
            path.write_text(json.dumps(self.peer["stock"](self.corpora[name], self.corpora[name]["questions"])))
        return dict(json.loads(path.read_bytes()))

    def held_out(
        self, names: Sequence[str], cases: list[Case], models: Models, without: Sequence[str] = (), every: int = 1
    ) -> dict[str, Answers]:
        """Answers from weights that have seen nothing of these collections.

        multidoc2dial comes from Doc2Dial's validation split, so nothing is ever fitted to it.
        """
        unseen = {*names, "multidoc2dial", *["doc2dial"] * ("multidoc2dial" in names)}
        weights = Fitter([case for case in cases if unseen.isdisjoint(case.sources)][::every], models, without).fit()
        chat = replace(self.assistant.chat, models=models, weights=weights)
        asked = {name: {question["id"] for question in self.corpora[name]["questions"]} for name in names}
        return {name: {case.id: answer(case, chat) for case in cases if case.id in asked[name]} for name in names}

    def means(self, answers: dict[str, Answers]) -> list[float]:
        scores = [self.peer["score"](self.corpora[name], own) for name, own in answers.items()]
        return [statistics.mean(each[key] for each in scores if key in each) for key in SCORES]

    def report(self, ours: dict[str, Answers]) -> None:
        header(
            "collection",
            "right document",
            "answer found",
            "F1",
            "paired gain in F1",
            "refused",
            "declined",
            "calibration error",
        )
        for name, own in ours.items():
            stock = self.stock(name)
            we, they = (self.peer["score"](self.corpora[name], each) for each in (own, stock))
            gains = {
                question["id"]: np.subtract(
                    *(self.peer["score"]({"questions": [question]}, each)["f1"] for each in (own, stock))
                )
                / 100
                for question in self.corpora[name]["questions"]
                if question["answers"]
            }
            pairs = (f"{we[key]} / {they[key]}" for key in SCORES[:3])
            row(
                f"`{name}`",
                *pairs,
                mean(list(gains.values()), list(gains)),
                we["refused"],
                we.get("declined", ""),
                f"{calibration_error(own):.3f}",
            )
        we, they = self.means(ours), self.means({name: self.stock(name) for name in ours})
        pooled = calibration_error({key: value for own in ours.values() for key, value in own.items()})
        row(
            "mean",
            *(f"{a:.1f} / {b:.1f}" for a, b in zip(we[:3], they, strict=False)),
            "",
            *we[3:],
            f"{pooled:.3f}, pooled",
        )
        forced = self.means({name: {key: each["forced"] for key, each in own.items()} for name, own in ours.items()})
        row("mean, never declining", *(f"{a:.1f} / {b:.1f}" for a, b in zip(forced[:3], they, strict=False)), *[""] * 4)

    def scores(self) -> None:
        cases = self.cases()
        with self.models() as models:
            self.report({name: self.held_out([name], cases, models)[name] for name in COLLECTIONS})

    def ablation(self) -> None:
        """To save time, half of the collections are held out at once, and a third of the other cases are fitted to."""
        cases = self.cases()
        header("without", "right document", "answer found", "F1", "refused", "declined")
        with self.models() as models:
            for label, without in ({"nothing": ()} | ABLATIONS).items():
                halves = [self.held_out(COLLECTIONS[at::2], cases, models, without, every=3) for at in (0, 1)]
                row(label, *self.means(halves[0] | halves[1]))

    def fit(self) -> None:
        """Writes the packaged weights."""
        with self.models() as models:
            weights = Fitter([case for case in self.cases() if "multidoc2dial" not in case.sources], models).fit()
        weights.write(Path(__file__).parents[2] / "dialdoc_agents/chat")

    def speed(self) -> None:
        """Each question is new to both sides, whose models are loaded and whose indexes are built."""
        header("collection", "stock, ms", "dialdoc, ms", "times as fast")
        times = []
        for name, corpus in self.corpora.items():
            self.peer["unpack"](corpus, folder := self.work / name)
            library, questions = Library.open(folder), random.Random(1).sample(corpus["questions"], TIMED + 1)
            ours = []
            for question in questions:
                history = [(turn["role"], turn["text"]) for turn in question["history"]]
                conversation, start = self.assistant.conversation(library, history=history), time.perf_counter()
                conversation.ask(question["text"])
                ours.append(time.perf_counter() - start)
            theirs = [each["seconds"] for each in self.peer["stock"](corpus, questions).values()]
            times.append([1000 * statistics.mean(seconds[1:]) for seconds in (theirs, ours)])  # the first warms up
            row(f"`{name}`", *map(round, times[-1]), times[-1][0] / times[-1][1])
        stock, own = np.mean(times, axis=0).tolist()
        row("mean", round(stock), round(own), stock / own)


def answer(case: Case, chat: Chat) -> dict[str, Any]:
    *earlier, question = case.history
    history = [(turn.role, turn.text) for turn in earlier]
    given = Conversation(case.library, chat, history).ask(question.text)
    right = bool(given.span) and is_right(case, given.span or "")
    forced = given if given.span else Conversation(case.library, chat, history).ask(question.text, always=True)
    return {
        "forced": {"document": forced.document, "span": forced.span},
        "document": given.document,
        "span": given.span,
        "confidence": given.confidence,
        "right": right,
    }


def calibration_error(answers: Answers) -> float:
    """Expected, over ten bins, among the questions that were answered."""
    sure, right = np.array([(each["confidence"], each["right"]) for each in answers.values() if each["span"]]).T
    return float(np.abs(np.bincount((sure * 10).astype(int), sure - right)).sum() / len(sure))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("section", choices=["scores", "ablation", "speed", "fit"])
    parser.add_argument("--shared", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    getattr(Trial(args.shared, args.work, args.model), args.section)()
