"""Coding rounds."""
