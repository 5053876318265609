"""The error analysis that `dialdoc report` writes."""
