"""Exact nearest-neighbour search, ties, weights and votes."""
