"""Doc2Dial's teachers."""

import re
from functools import cached_property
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
from dialdoc_agents.common.storage import sha256_of
from dialdoc_agents.data.augment.episodes import AugmentedEpisodes, Passages
from dialdoc_agents.data.augment.flows import WithFlows, read_flows
from dialdoc_agents.data.augment.store import MANIFEST_FILE, Versions
from dialdoc_agents.data.dialogue import Example, examples_of
from dialdoc_agents.data.doc2dial import SAMPLE, Doc2Dial
from dialdoc_agents.data.episodes import DialogueEpisodes, Episodes
from dialdoc_agents.data.files import data_files
from dialdoc_agents.data.label_candidates import reply_candidates, span_candidates
from dialdoc_agents.data.messages import document_fields, line
from dialdoc_agents.data.scores.bleu import statistics
from dialdoc_agents.data.scores.squad import METRICS
from dialdoc_agents.data.squad_files import read_squad
from dialdoc_agents.review.predict import SpanChooser
from dialdoc_agents.review.training_data import split_own_dialogues

from .build import build


class Doc2dialTeacher(EpisodeTeacher):
    """Subtask 1. An episode is a dialogue, and each label is the span that grounds the agent's next turn."""

    default_model = "dialdoc/roberta"
    validation_metric = "em"
    instructions = "Give the span for the agent's next turn: its text, or its units, as in 3 or 3-5."
    spans_are_units = True  # and so can be listed for a ranker

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        group = parser.add_argument_group("Doc2Dial")
        group.add_argument("--doc2dial-path", help="a folder with Doc2Dial's JSON files, instead of the download")
        group.add_argument("--augmentations", help="a folder from `dialdoc augment`; used for training only")
        group.add_argument("--flows", help="a file from `dialdoc flows`; used for training an extractor only")
        group.add_argument(
            "--document-in-text",
            type="bool",
            nargs="?",
            const=True,
            default=False,
            help="start each episode's text with the document, which is otherwise only in the field `knowledge`",
        )
        return super().add_cmdline_args(parser, partial_opt)

    def folder(self) -> Path:
        return build(self.opt)

    def inputs(self) -> list[Path]:
        return data_files(self.folder())

    def load(self) -> Episodes:
        data = Doc2Dial(self.folder())
        if self.split != "train" and is_training_run(self.opt) and not data.path(self.split).exists():
            logging.warning(f"There is no {data.path(self.split)}, so that split is skipped.")
            return DialogueEpisodes([])
        if self.training and self.opt.get("augmentations"):
            return self.with_flows(AugmentedEpisodes(self.versions(data)))
        return self.with_flows(DialogueEpisodes(data.dialogues(self.split, drop_noisy=self.training)))

    def with_flows(self, episodes: Episodes) -> Episodes:
        if not (self.training and self.opt.get("flows")):
            return episodes
        require(self.validation_metric == "em", "--flows is for extractors: its replies are copies of their spans.")
        return WithFlows(episodes, read_flows(Path(self.opt["flows"]).expanduser()))

    def versions(self, data: Doc2Dial) -> Versions:
        folder = Path(self.opt["augmentations"]) if self.training and self.opt.get("augmentations") else None
        return Versions(data.documents, data.dialogues("train", drop_noisy=True), folder)

    def augmentations(self) -> list[str]:
        used = self.training and self.opt.get("augmentations") and type(self.episodes) is not DialogueEpisodes
        files = [Path(self.opt["augmentations"]) / MANIFEST_FILE] if used else []
        files += [Path(self.opt["flows"]).expanduser()] if isinstance(self.episodes, WithFlows) else []
        return list(map(sha256_of, files))

    def turns(self, example: Example, previous: Example | None) -> list[str]:
        """The lines for what has been said since the previous message."""
        new = example.query.history[len(previous.query.history) if previous else 0 :]
        return [line(turn.role, turn.text) for turn in new]

    def shown(self, example: Example, previous: Example | None, *after: str) -> dict[str, Any]:
        """The fields that hold no label."""
        document, lines = example.query.document, []
        if self.model == "local_human" and not previous:
            lines = [f"{number:4} {unit.strip()}" for number, unit in enumerate(document.units(), start=1)]
            lines = [f"[{document.domain}] {document.id}", *lines, self.instructions]
        elif self.opt.get("document_in_text") and not previous:
            lines = [line("document", document.text)]
        text = "\n".join([*lines, *self.turns(example, previous), *after])
        return {"text": text, "example_id": example.id, **document_fields(document)}

    def fields(self, example: Example, previous: Example | None) -> dict[str, Any]:
        fields = self.shown(example, previous) | {"label_type": "span"}
        if self.is_stock and self.spans_are_units:
            fields["label_candidates"] = span_candidates(example)
        if example.span:
            fields["labels"] = [example.span.text]
            if not self.opt.get("hide_labels"):
                fields["answer_starts"] = [example.span.start]
            if self.training:
                fields |= {"dialogue_act": example.act, "agent_asks": example.asks}
        return fields

    def score(self, example: Example, label: str, response: Message) -> dict[str, Metric]:
        text, document = response.get("span", response["text"]) or "", example.query.document
        if self.model == "local_human" and (units := re.fullmatch(r" *(\d+)(?: *- *(\d+))? *", text)):
            text = "".join(document.units()[int(units[1]) - 1 : int(units[2] or units[1])])
        return {
            f"{prefix}{name}": AverageMetric(score(text, label))
            for name, score in METRICS.items()
            for prefix in {"", f"{document.domain}/".lstrip("/")}
        }


