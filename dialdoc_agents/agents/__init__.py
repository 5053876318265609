"""ParlAI adapters, also installed as `parlai.agents.dialdoc`."""

from dialdoc_agents.agents.repairs import repair_parlai
from dialdoc_agents.agents.tracebacks import shorten_under_parlai

repair_parlai()
shorten_under_parlai()
