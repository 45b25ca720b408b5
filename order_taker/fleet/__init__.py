"""Carries the host's requests to workers on other machines. Only `engine.py` knows Temporal."""
