"""A table's columns: their types, and their encoding as floats."""
