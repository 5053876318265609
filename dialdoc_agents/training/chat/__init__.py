"""Fits the chat's weights to labelled questions."""