class ResponseTeacher(Doc2dialTeacher):
    """Subtask 2. The label is the agent's reply. A span is shown, but an assistant finds its own."""

    default_model = "dialdoc/responder"
    validation_metric = "bleu"
    instructions = "Write the agent's next turn."

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        group = parser.add_argument_group("Replies")
        group.add_argument("--extractor", help="show this trained model's span in place of the gold one")
        return super().add_cmdline_args(parser, partial_opt)

    @cached_property
    def chooser(self) -> SpanChooser | None:
        if not self.opt.get("extractor") or self.model == "dialdoc/assistant":
            return None
        return SpanChooser.of(self.opt["extractor"], cuda=not self.opt.get("no_cuda"))

    def scored_models(self) -> list[Path]:
        return [*super().scored_models(), *([self.chooser.folder] if self.chooser else [])]

    @cached_property
    def replies(self) -> list[str]:
        return sorted({example.reply for example in self.plain_examples() if example.reply})

    def turns(self, example: Example, previous: Example | None) -> list[str]:
        """An agent remembers the previous label as its own turn, so that isn't said again."""
        remembered = bool(previous and previous.reply is not None and not self.opt.get("hide_labels"))
        turns = super().turns(example, previous)
        return turns[1:] if remembered and not turns[1].startswith("agent:") else turns

    def fields(self, example: Example, previous: Example | None) -> dict[str, Any]:
        span = self.original.chooser(example.query) if self.original.chooser else example.span
        fields = self.shown(example, previous, *([line("span", span.text.strip())] if span else []))
        if span:
            fields |= {"checked_sentence": span.text, "span_start": span.start}
        if example.reply is not None:
            fields["labels"] = [example.reply]
            if self.is_stock:
                fields["label_candidates"] = reply_candidates(example, self.original.replies)
        return fields | {"label_type": "reply"}

    def score(self, example: Example, label: str, response: Message) -> dict[str, Metric]:
        """`copy_bleu` is the baseline: the span that the agent used, as the reply."""
        texts = {"bleu": response["text"], "copy_bleu": response.get("span", self.last_act["checked_sentence"]) or ""}
        return {name: CorpusBleuMetric(statistics(text, label)) for name, text in texts.items()}


