"""Packing trained models as small zoo entries, and installing them."""
