import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import shapely
from matplotlib.colors import to_rgb

import lect
from lect import LectError
from lect.io.storage.modelfile import read_model, write_model
from lect.report.dialect import colours, draw_map
from lect.report.dialect.layers import answer_layer, question_layer

STORED = Path(__file__).parent / "stored" / "dialect-1.lect"
HOSTILE = "</script><img src=x onerror=alert(1)> $a_b$"


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    stored, path = read_model(STORED, ["dialect"]), tmp_path_factory.mktemp("maps") / "model.lect"
    stored.metadata["questions"][0]["text"] = stored.metadata["questions"][0]["answers"][0] = (
        HOSTILE
    )
    write_model(path, "dialect", stored.metadata, stored.arrays)
    return lect.load(path)


def test_a_place_takes_the_colour_of_its_commonest_answer(us_model):
    layer = question_layer(us_model, "drink")
    names, colours = zip(*layer.swatches, strict=True)
    cells = us_model.grid.cells_at(np.array([40.7, 42.3, 33.7]), np.array([-74, -83, -84.4]))[0]
    inks, found = 1 - np.array(list(map(to_rgb, colours))), 1 - layer.colours[cells]
    nearest = (found @ (inks / np.linalg.norm(inks, axis=1, keepdims=True)).T).argmax(axis=1)
    assert [names[index] for index in nearest] == ["soda", "pop", "coke"]


def test_geojson_puts_shares_where_they_belong(us_model, tmp_path):
    lect.write_map(us_model, tmp_path / "map.geojson", "drink")
    collection = json.loads((tmp_path / "map.geojson").read_text())
    squares = [shapely.geometry.shape(feature["geometry"]) for feature in collection["features"]]
    for lon, lat, answer in ((-83.1, 42.4, "pop"), (-149.9, 61.3, "soda")):
        (cell,) = np.flatnonzero(shapely.contains_xy(squares, lon, lat))
        share = collection["features"][cell]["properties"][f"share: {answer}"]
        assert share == pytest.approx(us_model.surface("drink", answer)[cell], abs=1e-4)
    assert "Simulated" in collection["source"]


def test_an_svg_keeps_wording_as_text_and_says_that_it_is_simulated(hostile, tmp_path):
    lect.write_map(hostile, tmp_path / "map.svg", "drink", "pop", age=70)
    svg = (tmp_path / "map.svg").read_text()
    assert "&lt;/script&gt;" in svg
    assert "<img" not in svg
    assert "Simulated" in svg
    assert "and over" in svg


def test_an_unknown_format_is_refused(hostile, tmp_path):
    with pytest.raises(LectError, match=r"\.geojson"):
        lect.write_map(hostile, tmp_path / "map.bmp", "drink")


