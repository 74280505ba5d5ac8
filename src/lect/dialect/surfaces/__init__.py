"""Each answer's smoothed share over the map."""
