"""The optimiser, checkpoints, ranks and recipes, for every trainable model."""
