"""Training dialogues that are generated from documents alone."""
