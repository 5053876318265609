"""Reads a folder in Doc2Dial's official file names and schema."""

import logging
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

from dialdoc_agents.common.errors import require
from dialdoc_agents.common.storage import expecting, read_json
from dialdoc_agents.data.dialogue import Dialogue, Target, Utterance
from dialdoc_agents.documents.document import Document, Span

DOCUMENTS_FILE = "doc2dial_doc.json"
SAMPLE = Path(__file__).with_name("sample")

logger = logging.getLogger(__name__)


class Doc2Dial:
    """One copy of the data set. It only ever reads from its folder."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser()
        require(
            (self.folder / DOCUMENTS_FILE).is_file(),
            f"{self.folder / DOCUMENTS_FILE} is missing. Name the folder that holds Doc2Dial's JSON files.",
        )
        self.dropped = 0

    @cached_property
    def _documents(self) -> dict[tuple[str, str], tuple[Document, dict[str, int]]]:
        path = self.folder / DOCUMENTS_FILE
        content = read_json(path)
        with expecting(path, "a Doc2Dial document file"):
            return {
                (domain, name): _document(domain, name, raw)
                for domain, group in content["doc_data"].items()
                for name, raw in group.items()
            }

    @property
    def documents(self) -> list[Document]:
        return [document for document, _ in self._documents.values()]

    def path(self, split: str) -> Path:
        return self.folder / f"doc2dial_dial_{split}.json"

    def dialogues(self, split: str, *, drop_noisy: bool = False) -> list[Dialogue]:
        """The split's dialogues that have a turn to answer. `drop_noisy` is for training, and sets `dropped`."""
        path, documents = self.path(split), self._documents
        content = read_json(path)
        self.dropped = 0
        with expecting(path, "a Doc2Dial dialogue file"):
            found = [
                (domain, name, raw)
                for domain, by_document in content.get("dial_data", content).items()
                for name, group in by_document.items()
                for raw in group
            ]
            labelled = any(turn.get("references") for *_, raw in found for turn in raw["turns"])
            require(labelled or not drop_noisy, "no turn has references, so it can't be trained on.")
            dialogues = []
            for domain, name, raw in found:
                require(
                    (domain, name) in documents,
                    f"dialogue {raw['dial_id']} is about document {name!r} of domain {domain!r}, "
                    f"which {DOCUMENTS_FILE} doesn't have.",
                )
                document, unit_ids = documents[domain, name]
                turns = tuple(_utterance(raw["dial_id"], turn) for turn in raw["turns"])
                targets = self._labelled(raw, document, unit_ids, drop_noisy) if labelled else _last_user_turn(raw)
                if targets:
                    dialogues.append(Dialogue(raw["dial_id"], document, turns, tuple(targets)))
            require(dialogues, "it has no user turn to answer.")
        if self.dropped:
            logger.warning("Dropped %d noisy training turns (empty reply or broken reference).", self.dropped)
        return dialogues

    def _labelled(
        self, raw: dict[str, Any], document: Document, unit_ids: dict[str, int], drop_noisy: bool
    ) -> list[Target]:
        targets = []
        for position, (user, agent) in enumerate(pairwise(raw["turns"])):
            if (user["role"], agent["role"]) != ("user", "agent"):
                continue
            references = [str(reference["sp_id"]) for reference in agent.get("references") or ()]
            unknown = [name for name in references if name not in unit_ids]
            if drop_noisy and (unknown or not references or not agent["utterance"].strip()):
                self.dropped += 1
                continue
            require(
                not unknown,
                f"turn {agent['turn_id']} of dialogue {raw['dial_id']} refers to span ids {unknown}, "
                f"which document {document.id!r} doesn't have.",
            )
            units = [unit_ids[name] for name in references]
            span = document.run(min(units), max(units)) if units else Span(document, 0, 0)
            targets.append(Target(_example_id(raw, user), position, span, agent.get("da") or "", user.get("da") or ""))
        return targets


def _example_id(dialogue: dict[str, Any], turn: dict[str, Any]) -> str:
    return f"{dialogue['dial_id']}_{turn['turn_id']}"


def _last_user_turn(raw: dict[str, Any]) -> list[Target]:
    turns = enumerate(raw["turns"])
    return [Target(_example_id(raw, turn), position) for position, turn in turns if turn["role"] == "user"][-1:]


def _utterance(dialogue_id: str, turn: dict[str, Any]) -> Utterance:
    where = f"turn {turn['turn_id']} of dialogue {dialogue_id}"
    require(turn["role"] in ("user", "agent"), f"{where} has the role {turn['role']!r}, not 'user' or 'agent'.")
    require(isinstance(turn["utterance"], str), f"the utterance in {where} must be text, not {turn['utterance']!r}.")
    return Utterance(turn["role"], turn["utterance"])


def _document(domain: str, name: str, raw: dict[str, Any]) -> tuple[Document, dict[str, int]]:
    text = raw["doc_text"]
    spans = sorted(raw["spans"].items(), key=lambda item: (item[1]["start_sp"], item[1]["end_sp"]))
    for span_id, span in spans:
        found = text[span["start_sp"] : span["end_sp"]]
        require(
            found.strip() == span["text_sp"].strip(),
            f"span {span_id} of document {name!r} says {span['text_sp']!r}, but its offsets give {found!r}.",
        )
    starts, ends = (tuple(span[key] for _, span in spans) for key in ("start_sp", "end_sp"))
    return Document(name, text, starts, ends, domain), {span_id: index for index, (span_id, _) in enumerate(spans)}
