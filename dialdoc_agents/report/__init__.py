"""Error analysis: predictions as one HTML page."""
