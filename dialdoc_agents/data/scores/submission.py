"""The shared task's submission files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from dialdoc_agents.common.errors import require
from dialdoc_agents.common.storage import expecting, read_json, write_json
from dialdoc_agents.data.dialogue import Example

_FIELDS = {1: "prediction_text", 2: "utterance"}


@dataclass(frozen=True)
class Submission:
    subtask: int  # 1 for spans, 2 for replies
    texts: dict[str, str]  # by example id

    @classmethod
    def read(cls, path: Path) -> Submission:
        entries = read_json(path)
        with expecting(path, "a submission file"):
            require(isinstance(entries, list) and entries, "a submission is a list of predictions, and not empty.")
            subtask = 2 if _FIELDS[2] in entries[0] else 1
            texts = {entry["id"]: entry[_FIELDS[subtask]] for entry in entries}
            require(len(texts) == len(entries), "it has more than one prediction for the same id.")
            require(all(isinstance(text, str) for text in texts.values()), f"every {_FIELDS[subtask]} must be text.")
        return cls(subtask, texts)

    def write(self, path: Path) -> None:
        extra = {"no_answer_probability": 0.0} if self.subtask == 1 else {}
        write_json(path, [{"id": name, _FIELDS[self.subtask]: text, **extra} for name, text in self.texts.items()])

    def aligned(self, examples: Sequence[Example]) -> list[str]:
        """A text for each example. A missing one is empty, and so wrong. The official scorer skips it instead."""
        return [self.texts.get(example.id, "") for example in examples]
