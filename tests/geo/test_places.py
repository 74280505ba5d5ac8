import numpy as np
import polars as pl
import pytest

from lect import LectError
from lect.geo import places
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
    assert misses(places.from_names(pl.Series(list(towns))), list(towns.values())).max() < 15


def test_ambiguous_and_unknown_towns_are_listed_not_guessed():
    names = ["Springfield", "Springfield", "Springfield, IL", "Xyzzyville", "London", "Austin", ""]
    found = places.from_names(pl.Series(names))
    assert found.found.tolist() == [False, False, True, False, False, True, False]
    assert found.ambiguous == {"Springfield": 2, "London": 1}
    assert found.unresolved == {"Xyzzyville": 1}


def test_the_other_towns_tell_the_country():
    british = pl.Series(["Newcastle upon Tyne", "Huddersfield", "Milton Keynes", "Perth"])
    assert places.from_names(british).lat[3] == pytest.approx(56.4, abs=0.1)
    assert places.from_names(pl.Series(["Perth"]), "Australia").lat[0] == pytest.approx(
        -32, abs=0.1
    )
    with pytest.raises(LectError, match="Did you mean 'Australia'"):
        places.from_names(pl.Series(["Perth"]), "Austrlia")
