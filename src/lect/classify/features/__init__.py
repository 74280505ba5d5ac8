"""From texts to weighted features."""
