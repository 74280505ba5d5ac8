import json

import numpy as np
import polars as pl
import pytest
import shapely

from lect import LectError
from lect.geo import outlines, places
from lect.geo.features import read_areas
from lect.geo.names import find_town, from_names
from lect.geo.sites import read_sites
from lect.geo.sphere import distance_km, mean_position, unit_vectors


def misses(found, expected):
    return distance_km(unit_vectors(found.lat, found.lon), unit_vectors(*np.array(expected).T))


def test_the_mean_of_longitudes_across_the_antimeridian_is_180():
    assert abs(mean_position(unit_vectors([0, 0], [179.9, -179.9]))[1]) == pytest.approx(180)


def test_paris_to_london():
    paris, london = unit_vectors(48.8566, 2.3522), unit_vectors(51.5074, -0.1278)
    assert distance_km(paris, london) == pytest.approx(343.5, abs=0.5)


def test_swapped_coordinates_are_named_as_such():
    with pytest.raises(LectError, match=r"Row 2 has -122.3 in 'lat'.*swapped"):
        places.from_coordinates(pl.Series("lat", ["-71", "-122.3"]), pl.Series("lon", ["42", "47"]))


def test_a_longitude_out_of_range_is_an_error():
    with pytest.raises(LectError, match="range -180 to 180"):
        places.from_coordinates(pl.Series("lat", [40.0]), pl.Series("lon", [-712.0]))


def test_coordinates_as_typed():
    lat = pl.Series(["42,5", "33,9° S", "", "0", "10"])
    found = places.from_coordinates(lat, pl.Series(["71,1 W", "151,2°E", "3", "0", "NA"]))
    np.testing.assert_array_equal(found.lat, [42.5, -33.9, np.nan, np.nan, np.nan])
    np.testing.assert_array_equal(found.lon[:2], [-71.1, 151.2])


def test_zip_codes_as_spreadsheets_save_them():
    spellings = ["02134", "2134", "2134.0", " 02134-1234", "021341234", "2,134"]
    assert misses(places.from_zip_codes(pl.Series(spellings)), [(42.357, -71.13)]).max() < 3
    assert places.from_zip_codes(pl.Series([2134])).found.all()


def test_unknown_zip_codes_are_counted():
    found = places.from_zip_codes(pl.Series(["00000", "K1A 0B1", "00000", None, "60601"]))
    assert found.found.tolist() == [False, False, False, False, True]
    assert found.unresolved == {"00000": 2, "K1A 0B1": 1}


def test_towns_in_many_spellings():
    towns = {
        "Portland, OR": (45.52, -122.68),
        "portland maine": (43.66, -70.26),
        "SaintLouis, Missouri": (38.63, -90.2),
        "New York": (40.71, -74.01),
        "Chicago": (41.85, -87.65),
        "Paris, TX, USA": (33.66, -95.56),
        "Paris, France": (48.85, 2.35),
        "London, Ontario": (42.98, -81.23),
        "München": (48.14, 11.58),
        "Bloomingdale, NY": (44.4, -74.08),
    }
    assert misses(from_names(pl.Series(list(towns))), list(towns.values())).max() < 15


def test_ambiguous_and_unknown_towns_are_listed_not_guessed():
    names = ["Springfield", "Springfield", "Springfield, IL", "Xyzzyville", "London", "Austin", ""]
    found = from_names(pl.Series(names))
    assert found.found.tolist() == [False, False, True, False, False, True, False]
    assert found.ambiguous == {"Springfield": 2, "London": 1}
    assert found.unresolved == {"Xyzzyville": 1}


def test_the_other_towns_tell_the_country():
    british = pl.Series(["Newcastle upon Tyne", "Huddersfield", "Milton Keynes", "Perth"])
    assert from_names(british).lat[3] == pytest.approx(56.4, abs=0.1)
    assert from_names(pl.Series(["Perth"]), "Australia").lat[0] == pytest.approx(-32, abs=0.1)
    with pytest.raises(LectError, match="Did you mean 'Australia'"):
        from_names(pl.Series(["Perth"]), "Austrlia")


AMERICAN = ["Chicago", "Boston", "Houston", "Denver", "Seattle", "Miami", "Tulsa", "Omaha"]


def test_a_state_or_country_among_towns_is_never_a_namesake_town():
    wide = ["Delaware", "Wyoming", "Indiana", "Oklahoma", "Washington", "Scotland", "Mexico"]
    found = from_names(pl.Series([*AMERICAN, *wide, "USA", "none", "Delaware, OH", "Ontario, CA"]))
    assert found.found.tolist() == [True] * 8 + [False] * 9 + [True] * 2
    assert set(wide) <= set(found.areas)
    assert found.lon[-2:] == pytest.approx([-83.1, -117.7], abs=0.1)


def test_a_column_of_states_puts_each_inside_its_state():
    shapes, states = outlines.states()
    for names in (states["name"], states["code"]):
        found = from_names(names, of_areas=True)
        assert (shapely.distance(shapes, shapely.points(found.lon, found.lat)) < 0.05).all()
    countries = from_names(pl.Series(["Deutschland", "España", "Georgia", "Suomi"]))
    assert misses(countries, [(51, 10), (40, -3.5), (42, 44), (61.5, 25)]).max() < 120


