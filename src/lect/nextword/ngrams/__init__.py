"""Counting, smoothing and indexing n-grams."""
