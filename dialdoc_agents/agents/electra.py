"""`-m dialdoc/electra`: the extractor on a ELECTRA encoder."""

from dialdoc_agents.agents.extractor import ExtractorAgent
from dialdoc_agents.models.extractor_settings import ExtractorSettings


class ElectraAgent(ExtractorAgent):
    defaults = ExtractorSettings(encoder="google/electra-base-discriminator")
