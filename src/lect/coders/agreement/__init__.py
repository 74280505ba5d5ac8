"""Inter-coder reliability."""
