"""The span extractor, as a ParlAI agent."""

from typing import Any, ClassVar

from dialdoc_agents.agents.base import span_fields
from dialdoc_agents.agents.trainable import TrainableAgent
from dialdoc_agents.data.dialogue import Example
from dialdoc_agents.models.extractor_settings import ExtractorSettings
from dialdoc_agents.models.folders import READERS
from dialdoc_agents.models.learner import Learner


class ExtractorAgent(TrainableAgent):
    kind = "extractor"
    defaults = ExtractorSettings()
    loop_defaults: ClassVar[dict[str, Any]] = {"validation_metric": "em"}

    @classmethod
    def learner_class(cls, settings: ExtractorSettings) -> type[Learner]:
        return READERS[settings.reader]

    def answer(self, examples: list[Example]) -> list[dict[str, Any]]:
        return [span_fields(ranking) for ranking in self.learner.rank([example.query for example in examples])]
