"""`-m dialdoc/electra`: the extractor on a ELECTRA encoder."""

from dialdoc_agents.agents.extractor import ExtractorAgent
from dialdoc_agents.grounding.settings import ExtractorSettings


class ElectraAgent(ExtractorAgent):
    defaults = ExtractorSettings(encoder="google/electra-base-discriminator")
