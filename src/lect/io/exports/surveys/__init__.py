"""Survey platforms."""
