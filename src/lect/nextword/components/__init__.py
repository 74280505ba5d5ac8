"""The components that are mixed with the n-grams."""
