"""What a teacher serves: numbered episodes, each a list of examples that is built when it is asked for."""

from collections.abc import Sequence
from typing import Any, Protocol

from dialdoc_agents.data.dialogue import Dialogue, Example, examples_of


class Episodes(Protocol):
    example_count: int
    plain_count: int  # this many episodes come first, and are not augmented

    def __len__(self) -> int: ...

    def __getitem__(self, index: int) -> list[Any]: ...

    def size(self, index: int) -> int:
        """The length of an episode, without building it."""

    def plain_examples(self) -> list[Any]:
        """Every example, without augmentation."""


class DialogueEpisodes:
    def __init__(self, dialogues: Sequence[Dialogue]) -> None:
        self.dialogues = list(dialogues)
        self.plain_count = len(self.dialogues)
        self.example_count = sum(len(dialogue.targets) for dialogue in dialogues)

    def __len__(self) -> int:
        return len(self.dialogues)

    def __getitem__(self, index: int) -> list[Example]:
        return self.dialogues[index].examples()

    def size(self, index: int) -> int:
        return len(self.dialogues[index % len(self.dialogues)].targets)

    def plain_examples(self) -> list[Example]:
        return examples_of(self.dialogues)