def test_counties_abbreviations_and_native_names_qualify_a_town():
    towns = {
        "Leeds, Yorkshire": (53.8, -1.55),
        "Newport, Isle of Wight": (50.7, -1.29),
        "Slough, Berks": (51.51, -0.59),
        "Reading, Berkshire": (51.46, -0.97),
        "Salem, Mass.": (42.52, -70.9),
        "Springfield, Sangamon County, IL": (39.8, -89.64),
        "Maastricht, Netherlands": (50.85, 5.69),
        "Bergen, Noord-Holland": (52.67, 4.7),
        "Halle, NRW": (52.06, 8.36),
        "Berlin, Deutschland": (52.52, 13.41),
        "Valencia, España": (39.47, -0.38),
        "Cork, Co. Cork": (51.9, -8.47),
    }
    assert misses(from_names(pl.Series(list(towns))), list(towns.values())).max() < 10


def test_the_country_is_obeyed_and_otherwise_settled_by_all_names():
    found = from_names(pl.Series(["London", "Paris", "Tokyo", "Paris, France"]), "Canada")
    assert found.lon[[0, 1, 3]] == pytest.approx([-81.2, -80.4, 2.35], abs=0.1)
    assert found.unresolved == {"Tokyo": 1}
    british = from_names(pl.Series(["Perth", "Stoke", "Manchester", "Leeds", "Boston", "Hull"]))
    assert (british.lat > 52).all() and (british.lon > -4).all()
    capitals = from_names(pl.Series(["London", "Paris", "Berlin", "Cairo", "Lima", "Tokyo"]))
    assert capitals.lon == pytest.approx([-0.1, 2.3, 13.4, 31.2, -77, 139.7], abs=0.1)
    assert find_town("Perth") is None and find_town("Perth", "GB").lat > 56


def test_sites_match_exactly_then_loosely_then_by_a_postcodes_start():
    names = ["01067", "M14", "Ee", "EE", "Zürich", "Oost", "Oost"]
    sites = read_sites({"code": names, "Latitude": [1, 2, 3, 4, 5, 6, 7], "lng": [9] * 7})
    found = sites.locate(pl.Series(["1067.0", "m14 5rb", "EE", " zurich", "Oost", "M1 4AB", None]))
    np.testing.assert_array_equal(found.lat, [1, 2, 4, 5, np.nan, np.nan, np.nan])
    assert (found.ambiguous, found.unresolved) == ({"Oost": 1}, {"M1 4AB": 1})


def test_sites_come_as_kml_geojson_or_geonames_postcodes(tmp_path):
    point = (
        "<Placemark><name>Ee</name><Point><coordinates>6.1,53.3,0</coordinates></Point></Placemark>"
    )
    ring = "<LinearRing><coordinates>0,0 9,0 9,60 0,0</coordinates></LinearRing>"
    polygon = f"<Polygon><outerBoundaryIs>{ring}</outerBoundaryIs></Polygon>"
    outline = f"<Placemark><name>Ee</name>{polygon}</Placemark>"
    square = shapely.geometry.mapping(shapely.box(6, 53.2, 6.2, 53.4))
    files = {
        "a.kml": f'<kml xmlns="http://earth.google.com/kml/2.2"><Folder>{outline}{point}</Folder></kml>',
        "a.geojson": json.dumps({"type": "Feature", "geometry": square, "properties": {"n": "Ee"}}),
        "NL.txt": "NL\t9131\tEe\tFriesland\t02\t\t\t\t\t53.3\t6.1\t6\n" * 2,
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content)
        found = read_sites(tmp_path / name).locate(pl.Series(["Ee"]))
        assert (found.lat[0], found.lon[0]) == pytest.approx((53.3, 6.1)), name
    for name, content, cause in (
        ("b.kml", "<kml><Placemark>", "not valid KML"),
        ("c.kml", "<kml/>", "no points or polygons"),
        ("b.geojson", "[1]", "not valid GeoJSON"),
        ("c.geojson", '{"type": "Point", "coordinates": [155000, 463000]}', "WGS 84"),
        ("b.csv", "name,north\nEe,53\n", "lat and lon"),
    ):
        (tmp_path / name).write_text(content)
        with pytest.raises(LectError, match=cause):
            read_sites(tmp_path / name)


def test_a_geopackage_in_a_national_grid_comes_in_degrees(tmp_path):
    raw = pytest.importorskip("pyogrio.raw")
    square = shapely.to_wkb([shapely.box(154_000, 462_000, 156_000, 464_000)])
    names = [np.array(["Amersfoort"], object)]
    raw.write(
        str(tmp_path / "a.gpkg"), square, names, ["name"], geometry_type="Polygon", crs="EPSG:28992"
    )
    found = read_areas(tmp_path / "a.gpkg")
    assert found.properties["name"].to_list() == ["Amersfoort"]
    assert found.shapes[0].centroid.coords[0] == pytest.approx((5.387, 52.155), abs=0.002)
