"""Conversations grounded in a document."""
