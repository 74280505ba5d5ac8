"""Label aggregation: one label per item from several coders."""
