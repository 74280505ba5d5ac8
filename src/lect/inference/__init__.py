"""Random samples, and valid shares from partly labelled data. It takes predictions, not a model."""
