"""Doc2Dial's task with the document withheld."""

from collections.abc import Sequence
from pathlib import Path

from dialdoc_agents.chat.assistant import Assistant
from dialdoc_agents.chat.library import Library
from dialdoc_agents.data.dialogue import Query, Utterance
from dialdoc_agents.data.doc2dial import Doc2Dial
from dialdoc_agents.models.candidates import Ranking


class Collection:
    """The chat finds the document. The extractor then reads it as if it had been given, since it knows the spans."""

    def __init__(self, assistant: Assistant, folder: Path) -> None:
        self._assistant, self._library = assistant, Library(Doc2Dial(folder).documents)

    def rank(self, histories: Sequence[tuple[Utterance, ...]]) -> list[Ranking]:
        return self._assistant.extractor.rank([self._query(history) for history in histories])

    def _query(self, history: tuple[Utterance, ...]) -> Query:
        conversation = self._assistant.conversation(self._library, history=[(t.role, t.text) for t in history[:-1]])
        answer = conversation.ask(history[-1].text.strip() or "?", always=True)  # a few of the data's turns are empty
        return Query(self._library.document(str(answer.document)), history)
