"""Places, projections, grids and outlines."""

CREDIT = "Outlines: Natural Earth and US Census Bureau. Towns: GeoNames (CC BY 4.0)."
