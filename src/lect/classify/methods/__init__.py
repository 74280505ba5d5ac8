"""The learning methods, each giving held-out scores and a final scorer."""
