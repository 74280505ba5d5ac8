"""A study's project folder, and the work that is done in it."""
