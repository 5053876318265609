"""`-m dialdoc/mlm`: continued pre-training with whole-word masking."""

from typing import Any, ClassVar

from dialdoc_agents.agents.metrics import PerplexityMetric
from dialdoc_agents.agents.trainable import TrainableAgent
from dialdoc_agents.models.learner import Learner
from dialdoc_agents.models.mlm import MaskedLanguageModel, PretrainingSettings


class MlmAgent(TrainableAgent):
    kind = "mlm"
    label_types = learns_from = ("text",)
    task = "doc2dial:pretrain"
    defaults = PretrainingSettings()
    loop_defaults: ClassVar[dict[str, Any]] = {"validation_metric": "ppl"}

    @classmethod
    def learner_class(cls, settings: PretrainingSettings) -> type[Learner]:
        return MaskedLanguageModel

    def answer(self, examples: list[str]) -> list[dict[str, Any]]:
        return [{"metrics": {"ppl": PerplexityMetric(*self.learner.measure(text))}} for text in examples]
