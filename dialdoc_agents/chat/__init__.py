"""Finding and judging the answer to a chat turn."""
