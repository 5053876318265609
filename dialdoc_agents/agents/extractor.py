"""The span extractor, as a ParlAI agent."""

from functools import cached_property
from typing import Any, ClassVar

from parlai.core.opt import Opt

from dialdoc_agents.agents.base import span_fields
from dialdoc_agents.agents.trainable import TrainableAgent
from dialdoc_agents.data.dialogue import Example
from dialdoc_agents.models.candidates import Extractor
from dialdoc_agents.models.extractor_settings import ExtractorSettings
from dialdoc_agents.models.folders import load_extractor
from dialdoc_agents.models.learner import Learner
from dialdoc_agents.models.manifest import Manifest
from dialdoc_agents.models.readers import READERS
from dialdoc_agents.training.run import starting_point


class ExtractorAgent(TrainableAgent):
    kind = "extractor"
    label_types = ("span", "reply", None)
    learns_from = ("span", None)
    defaults = ExtractorSettings()
    loop_defaults: ClassVar[dict[str, Any]] = {"validation_metric": "em"}

    @classmethod
    def learner_class(cls, settings: ExtractorSettings) -> type[Learner]:
        return READERS[settings.reader]

    @cached_property
    def _as_stored(self) -> Extractor | None:
        """The model as `dialdoc predict` runs it, unless this command changes its settings."""
        if not (self.folder and Manifest.exists(self.folder)):
            return None
        stored, asked = (starting_point(self.folder, self.defaults, options) for options in (Opt(), self.opt))
        return load_extractor(self.folder, self.hardware) if asked == stored else None

    def answer(self, examples: list[Example]) -> list[dict[str, Any]]:
        extractor = self.learner if self._plan else self._as_stored or self.learner
        return [span_fields(ranking) for ranking in extractor.rank([example.query for example in examples])]
