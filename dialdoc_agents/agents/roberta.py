"""`-m dialdoc/roberta`: the extractor on a RoBERTa encoder."""

from dialdoc_agents.agents.extractor import ExtractorAgent
from dialdoc_agents.grounding.settings import ExtractorSettings


class RobertaAgent(ExtractorAgent):
    defaults = ExtractorSettings(encoder="deepset/roberta-base-squad2")
