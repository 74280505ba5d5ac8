"""Simulated surveys whose places are states or polygons, or that ask one question."""

import json

import numpy as np
import polars as pl
import pytest
import shapely

import lect

POP = {"TX": 10, "NM": 90, "OK": 30, "CO": 70, "LA": 20, "AR": 45, "MO": 80, "NE": 95}


@pytest.fixture(scope="module")
def states():
    return pl.DataFrame({"state": list(POP), "pop (%)": list(POP.values())}).with_columns(
        (95 - pl.col("pop (%)")).alias("coke (%)")
    )


@pytest.fixture(scope="module")
def by_state(states, tmp_path_factory):
    path = tmp_path_factory.mktemp("areal") / "states.lect"
    lect.DialectModel(network=False).fit(states, counts="drink=pop (%),coke (%)").save(path)
    return lect.load(path)


def at(model, values, *spots):
    cells, on_map = model.grid.cells_at(*np.array(spots).T)
    assert on_map.all()
    return values[cells]


def test_a_state_is_mapped_whole_with_its_own_shares(by_state):
    texas = (32.8, -96.8), (29.8, -95.4), (35.2, -101.8), (30.9, -104.5), (26.3, -98.2)
    assert at(by_state, by_state.surface("drink", "pop"), *texas) == pytest.approx(0.1, abs=0.04)
    assert at(by_state, by_state.opacity("drink"), *texas).min() == 1
    assert not by_state.fitted.is_noise


def test_the_table_of_areas_gives_back_the_percentages(by_state):
    table = by_state.area_shares("states", "drink").drop_nulls("pop")
    found = dict(zip(table["code"], 100 * table["pop"], strict=True))
    assert found == pytest.approx(POP, abs=3)  # and nothing for Kansas, which lies among them
    assert table["other"].to_numpy() == pytest.approx(0.05, abs=0.01)


def test_errors_are_to_homes_all_over_an_area(by_state, states):
    tested = by_state.test(states, counts="drink=pop (%),coke (%)").to_dict()
    assert tested["coverage_80"] == pytest.approx(0.8, abs=0.08)
    assert by_state.locate({"drink": "coke"}).region_km2 > 100_000


def test_a_users_polygons_are_mapped_whole(tmp_path):
    boxes = {"west": (8, 49, 9, 51), "middle": (9, 49, 12, 51), "east": (12, 49, 12.4, 51)}
    features = [
        {"geometry": shapely.box(*box).__geo_interface__, "properties": {"name": name}}
        for name, box in boxes.items()
    ]
    path = tmp_path / "areas.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    survey = {"name": list(boxes), "pct_bap": [90, 20, 70]}
    model = lect.DialectModel(network=False).fit(survey, sites=path, counts="roll=pct_bap")
    corners = at(model, model.surface("roll", "bap"), (49.1, 9.2), (50.9, 11.7))
    assert corners == pytest.approx(0.2, abs=0.04)
    table = model.area_shares(path, "roll")
    assert table["bap"].to_list() == pytest.approx([0.9, 0.2, 0.7], abs=0.04)
    assert table["commonest answer"].to_list() == ["bap", None, "bap"]


@pytest.mark.parametrize("spread", [0, 0.3])
def test_one_question_in_a_few_towns_is_noise_only_if_it_is(spread):
    random = np.random.default_rng(0)
    spots = random.uniform((49.55, 5.9), (49.85, 6.3), (12, 2))
    chance = np.repeat(0.5 + spread * (-1) ** np.arange(12), 60)
    lat, lon = np.repeat(spots, 60, axis=0).T
    survey = {"lat": lat, "lon": lon, "q": np.where(random.random(720) < chance, "pop", "soda")}
    assert lect.DialectModel(network=False).fit(survey).fitted.is_noise == (spread == 0)


def test_a_small_country_is_mapped_and_a_neighbour_without_data_is_not():
    survey = {"country": ["Germany", "Austria", "Luxembourg"], "pct_a": [90, 50, 10]}
    model = lect.DialectModel(network=False).fit(survey, counts="q=pct_a")
    table = model.area_shares("countries", "q").drop_nulls("a")
    found = dict(zip(table["code"], table["a"], strict=True))
    assert found == pytest.approx({"DE": 0.9, "AT": 0.5, "LU": 0.1}, abs=0.06)
