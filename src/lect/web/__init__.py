"""The pages and JSON API of `lect serve`."""
