import numpy as np
import polars as pl
import pytest
import shapely

from lect.geo.layout import lay_grid
from lect.geo.outlines import land
from lect.geo.projection import cell_corners
from lect.geo.towns import towns

ABROAD = np.array([(35.7, 139.7), (51.5, -0.1), (-33.9, 151.2), (-23.5, -46.6)])


def homes(country=None, count=300):
    known = towns() if country is None else towns().filter(pl.col("country") == country)
    return known.head(count).select("lat", "lon").unique(maintain_order=True).to_numpy()


def grid_of(points, cells=800):
    return lay_grid(*points.T.copy(), np.ones(len(points), np.int64), cells)


def on_map(grid, points):
    return grid.cells_at(*np.array(points).T)[1]


def test_every_large_country_is_whole():
    spots = {
        "RU": (56, 60),
        "US": (39, -98),
        "FJ": (-17.8, 178),
        "LU": (49.7, 6.1),
        "BR": (-9, -50),
    }
    masses = land().under(*np.array(list(spots.values()), float).T)
    assert land().countries[masses].tolist() == list(spots)
    assert shapely.area(land().polygons[masses[0]]) > 2500


def test_the_us_has_alaska_and_hawaii_as_insets_and_nobody_abroad():
    far = [(61.2, -149.9), (58.3, -134.4), (21.3, -157.9)]
    grid = grid_of(np.vstack([homes("US"), far, ABROAD]))
    assert len(grid.panels) == 3
    assert on_map(grid, [*far, (47.5, -110.0)]).all()
    assert not on_map(grid, ABROAD).any()
    assert 5000 < grid.span_km < 6200
    assert len(set(zip(grid.row, grid.column, strict=True))) == len(grid)
    # The lower 48 states cover 7.8 million km², and coastal cells reach into the sea.
    assert 7.8e6 < grid.area_km2[grid.panel == 0].sum() < 9e6
    assert grid.cities[0] == "New York City, NY"
    outlines = shapely.polygons(cell_corners(grid))
    assert shapely.contains_xy(outlines, grid.lon, grid.lat).all()
    assert shapely.is_ccw(shapely.get_exterior_ring(outlines)).all()


def test_the_grid_follows_a_small_country():
    grid = grid_of(np.vstack([homes("LU"), ABROAD]))
    assert grid.span_km < 130
    assert grid.cell_km == pytest.approx((2586 / 800) ** 0.5, rel=0.15)


def test_a_regional_survey_keeps_to_its_region():
    texas = towns().filter(pl.col("division") == "TX").head(200).select("lat", "lon").to_numpy()
    grid = grid_of(np.vstack([texas, [(40.7, -74.0), (47.6, -122.3)]]))
    assert grid.span_km < 1900
    assert on_map(grid, texas).mean() > 0.97


def test_a_survey_across_the_antimeridian():
    points = np.array([(-18.1, 178.4), (-17.6, 177.5), (-16.4, 179.4), (-16.8, -179.95)])
    grid = grid_of(points)
    assert grid.span_km < 600
    assert on_map(grid, points).all()


def test_a_survey_of_the_world():
    tahiti_fiji_samoa = [(-17.5, -149.6), (-18.1, 178.4), (-13.8, -171.8)]
    points = np.vstack([homes(count=60), tahiti_fiji_samoa])
    grid = grid_of(points)
    assert grid.panels[0].world
    assert on_map(grid, points).all()
    assert np.isfinite(cell_corners(grid)).all()


@pytest.mark.parametrize("centre", [(51.5, -0.1), (0.5, -30.0)], ids=["a city", "at sea"])
def test_a_survey_finer_than_the_outlines(centre):
    points = centre + np.random.default_rng(0).uniform(-0.02, 0.02, (60, 2))
    grid = grid_of(points)
    assert on_map(grid, points).all()
    assert grid.cell_km < 0.5


def test_blurring_equals_the_plain_sum():
    grid = grid_of(homes("LU"), 100)
    values = np.random.default_rng(0).random((2, len(grid)))
    squares = ((grid.xy[:, None] - grid.xy) ** 2).sum(axis=2)
    np.testing.assert_allclose(grid.blur(values, 1.5), values @ np.exp(-squares / 4.5), atol=1e-6)


def test_a_well_covered_province_is_not_the_main_map_of_a_national_survey():
    province = towns().filter(country="CA", division="NS").head(40).select("lat", "lon").to_numpy()
    grid = grid_of(np.unique(np.vstack([homes("CA"), province]), axis=0))
    assert len(grid.panels) == 1
    assert on_map(grid, [(49.3, -123.1), (43.7, -79.4), (44.7, -63.6)]).all()
