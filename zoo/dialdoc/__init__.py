"""Trained assistants, installed as `parlai.zoo.dialdoc`."""
