"""The default reader: a shortlist, then one window."""
