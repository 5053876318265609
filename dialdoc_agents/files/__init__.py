"""Readers for people's own files: documents, folders of them, and tables of dialogues."""
