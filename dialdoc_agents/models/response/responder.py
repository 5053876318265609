"""A sequence-to-sequence model that turns a span into the agent's reply."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from transformers import AutoModelForSeq2SeqLM

from dialdoc_agents.data.dialogue import Example, Query
from dialdoc_agents.data.tidy import tidy
from dialdoc_agents.documents.document import Span
from dialdoc_agents.models.batching import attention_mask, padded
from dialdoc_agents.models.learner import Learner
from dialdoc_agents.models.pretrained import encode
from dialdoc_agents.models.response.decoding import decode
from dialdoc_agents.models.response.guard import invents_a_fact, reverses, strays
from dialdoc_agents.models.response.settings import ResponderSettings
from dialdoc_agents.models.response.wording import Reply, by_rule, condition_in, polish, without_verdict
from dialdoc_agents.models.tokens import CHARACTERS_A_TOKEN
from dialdoc_agents.models.training_settings import TrainingSettings

_SPAN_TOKENS = 160
_LEAD_IN_TOKENS = 20
_REPLY_TOKENS = 128


@dataclass(frozen=True)
class Prompt:
    ids: list[int]
    draft: list[int]
    labels: list[int] = field(default_factory=list)

    @property
    def weight(self) -> int:
        return len(self.labels)

    def __len__(self) -> int:
        return len(self.ids)


def _lead_in(span: Span) -> str:
    """The unit before the span: usually its condition, or its heading."""
    first = span.units[0]
    return tidy(span.document.unit(first - 1)) if first else ""


def fault_in(text: str, query: Query, span: Span) -> str:
    sources = " ".join([_lead_in(span), tidy(span.text), *(tidy(turn.text) for turn in query.history)])
    if invents_a_fact(text, sources):
        return "invented"
    return "reversed" if reverses(text, tidy(span.text)) else ""


class Responder(Learner):
    kind = "responder"
    auto_class = AutoModelForSeq2SeqLM
    recipe = TrainingSettings(lora_rank=16, learningrate=1e-3, dropout=0.0)
    settings: ResponderSettings

    def set_up(self) -> None:
        self._end = [self.tokenizer.eos_token_id]
        self._begin = [] if self.tokenizer.bos_token_id is None else [self.tokenizer.bos_token_id]

    def _tokens(self, text: str, most: int) -> list[int]:
        return list(encode(self.tokenizer, text[: most * CHARACTERS_A_TOKEN])["input_ids"][:most])

    def prompt(self, query: Query, span: Span) -> Prompt:
        turns = " ".join(f"{turn.role}: {tidy(turn.text)}" for turn in reversed(query.history[-2:]))
        ids = [
            *self._tokens(turns, self.settings.history_tokens),
            *self._tokens(f" before: {_lead_in(span)}", _LEAD_IN_TOKENS),
            *self._tokens(f" reply from: {tidy(span.text)}", _SPAN_TOKENS),
        ]
        return Prompt(self._begin + ids + self._end, self._tokens(polish(span.text), _SPAN_TOKENS) + self._end)

    def items(self, examples: Sequence[Example], rng: np.random.Generator) -> list[Prompt]:
        items = []
        for example in examples:
            reply = polish(without_verdict(example.reply or "", example.gold.text))
            if not reply or fault_in(reply, example.query, example.gold):  # teach nothing that the guard would stop
                reply = polish(example.gold.text)
            prompt = self.prompt(example.query, example.gold)
            items.append(Prompt(prompt.ids, prompt.draft, self._begin + self._tokens(reply, _REPLY_TOKENS) + self._end))
        return items

    def forward(self, items: Sequence[Prompt]) -> torch.Tensor:
        device, rows = self.hardware.device, [item.ids for item in items]
        output = self.transformer(
            input_ids=padded(rows, self.tokenizer.pad_token_id, device),
            attention_mask=attention_mask(rows, device),
            labels=padded([item.labels for item in items], -100, device),
            use_cache=False,
        )
        return output.loss * sum(item.weight for item in items)

    def respond(self, queries: Sequence[Query], spans: Sequence[Span]) -> list[Reply]:
        def write(prompts: list[Prompt]) -> list[list[int]]:
            return [decode(self.transformer, prompt.ids, prompt.draft, limit=_REPLY_TOKENS) for prompt in prompts]

        chosen = [at for at, span in enumerate(spans) if self.settings.rewrites(span)]
        drafts = dict(
            zip(chosen, self.infer([self.prompt(queries[at], spans[at]) for at in chosen], write), strict=True)
        )
        return [
            self.finish(drafts[at], query, span) if at in drafts else Reply(by_rule(span), span)
            for at, (query, span) in enumerate(zip(queries, spans, strict=True))
        ]

    def finish(self, tokens: list[int], query: Query, span: Span) -> Reply:
        text = polish(without_verdict(self.tokenizer.decode(tokens, skip_special_tokens=True), span.text))
        plain, fault = by_rule(span), ""
        if not text or len(tokens) >= _REPLY_TOKENS or self.tokenizer.unk_token_id in tokens:
            fault = "garbled"
        elif self.settings.guard:
            fault = fault_in(text, query, span)
            asserts_a_condition = condition_in(span.text) and not text.endswith("?")
            if not fault and (
                asserts_a_condition or (self.settings.rewrite != "all" and strays(text, tidy(span.text)))
            ):
                fault = "strayed"
        return Reply(plain if fault else text, span, fault)
