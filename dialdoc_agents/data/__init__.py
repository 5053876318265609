"""Dialogues and their sources."""
