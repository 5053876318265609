"""A file of generated dialogues. It holds their documents too, so it stands alone."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dialdoc_agents.common.storage import expecting, read_versioned, write_versioned
from dialdoc_agents.data.dialogue import Dialogue, Target, Utterance
from dialdoc_agents.data.episodes import DialogueEpisodes, Episodes
from dialdoc_agents.documents.document import Document


def write_flows(path: Path, dialogues: Sequence[Dialogue]) -> None:
    numbers = {document: at for at, document in enumerate(dict.fromkeys(d.document for d in dialogues))}
    stored = [
        {
            "id": dialogue.id,
            "document": numbers[dialogue.document],
            "turns": [[turn.role, turn.text] for turn in dialogue.turns],
            "answers": [
                {"turn": target.position, "units": example.gold.units, "act": target.act, "user_act": target.user_act}
                for target, example in zip(dialogue.targets, dialogue.examples(), strict=True)
            ],
        }
        for dialogue in dialogues
    ]
    documents = [document.as_json() for document in numbers]
    write_versioned(path, {"written_by": "model", "dialogues": stored, "documents": documents})


def read_flows(path: Path) -> list[Dialogue]:
    content = read_versioned(path)
    with expecting(path, "a file from `dialdoc flows`"):
        documents = list(map(Document.from_json, content["documents"]))
        return [_dialogue(raw, documents[raw["document"]]) for raw in content["dialogues"]]


def _dialogue(raw: dict[str, Any], document: Document) -> Dialogue:
    targets = tuple(
        Target(f"{raw['id']}_{a['turn'] + 1}", a["turn"], document.run(*a["units"]), a["act"], a["user_act"])
        for a in raw["answers"]
    )
    dialogue = Dialogue(raw["id"], document, tuple(Utterance(*turn) for turn in raw["turns"]), targets)
    if not dialogue.examples():
        raise ValueError(f"dialogue {dialogue.id} has no answer.")
    return dialogue


class WithFlows:
    """Real episodes, and then generated ones. As with any augmentation, only the encoder learns from the latter."""

    def __init__(self, real: Episodes, flows: Sequence[Dialogue]) -> None:
        self._real, self._flows = real, DialogueEpisodes(flows)
        self.plain_count, self.example_count = real.plain_count, real.example_count + self._flows.example_count

    def _place(self, index: int) -> tuple[Episodes, int]:
        return (self._real, index) if index < len(self._real) else (self._flows, index - len(self._real))

    def __len__(self) -> int:
        return len(self._real) + len(self._flows)

    def __getitem__(self, index: int) -> list[Any]:
        episodes, at = self._place(index)
        return episodes[at]

    def size(self, index: int) -> int:
        episodes, at = self._place(index)
        return episodes.size(at)

    def plain_examples(self) -> list[Any]:
        return self._real.plain_examples()
