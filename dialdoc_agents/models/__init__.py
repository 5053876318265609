"""Extractors and responders, and how they are loaded and run."""
