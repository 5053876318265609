"""Turning a span into a reply."""
