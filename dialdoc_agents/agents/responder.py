"""`-m dialdoc/responder`: writes the reply from the gold span."""

from typing import Any, ClassVar

from parlai.core.metrics import AverageMetric

from dialdoc_agents.agents.trainable import TrainableAgent
from dialdoc_agents.common.errors import require
from dialdoc_agents.data.dialogue import Example
from dialdoc_agents.models.learner import Learner
from dialdoc_agents.models.response.responder import Reply, Responder, ResponderSettings


def reply_fields(reply: Reply) -> dict[str, Any]:
    return {
        "text": reply.text,
        "span": reply.span.text,
        "span_start": reply.span.start,
        "span_end": reply.span.end,
        "metrics": {"replaced": AverageMetric(int(bool(reply.replaced)))},
    }


class ResponderAgent(TrainableAgent):
    kind = "responder"
    task = "doc2dial:response"
    label_types = learns_from = ("reply",)
    defaults = ResponderSettings()
    loop_defaults: ClassVar[dict[str, Any]] = {"validation_metric": "bleu"}

    @classmethod
    def learner_class(cls, settings: ResponderSettings) -> type[Learner]:
        return Responder

    def answer(self, examples: list[Example]) -> list[dict[str, Any]]:
        require(all(example.span for example in examples), "This data has no gold spans. Give --extractor.")
        replies = self.learner.respond([example.query for example in examples], [example.gold for example in examples])
        return [reply_fields(reply) for reply in replies]
