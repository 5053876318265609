"""Doc2Dial's teachers."""

from pathlib import Path
from typing import Any

from parlai.core.metrics import AverageMetric, Metric
from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser
from parlai.utils import logging

from dialdoc_agents.agents.options import is_training_run
from dialdoc_agents.agents.teacher import EpisodeTeacher
from dialdoc_agents.corpus.dialogue import Example
from dialdoc_agents.corpus.doc2dial import SAMPLE, Doc2Dial
from dialdoc_agents.corpus.episodes import DialogueEpisodes, Episodes
from dialdoc_agents.evaluation.squad import METRICS

from .build import build


class Doc2dialTeacher(EpisodeTeacher):
    """Subtask 1. An episode is a dialogue, and each label is the span that grounds the agent's next turn."""

    default_model = "dialdoc/roberta"

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        group = parser.add_argument_group("Doc2Dial")
        group.add_argument("--doc2dial-path", help="a folder with Doc2Dial's JSON files, instead of the download")
        return super().add_cmdline_args(parser, partial_opt)

    def folder(self) -> Path:
        return build(self.opt)

    def load(self) -> Episodes:
        data = Doc2Dial(self.folder())
        if self.split != "train" and is_training_run(self.opt) and not data.path(self.split).exists():
            logging.warning(f"There is no {data.path(self.split)}, so that split is skipped.")
            return DialogueEpisodes([])
        return DialogueEpisodes(data.dialogues(self.split, drop_noisy=self.training))

    def fields(self, example: Example, previous: Example | None) -> dict[str, Any]:
        query = example.query
        new = query.history[len(previous.query.history) if previous else 0 :]
        lines = [] if previous else [f"[{query.document.domain}] {query.document.id}"]
        text = "\n".join(lines + [f"{turn.role}: {turn.text}" for turn in new])
        labels = {"labels": [example.span.text]} if example.span else {}
        return {"text": text, **labels, "example_id": example.id, "doc_id": query.document.id}

    def score(self, example: Example, text: str) -> dict[str, Metric]:
        return {
            f"{prefix}{name}": AverageMetric(score(text, example.gold.text))
            for name, score in METRICS.items()
            for prefix in ("", f"{example.query.document.domain}/")
        }


class SampleTeacher(Doc2dialTeacher):
    """A tiny, model-written data set that ships with dialdoc."""

    def folder(self) -> Path:
        return SAMPLE


class DefaultTeacher(Doc2dialTeacher):
    pass
