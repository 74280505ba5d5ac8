"""Which rows of a sheet are its header, observations and footer."""
