"""Running downloaded models: sentence encoders and language models."""