def test_the_atlas_works_offline_in_a_browser(hostile, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    lect.write_atlas(hostile, tmp_path / "atlas.html", regions=3)
    with playwright.sync_playwright() as driver:
        try:
            browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        except playwright.Error:
            pytest.skip("no Chromium is installed")
        page, problems = browser.new_page(), []
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on(
            "request", lambda request: request.url.startswith("http") and problems.append(request)
        )
        page.goto((tmp_path / "atlas.html").as_uri())
        page.wait_for_selector("#thumbnails button")
        for typed in ("y’all", "YALL"):
            page.fill("#search", typed)
            assert "“y'all”" in page.text_content("#question-about")
        page.fill("#search", "zzz")
        assert "No answer or question" in page.text_content("#found")
        page.fill("#search", "onerror")
        assert page.text_content("#question-text") == HOSTILE
        page.locator("#answers").get_by_role("button", name="coke").click()
        assert "“coke”" in page.text_content("#question-about")
        page.hover("#question-map canvas")
        assert "%" in page.text_content("#question-map .tip")
        page.select_option("#city", label="Houston, TX")
        assert ", TX" in page.text_content("#alike-text").partition("Most like it")[2][:40]
        assert page.locator(".cards h3").count() == 3
        assert problems == []


@pytest.fixture(scope="module")
def atlas_survey(small_survey):
    """Most say something of their own; and in the east nobody was asked `west`."""
    frame = small_survey(120, 2, noise=0)
    row, north = pl.int_range(pl.len()), pl.col("lat") > 49.7
    said = pl.when(north).then(pl.lit("bap")).otherwise(pl.lit("cob"))
    return frame.with_columns(
        place=pl.format("site {}", row),
        roll=pl.when(row % 3 == 0).then(said).otherwise(pl.format("{}|x{}", row * 7919, row)),
        west=pl.when(pl.col("lon") < 6.05).then(said),
        hen=pl.when(north).then(pl.lit("kɪpə")).otherwise(pl.lit("kɪpən / kiːpə")),
    )


@pytest.fixture(scope="module")
def atlas_model(atlas_survey):
    return lect.DialectModel(k=20, sigma_km=3, alpha=0.3).fit(atlas_survey)


def test_the_pooled_rest_is_never_drawn_even_where_it_is_commonest(atlas_model):
    question = atlas_model.questions["roll"]
    assert (atlas_model.shares("roll").argmax(axis=0) == question.other).mean() > 0.7
    assert {name for name, _ in question_layer(atlas_model, "roll").swatches} == {"bap", "cob"}
    found = atlas_model.locate({"roll": "other", "q0": "yes"})
    assert found.clues[-1].answer == "other" != found.most_similar[0].clue.answer


def test_no_data_is_grey_and_never_the_colour_of_zero(atlas_model):
    grid, layer = atlas_model.grid, answer_layer(atlas_model, "west", "bap")
    east, south = grid.cells_at(np.array([49.7, 49.6]), np.array([6.28, 5.95]))[0]
    assert layer.colours[east] == pytest.approx(to_rgb(colours.NO_DATA), abs=0.01)
    assert layer.colours[south] == pytest.approx(to_rgb(colours.ZERO), abs=0.08)
    assert np.abs(layer.colours[east] - layer.colours[south]).max() > 0.08


def test_an_answer_keeps_its_colour_from_map_to_map(us_model, atlas_model):
    for question in us_model.questions:
        young, old = (question_layer(us_model, question.id, age=age).swatches for age in (18, 75))
        assert young == old and len({colour for _, colour in old}) == len(old)
    for first, second in (("q0", "q1"), ("roll", "west")):
        assert dict(question_layer(atlas_model, first).swatches) == dict(
            question_layer(atlas_model, second).swatches
        )
    pop = dict(question_layer(us_model, "drink").swatches)["pop"]
    assert pop in answer_layer(us_model, "drink", "pop").scale.stops


def test_title_palette_size_crop_and_labels(us_model):
    style = {"title": "Fizz", "palette": "pop=#123456", "width": 5, "height": 6}
    figure = draw_map(us_model, "drink", crop="Ohio,MI", labels=["Toledo, OH"], **style)
    page, axes = figure.axes
    assert tuple(figure.get_size_inches()) == (5, 6) and page.texts[0].get_text() == "Fizz"
    assert to_rgb("#123456") in [patch.get_facecolor()[:3] for patch in page.patches]
    assert [text.get_text() for text in axes.texts] == ["Toledo"]
    boxed = draw_map(us_model, "drink", crop=(-90, 38, -80, 47), labels=0).axes[1]
    assert np.ptp(axes.get_xlim()) < us_model.grid.width / 4 > np.ptp(boxed.get_xlim())
    assert not boxed.texts
    for wrong, cause in (
        ({"palette": "reddish"}, "is neither"),
        ({"palette": "popp=red"}, "Did you mean 'pop'"),
        ({"crop": "Ohioo"}, "Did you mean 'Ohio'"),
        ({"crop": "0,40,10,50"}, "shows nothing"),
        ({"crop": "France"}, "off the model's map"),
        ({"width": 900}, "in inches"),
        ({"labels": ["Springfield"]}, "Can't tell where"),
    ):
        with pytest.raises(LectError, match=cause):
            draw_map(us_model, "drink", **wrong)


def test_shares_by_state_are_the_means_of_their_cells(us_model, tmp_path):
    from lect.geo.outlines import states

    table, grid = us_model.area_shares("states", "drink"), us_model.grid
    assert table.height == 51 and table["fips"][0] == "01"
    known = table.drop_nulls()
    assert known.select(
        pl.sum_horizontal(us_model.questions["drink"].answers)
    ).to_series().to_numpy() == pytest.approx(1, abs=1e-3)
    shapes, names = states()
    for code, commonest in (("TX", "coke"), ("MN", "pop"), ("CA", "soda")):
        inside = shapely.contains_xy(shapes[names["code"].index_of(code)], grid.lon, grid.lat)
        weights = us_model.fitted.locator.surfaces.density[inside]
        expected = np.average(us_model.surface("drink", commonest)[inside], weights=weights)
        (row,) = table.filter(code=code).to_dicts()
        assert (row["commonest answer"], row[commonest]) == (
            commonest,
            pytest.approx(expected, abs=0.02),
        )
    lect.write_map(us_model, tmp_path / "states.geojson", "drink", areas="states")
    features = json.loads((tmp_path / "states.geojson").read_text())["features"]
    assert [feature["properties"] for feature in features] == table.to_dicts()


def test_own_polygons_keep_their_rows_and_are_blank_without_data(atlas_model, tmp_path):
    boxes = {
        "tiny": (5.95, 49.8, 5.951, 49.801),
        "east": (6.25, 49.6, 6.3, 49.8),
        "far": (9, 9, 10, 10),
    }
    features = [
        {
            "type": "Feature",
            "properties": {"name": name},
            "geometry": shapely.geometry.mapping(shapely.box(*box)),
        }
        for name, box in boxes.items()
    ]
    (path := tmp_path / "own.geojson").write_text(
        json.dumps({"type": "FeatureCollection", "features": features})
    )
    table = atlas_model.area_shares(path, ["west", "q0"])
    assert table["west: commonest answer"].to_list() == ["bap", None, None]
    assert table["q0: yes"].is_null().to_list() == [False, False, True]


def test_regions_export_as_polygons_where_they_really_are(us_model, tmp_path):
    names = lect.report.dialect.write_regions(us_model, tmp_path / "regions.geojson")
    features = json.loads((tmp_path / "regions.geojson").read_text())["features"]
    shapes = [shapely.geometry.shape(feature["geometry"]) for feature in features]
    for lat, lon in ((39.1, -94.6), (33.7, -84.4), (61.3, -149.5)):
        (found,) = np.flatnonzero(shapely.contains_xy(shapes, lon, lat))
        cell = us_model.grid.cells_at(np.array([lat]), np.array([lon]))[0][0]
        assert (
            features[found]["properties"]["region"] == names[us_model.fitted.regions.of_cell[cell]]
        )


def test_distances_between_sites_by_answers_and_by_edit_distance(atlas_model):
    sites = {
        "place": ["a", "b", "c", "c"],
        "lat": [49.6, 49.7, 49.8, 49.8],
        "lon": [6.0] * 4,
        "q0": ["yes", "no", "yes", "no"],
        "hen": ["kɪpə", "kiːpən", None, None],
    }
    found = atlas_model.site_answers(sites)
    # kɪpə to kiːpən is one substitution and one insertion, in five segments.
    expected = [[0, (1 + 2 / 5) / 2, 0.25], [0.7, 0, 0.25], [0.25, 0.25, 0]]
    assert found.distances().columns == ["place", "a", "b", "c"]
    np.testing.assert_allclose(found.distances().drop("place"), expected)
    assert found.counts("q0").tolist()[2] == [1, 1]


def test_scaling_recovers_points_from_their_distances():
    from scipy.spatial.distance import pdist, squareform

    from lect.dialect.sites import classical_scaling

    apart = pdist(np.random.default_rng(0).normal(size=(12, 3)))
    points, fit = classical_scaling(squareform(apart))
    np.testing.assert_allclose(pdist(points), apart)
    assert fit == pytest.approx(1)


def test_sites_show_on_a_map_only_when_the_survey_is_given(atlas_model, atlas_survey, tmp_path):
    sites, north = atlas_model.site_answers(atlas_survey), tmp_path / "north.geojson"
    north.write_text(shapely.to_geojson(shapely.box(5, 49.7, 7, 51)))
    assert not draw_map(atlas_model, "west").axes[1].collections
    (circles,) = draw_map(atlas_model, "west", sites=sites).axes[1].collections
    assert len(circles.get_paths()) == atlas_survey["west"].count()
    (clipped,) = draw_map(atlas_model, "q0", sites=sites, areas=north).axes[1].collections
    assert len(clipped.get_paths()) == pytest.approx((atlas_survey["lat"] > 49.7).sum(), abs=3)
    lect.write_atlas(atlas_model, tmp_path / "atlas.html", sites=sites)
    assert "scaling of 120 sites" in (tmp_path / "atlas.html").read_text()


def test_the_map_fades_where_it_ends_inland_but_not_at_a_coast(us_model, small_survey):
    from lect.geo.projection import edge_fade

    coastal = us_model.grid.cells_at(np.array([25.8, 42.4, 34]), np.array([-80.2, -71, -118.4]))[0]
    assert edge_fade(us_model.grid)[coastal].tolist() == [1, 1, 1]
    cluster = small_survey(60, 2).with_columns(pl.col("lon") + 4)  # in the middle of Germany
    kept = cluster.filter((pl.col("lat") - 49.7) ** 2 + (pl.col("lon") - 10.1) ** 2 < 0.15**2)
    model = lect.DialectModel(k=30, sigma_km=50, alpha=0.1).fit(
        pl.concat([kept, kept.with_columns(pl.col("lat") + 0.01)])
    )
    assert model.opacity().min() < 0.15 and model.opacity().max() == 1
