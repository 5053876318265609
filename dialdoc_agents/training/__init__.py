"""What every trainable model shares: devices, optimiser, checkpoints and ranks."""
