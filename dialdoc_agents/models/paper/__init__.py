"""The published reader."""
