"""Fast paths: polars parses a block of lines once it is proved regular, as polars is lenient."""
