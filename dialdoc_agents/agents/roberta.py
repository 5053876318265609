"""`-m dialdoc/roberta`: the extractor on a RoBERTa encoder."""

from dialdoc_agents.agents.extractor import ExtractorAgent
from dialdoc_agents.models.extractor_settings import ExtractorSettings


class RobertaAgent(ExtractorAgent):
    defaults = ExtractorSettings(encoder="deepset/roberta-base-squad2")
