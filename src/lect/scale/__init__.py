"""Positions of texts on one latent scale."""

from lect.scale.place import scale_texts
from lect.scale.result import Scaling

__all__ = ["Scaling", "scale_texts"]
