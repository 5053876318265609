"""Doc2Dial's teachers."""

import re
from pathlib import Path
from typing import Any

from parlai.core.message import Message
from parlai.core.metrics import AverageMetric, Metric
from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser
from parlai.utils import logging

from dialdoc_agents.agents.metrics import CorpusBleuMetric
from dialdoc_agents.agents.options import is_training_run
from dialdoc_agents.agents.teacher import EpisodeTeacher
from dialdoc_agents.common.errors import require
from dialdoc_agents.data.augment.episodes import AugmentedEpisodes, Passages
from dialdoc_agents.data.augment.store import Versions
from dialdoc_agents.data.dialogue import Example
from dialdoc_agents.data.doc2dial import SAMPLE, Doc2Dial
from dialdoc_agents.data.episodes import DialogueEpisodes, Episodes
from dialdoc_agents.data.scores.bleu import statistics
from dialdoc_agents.data.scores.squad import METRICS
from dialdoc_agents.data.squad_files import read_squad
from dialdoc_agents.review.training_data import split_own_dialogues

from .build import build


class Doc2dialTeacher(EpisodeTeacher):
    """Subtask 1. An episode is a dialogue, and each label is the span that grounds the agent's next turn."""

    default_model = "dialdoc/roberta"
    instructions = "Give the span for the agent's next turn: its text, or its units, as in 3 or 3-5."

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        group = parser.add_argument_group("Doc2Dial")
        group.add_argument("--doc2dial-path", help="a folder with Doc2Dial's JSON files, instead of the download")
        group.add_argument("--augmentations", help="a folder from `dialdoc augment`; used for training only")
        return super().add_cmdline_args(parser, partial_opt)

    def folder(self) -> Path:
        return build(self.opt)

    def load(self) -> Episodes:
        data = Doc2Dial(self.folder())
        if self.split != "train" and is_training_run(self.opt) and not data.path(self.split).exists():
            logging.warning(f"There is no {data.path(self.split)}, so that split is skipped.")
            return DialogueEpisodes([])
        if self.training and self.opt.get("augmentations"):
            return AugmentedEpisodes(self.versions(data))
        return DialogueEpisodes(data.dialogues(self.split, drop_noisy=self.training))

    def versions(self, data: Doc2Dial) -> Versions:
        folder = Path(self.opt["augmentations"]) if self.training and self.opt.get("augmentations") else None
        return Versions(data.documents, data.dialogues("train", drop_noisy=True), folder)

    def fields(self, example: Example, previous: Example | None) -> dict[str, Any]:
        query = example.query
        new = query.history[len(previous.query.history) if previous else 0 :]
        lines = [] if previous else [f"[{query.document.domain}] {query.document.id}"]
        if self.opt.get("model") == "local_human" and not previous:
            lines += [f"{number:4} {unit.strip()}" for number, unit in enumerate(query.document.units(), start=1)]
            lines.append(self.instructions)
        text = "\n".join(lines + [f"{turn.role}: {turn.text}" for turn in new])
        labels = {"labels": [example.span.text]} if example.span else {}
        return {"text": text, **labels, "example_id": example.id, "doc_id": query.document.id}

    def score(self, example: Example, response: Message) -> dict[str, Metric]:
        text, document = response.get("span", response["text"]), example.query.document
        if self.opt.get("model") == "local_human" and (units := re.fullmatch(r" *(\d+)(?: *- *(\d+))? *", text)):
            text = "".join(document.units()[int(units[1]) - 1 : int(units[2] or units[1])])
        return {
            f"{prefix}{name}": AverageMetric(score(text, example.gold.text))
            for name, score in METRICS.items()
            for prefix in {"", f"{document.domain}/".lstrip("/")}
        }


class ResponseTeacher(Doc2dialTeacher):
    """Subtask 2. The label is the agent's reply. The gold span is shown, but an assistant finds its own."""

    default_model = "dialdoc/responder"
    instructions = "Write the agent's next turn."

    def fields(self, example: Example, previous: Example | None) -> dict[str, Any]:
        fields = super().fields(example, previous)
        if example.span:
            fields |= {"text": f"{fields['text']}\nspan: {example.span.text.strip()}", "labels": [example.reply]}
        return fields

    def score(self, example: Example, response: Message) -> dict[str, Metric]:
        """`copy_bleu` is the baseline: the span that the agent used, as the reply."""
        texts = {"bleu": response["text"], "copy_bleu": response.get("span", example.gold.text)}
        return {name: CorpusBleuMetric(statistics(text, example.reply or "")) for name, text in texts.items()}


class PretrainTeacher(Doc2dialTeacher):
    """Passages of the documents and training dialogues. Its validation split is held out from those."""

    default_model = "dialdoc/mlm"

    def load(self) -> Episodes:
        if self.split == "test":
            return DialogueEpisodes([])
        return Passages(self.versions(Doc2Dial(self.folder())), held_out=self.split == "validation")

    def fields(self, example: Any, previous: Any) -> dict[str, Any]:
        return {"text": example, "labels": [""]}

    def score(self, example: Any, response: Message) -> dict[str, Metric]:
        return {}


class QaTeacher(Doc2dialTeacher):
    """A SQuAD- or QuAC-style file, for a first stage of training. One paragraph in ten is the validation split."""

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        parser.add_argument_group("Question answering").add_argument("--qa-path", help="a SQuAD- or QuAC-style file")
        return super().add_cmdline_args(parser, partial_opt)

    def load(self) -> Episodes:
        require(self.opt.get("qa_path"), "-t doc2dial:qa needs --qa-path, a SQuAD- or QuAC-style JSON file.")
        paragraphs = enumerate(read_squad(Path(self.opt["qa_path"])))
        kept = [group for number, group in paragraphs if self.split == ("validation" if number % 10 == 1 else "train")]
        return DialogueEpisodes([dialogue for group in kept for dialogue in group])


class OwnTeacher(Doc2dialTeacher):
    """A team's own dialogues, or its corrected chat logs."""

    is_approved = True  # so an assistant remembers the answers

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        group = parser.add_argument_group("Own dialogues")
        group.add_argument("--dialogues", nargs="+", help="CSV, TSV or JSON Lines files, or chat logs")
        group.add_argument("--hold-out", type=int, default=5, help="validate on one conversation in this many; 0: none")
        return super().add_cmdline_args(parser, partial_opt)

    def load(self) -> Episodes:
        require(self.opt.get("dialogues"), "-t doc2dial:own needs --dialogues FILE.")
        train, validation = split_own_dialogues([Path(name) for name in self.opt["dialogues"]], self.opt["hold_out"])
        return DialogueEpisodes({"train": train, "validation": validation}.get(self.split, []))


class OwnResponseTeacher(OwnTeacher, ResponseTeacher):
    """The same, for training a responder."""


class SampleTeacher(Doc2dialTeacher):
    """A tiny, model-written data set that ships with dialdoc."""

    def folder(self) -> Path:
        return SAMPLE


class DefaultTeacher(Doc2dialTeacher):
    pass
