"""Readers of tables: a module per format, and finding a sheet's header and footer."""