class OpenTeacher(Doc2dialTeacher):
    """Subtask 1 with the document withheld. It is to be found among those of the folder `collection`."""

    default_model = "dialdoc/assistant"

    def load(self) -> Episodes:
        require(not is_training_run(self.opt), "-t doc2dial:open is for scoring an assistant. Train on -t doc2dial.")
        return super().load()

    @cached_property
    def collection(self) -> str:
        return str(self.folder().expanduser().resolve())

    def fields(self, example: Example, previous: Example | None) -> dict[str, Any]:
        fields = {"text": "\n".join(self.turns(example, previous)), "example_id": example.id, "label_type": "span"}
        labels = {"labels": [example.span.text]} if example.span else {}
        return fields | labels | {"collection": self.original.collection}

    def score(self, example: Example, label: str, response: Message) -> dict[str, Metric]:
        require(
            "document" in response,
            f"{self.model or 'This agent'} can't do -t doc2dial:open, where a reply must name the `document` that was "
            "found. Score an assistant on it, such as -mf zoo:dialdoc/base/model.",
        )
        found = AverageMetric(int(response["document"] == example.query.document.id))
        return super().score(example, label, response) | {"document_recall": found}


class PretrainTeacher(Doc2dialTeacher):
    """Passages of the documents and training dialogues. Its validation split is held out from those."""

    default_model = "dialdoc/mlm"
    validation_metric = "ppl"

    def load(self) -> Episodes:
        if self.split == "test":
            return DialogueEpisodes([])
        return Passages(self.versions(Doc2Dial(self.folder())), held_out=self.split == "validation")

    def exchanges(self) -> list[Example]:
        return examples_of(Doc2Dial(self.folder()).dialogues("train", drop_noisy=True)) if self.training else []

    def fields(self, example: Any, previous: Any) -> dict[str, Any]:
        return {"text": example, "labels": [""], "label_type": "text"}

    def score(self, example: Any, label: str, response: Message) -> dict[str, Metric]:
        return {}


class QaTeacher(Doc2dialTeacher):
    """A SQuAD- or QuAC-style file, for a first stage of training. One paragraph in ten is the validation split."""

    spans_are_units = False

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        parser.add_argument_group("Question answering").add_argument("--qa-path", help="a SQuAD- or QuAC-style file")
        return super().add_cmdline_args(parser, partial_opt)

    def inputs(self) -> list[Path]:
        return [Path(self.opt["qa_path"])]

    def load(self) -> Episodes:
        require(self.opt.get("qa_path"), "-t doc2dial:qa needs --qa-path, a SQuAD- or QuAC-style JSON file.")
        paragraphs = enumerate(read_squad(Path(self.opt["qa_path"])))
        kept = [group for number, group in paragraphs if self.split == ("validation" if number % 10 == 1 else "train")]
        return self.with_flows(DialogueEpisodes([dialogue for group in kept for dialogue in group]))


class OwnTeacher(Doc2dialTeacher):
    """A team's own dialogues, or its corrected chat logs."""

    spans_are_units = False

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        group = parser.add_argument_group("Own dialogues")
        group.add_argument("--dialogues", nargs="+", help="CSV, TSV or JSON Lines files, or chat logs")
        group.add_argument("--hold-out", type=int, default=5, help="validate on one conversation in this many; 0: none")
        return super().add_cmdline_args(parser, partial_opt)

    def inputs(self) -> list[Path]:
        return [Path(name) for name in self.opt.get("dialogues") or ()]

    def load(self) -> Episodes:
        require(self.opt.get("dialogues") or self.opt.get("flows"), "-t doc2dial:own needs --dialogues FILE.")
        strict = bool(self.inputs()) and self.model != "dialdoc/assistant"  # which can be built from one correction
        train, validation = split_own_dialogues(self.inputs(), self.opt["hold_out"], strict=strict)
        return self.with_flows(DialogueEpisodes({"train": train, "validation": validation}.get(self.split, [])))


class OwnResponseTeacher(OwnTeacher, ResponseTeacher):
    """The same, for training a responder."""


class SampleTeacher(Doc2dialTeacher):
    """A tiny, model-written data set that ships with dialdoc."""

    def folder(self) -> Path:
        return SAMPLE


class DefaultTeacher(Doc2dialTeacher):
    pass
