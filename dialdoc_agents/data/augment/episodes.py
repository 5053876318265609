"""Augmented episodes for fine-tuning, and passages for pre-training. Both are built on the fly."""

from dataclasses import replace

from dialdoc_agents.data.augment.store import Versions
from dialdoc_agents.data.dialogue import Dialogue, Example
from dialdoc_agents.data.episodes import DialogueEpisodes

_PASSAGE_WORDS = 300
_HELD_OUT_EVERY = 20


class AugmentedEpisodes(DialogueEpisodes):
    """Every version of each dialogue, paired with every version of its document."""

    def __init__(self, versions: Versions) -> None:
        super().__init__(versions.dialogues)
        self._versions = versions
        self.example_count *= versions.count**2

    def __len__(self) -> int:
        return len(self.dialogues) * self._versions.count**2

    def __getitem__(self, index: int) -> list[Example]:
        pairing, number = divmod(index, len(self.dialogues))
        dialogue_version, document_version = divmod(pairing, self._versions.count)
        original = self.dialogues[number]
        document = self._versions.document(original.document, document_version)
        targets = tuple(replace(t, span=t.span and document.run(*t.span.units)) for t in original.targets)
        return Dialogue(original.id, document, self._versions.turns(number, dialogue_version), targets).examples()


class Passages:
    """Pieces of the documents and the training dialogues.

    One source in twenty is held out, in all its versions, to measure perplexity on.
    """

    def __init__(self, versions: Versions, *, held_out: bool) -> None:
        self._versions = versions
        self._cuts: list[tuple[int, int, int]] = []  # the source, and a range of its units or turns
        for source in range(len(versions.documents) + len(versions.dialogues)):
            if (source % _HELD_OUT_EVERY == 0) != held_out:
                continue
            parts, start, words = self._parts(source, 0), 0, 0
            for stop, part in enumerate(parts, start=1):
                words += len(part.split())
                if words >= _PASSAGE_WORDS or stop == len(parts):
                    self._cuts.append((source, start, stop))
                    start, words = stop, 0
        self.plain_count = len(self._cuts)
        self.example_count = len(self._cuts) * versions.count

    def _parts(self, source: int, version: int) -> list[str]:
        documents = self._versions.documents
        if source < len(documents):
            return self._versions.document(documents[source], version).units()
        return [f"{turn.role}: {turn.text} " for turn in self._versions.turns(source - len(documents), version)]

    def __len__(self) -> int:
        return self.example_count

    def __getitem__(self, index: int) -> list[str]:
        version, cut = divmod(index, len(self._cuts))
        source, start, stop = self._cuts[cut]
        return ["".join(self._parts(source, version)[start:stop]).strip()]

    def size(self, index: int) -> int:
        return 1

    def plain_examples(self) -> list[str]:
        return [self[index][0] for index in range(len(self._cuts))]
