"""From the text before the cursor to suggestions, as they should be written."""
