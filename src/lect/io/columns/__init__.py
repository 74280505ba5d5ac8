"""A column's cells as text, categories, numbers, dates and missing values."""
