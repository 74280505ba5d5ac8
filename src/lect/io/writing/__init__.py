"""Writers of tables: a module per format."""
