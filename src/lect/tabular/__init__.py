"""Nearest neighbours on mixed tables."""
