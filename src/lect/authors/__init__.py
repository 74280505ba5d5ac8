"""Authorship attribution."""
