"""Places, projections, grids and outlines."""
