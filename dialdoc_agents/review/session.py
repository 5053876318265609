"""A conversation as the terminal and the page hold it: with one model or two, logged and rated."""

import secrets
from collections.abc import Mapping

from dialdoc_agents.chat.assistant import Assistant
from dialdoc_agents.chat.conversation import Answer
from dialdoc_agents.chat.library import Library
from dialdoc_agents.common import limits
from dialdoc_agents.common.errors import require
from dialdoc_agents.documents.document import Span
from dialdoc_agents.review.log import ChatLog, LoggedTurn, Rating


class Session:
    def __init__(self, assistants: Mapping[str, Assistant], library: Library, log: ChatLog | None = None) -> None:
        self.library, self.log = library, log
        self.turns: list[list[LoggedTurn]] = []  # for each turn, the answers in the order shown
        self._id = secrets.token_hex(8)
        self._conversations = {name: assistant.conversation(library) for name, assistant in assistants.items()}

    def ask(self, text: str) -> list[Answer]:
        """Each model's answer, in a new random order every turn, so that a comparison is blind."""
        require(len(self.turns) < limits.CONVERSATION_TURNS, "This conversation is at its limit. Start a new one.")
        names = secrets.SystemRandom().sample(list(self._conversations), len(self._conversations))
        answers = [self._conversations[name].ask(text) for name in names]
        number = len(self.turns)
        self.turns.append(
            [
                LoggedTurn(self._id, number, name, text, answer.reply, self.span_of(answer))
                for name, answer in zip(names, answers, strict=True)
            ]
        )
        if self.log:
            for turn in self.turns[-1]:
                self.log.add_turn(turn)
        return answers

    def span_of(self, answer: Answer) -> Span | None:
        if answer.start is None or answer.end is None:
            return None
        return Span(next(d for d in self.library.documents if d.id == answer.document), answer.start, answer.end)

    def rate(self, turn: int, answer: int, rating: Rating) -> None:
        require(self.log, "Ratings need a log. Start dialdoc with --log FILE.")
        require(0 <= turn < len(self.turns) and 0 <= answer < len(self.turns[turn]), "There is no such answer.")
        self.turns[turn][answer].rating = rating
        if self.log:
            self.log.add_rating(self.turns[turn][answer])
