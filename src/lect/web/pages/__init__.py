"""A page per kind of model."""
