"""Dialect maps and locating a speaker."""
