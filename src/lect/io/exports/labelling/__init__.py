"""Tools that label or classify texts."""
