"""Dialect maps, the atlas and the training report."""

from lect.report.dialect.atlas import write_atlas
from lect.report.dialect.maps import draw_location, draw_map, write_map, write_regions

__all__ = ["draw_location", "draw_map", "write_atlas", "write_map", "write_regions"]
