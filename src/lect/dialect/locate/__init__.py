"""Locating a speaker, and choosing the next question."""
