"""Chats as people hold them: in the terminal, logged, rated, and turned into training data."""
