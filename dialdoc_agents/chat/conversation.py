"""One person's conversation about some documents."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace

from dialdoc_agents.chat.answer import Answer, without_controls
from dialdoc_agents.chat.language import ONLY_ENGLISH, passage_notice, question_notice
from dialdoc_agents.chat.library import Library
from dialdoc_agents.chat.memory import Memory
from dialdoc_agents.chat.pipeline import Finding, Models, find
from dialdoc_agents.chat.settings import ChatSettings
from dialdoc_agents.chat.small_talk import small_talk
from dialdoc_agents.chat.weights import Weights
from dialdoc_agents.chat.word import Wording, word
from dialdoc_agents.common import limits
from dialdoc_agents.common.errors import require
from dialdoc_agents.data.dialogue import Utterance

_REMEMBERED_TURNS = 12


@dataclass(frozen=True)
class Chat:
    """What all of an assistant's conversations share."""

    models: Models
    weights: Weights
    settings: ChatSettings
    memory: Memory
    wording: Wording


def _typed(text: str) -> str:
    """No part of a turn is invisible: the format characters go, with the controls."""
    text = without_controls(" ".join(unicodedata.normalize("NFC", text).split()))
    return "".join(each for each in text if unicodedata.category(each) != "Cf").strip()


class Conversation:
    """Its only state is what has been said. Small talk and refusals are left out, so they lead no answer astray."""

    def __init__(self, library: Library, chat: Chat, history: Iterable[tuple[str, str]] = ()) -> None:
        self.library, self._chat = library, chat
        self.reset()
        for turn in history:
            is_pair = isinstance(turn, tuple | list) and len(turn) == 2 and isinstance(turn[1], str)
            require(is_pair and turn[0] in ("user", "agent"), f'A turn is ("user" or "agent", text), not {turn!r}.')
            self._remember(Utterance("user" if turn[0] == "user" else "agent", turn[1][: limits.TURN_CHARACTERS]))

    def reset(self) -> None:
        self._history: tuple[Utterance, ...] = ()

    def _remember(self, turn: Utterance) -> None:
        asked = self._history[-1].text if self._history and self._history[-1].role == "user" else None
        is_refusal = turn.text == self._chat.settings.refusal_message or ONLY_ENGLISH in turn.text
        if turn.role == "agent" and asked and (is_refusal or small_talk(asked)):
            self._history = self._history[:-1]
        else:
            self._history = (*self._history, turn)[-_REMEMBERED_TURNS:]

    def ask(self, text: str, *, always: bool = False) -> Answer:
        """With `always`, the best span is given whatever the turn, as a benchmark wants."""
        require(len(text) <= limits.TURN_CHARACTERS, f"A turn can have at most {limits.TURN_CHARACTERS:,} characters.")
        require(text := _typed(text), "The question is empty.")
        if not always and (pleasantry := small_talk(text)):
            return Answer(pleasantry)
        history = (*self._history, Utterance("user", text))
        answer = self._answer(history, always)
        if answer.span is not None:
            self._remember(history[-1])
            self._remember(Utterance("agent", answer.reply[: limits.TURN_CHARACTERS]))
        return answer

    def _answer(self, history: tuple[Utterance, ...], always: bool) -> Answer:
        chat, refusal = self._chat, Answer(self._chat.settings.refusal_message)
        recalled = chat.memory.recall(self.library, history)
        if recalled and recalled.span:
            return Answer.at(recalled.span, word(recalled.span), recalled.confidence)
        if not always:
            if recalled:
                return refusal
            if notice := question_notice(history[-1].text, self.library):
                return Answer(notice)
        finding = find(history, self.library, chat.models, chat.weights)
        if not always:
            declined = finding.verdict.answerability < chat.settings.refusal_threshold
            if notice := passage_notice(finding.options[0].span, self.library, declined=declined):
                return Answer(notice)
            if declined:
                return refusal
        return self._worded(history, finding)

    def _worded(self, history: tuple[Utterance, ...], finding: Finding) -> Answer:
        (best, *others), confidence = finding.options, finding.verdict.confidence
        worded = self._chat.wording(history, best.span, [option.span for option in others])
        # The runners-up share what doubt there is, and none is surer than the answer.
        scale = (1 - confidence) / max(1 - best.holds, sum(option.holds for option in others), 1e-6)
        runners_up = (Answer.at(o.span, word(o.span), min(o.holds * scale, confidence)) for o in others)
        return replace(Answer.at(best.span, worded.reply, confidence), runners_up=tuple(runners_up), note=worded.note)
