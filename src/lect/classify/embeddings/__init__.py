"""Learning from sentence embeddings, alone and stacked with n-grams."""
