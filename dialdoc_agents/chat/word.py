"""The last stage: from the chosen span to the reply."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from dialdoc_agents.chat.llm import LanguageModel, Unusable
from dialdoc_agents.data.dialogue import Query, Utterance
from dialdoc_agents.documents.document import Span
from dialdoc_agents.documents.facts import facts
from dialdoc_agents.models.device import Hardware
from dialdoc_agents.models.manifest import part_of
from dialdoc_agents.models.response.settings import ResponderSettings
from dialdoc_agents.models.response.wording import Reply, by_rule, is_sentences, quote

if TYPE_CHECKING:
    from dialdoc_agents.models.response.responder import Responder


def word(span: Span) -> str:
    """The reply that needs no model: the span as it stands. Only Doc2Dial's tokenised text is tidied."""
    return quote(span)


@dataclass(frozen=True)
class Worded:
    reply: str
    note: str | None = None


class Wording:
    """Words a span with a language model if there is one, or else with a responder that was trained to word all."""

    def __init__(self, responder: Path, hardware: Hardware | None = None, llm: LanguageModel | None = None) -> None:
        """`responder` is the folder of one, or of an assistant. Its model is loaded when it is first needed."""
        self._folder, self._hardware, self._llm = part_of(responder, "responder"), hardware, llm
        self._settings = ResponderSettings.read(self._folder)

    @cached_property
    def responder(self) -> Responder:
        from dialdoc_agents.models.response.responder import Responder  # which imports torch

        return Responder(str(self._folder), self._settings, self._hardware or Hardware.detect())

    def prepare(self) -> None:
        """Load what a turn would otherwise wait for."""
        if self._llm:
            self._llm.prepare()
        elif self._settings.rewrite == "all":
            _ = self.responder

    def __call__(self, history: Sequence[Utterance], span: Span, runners_up: Sequence[Span] = ()) -> Worded:
        """`history` ends with the turn to answer."""
        if self._llm:
            try:
                reply = self._llm.write(history, span, runners_up)
            except Unusable as error:
                return Worded(word(span), f"This is a quote, because the language model {error}.")
            return Worded(reply, f"Worded by {self._llm.model}. Check it against the source.")
        if self._settings.rewrite == "all" and is_sentences(span):
            (written,) = self.responder.respond([Query(span.document, tuple(history))], [span])
            if not written.replaced and set(facts(quote(span))) <= set(facts(written.text)):
                return Worded(written.text)
        return Worded(word(span))

    def respond(self, queries: Sequence[Query], spans: Sequence[Span]) -> list[Reply]:
        """As the benchmark wants them: short, and asking about a condition where an agent would."""
        if not self._llm:
            return self.responder.respond(queries, spans)
        replies = []
        for query, span in zip(queries, spans, strict=True):
            try:
                replies.append(Reply(self._llm.write(query.history, span), span))
            except Unusable as error:
                replies.append(Reply(by_rule(span), span, str(error)))
        return replies
