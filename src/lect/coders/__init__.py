"""Agreement between coders, and merging of their codes."""
