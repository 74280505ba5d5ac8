"""Pooling the analyses of several imputations."""
