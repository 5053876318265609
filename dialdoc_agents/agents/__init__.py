"""ParlAI adapters, also installed as `parlai.agents.dialdoc`."""
