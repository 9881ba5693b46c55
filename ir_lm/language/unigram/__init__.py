"""Distributions over single words."""
