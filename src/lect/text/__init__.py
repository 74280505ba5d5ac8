"""Tokens, n-gram features, weighting and dictionaries."""
