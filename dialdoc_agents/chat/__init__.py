"""Conversations about documents, and their evaluation by people."""
