"""Documents, dialogues and their readers."""
