"""`-m dialdoc/bert`: the extractor on a BERT encoder."""

from dialdoc_agents.agents.extractor import ExtractorAgent
from dialdoc_agents.models.extractor_settings import ExtractorSettings


class BertAgent(ExtractorAgent):
    defaults = ExtractorSettings(encoder="google-bert/bert-base-uncased")
