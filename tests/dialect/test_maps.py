import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import shapely
from matplotlib.colors import to_rgb

import lect
from lect import LectError
from lect.io.storage.modelfile import read_model, write_model
from lect.report.dialect.layers import question_layer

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
        page.fill("#search", "onerror")
        page.locator("#thumbnails button:visible").click()
        assert page.text_content("#question-text") == HOSTILE
        page.get_by_role("button", name="coke").click()
        assert "“coke”" in page.text_content("#question-about")
        page.hover("#question-map canvas")
        assert "%" in page.text_content("#question-map .tip")
        page.select_option("#city", label="Houston, TX")
        assert ", TX" in page.text_content("#alike-text").partition("Most like it")[2][:40]
        assert page.locator(".cards h3").count() == 3
        assert problems == []
