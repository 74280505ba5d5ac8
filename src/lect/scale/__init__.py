"""Positions of texts on a latent scale."""
