"""Moved to parts.py."""

from dialdoc_agents.documents.readers.parts import BULLET, clean

__all__ = ["BULLET", "clean"]
