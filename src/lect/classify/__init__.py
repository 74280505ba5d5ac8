"""Text classifiers, their comparison, and label shares."""
