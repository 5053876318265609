"""Scores, intervals and submission files."""
