"""Choosing the span that grounds the agent's next turn."""
