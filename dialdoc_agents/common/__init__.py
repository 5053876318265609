"""What every part shares: errors, limits, options and safe storage."""
