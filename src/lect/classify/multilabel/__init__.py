"""Texts that may have several labels."""
