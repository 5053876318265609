"""Documents, their typed units, and spans of them."""
