import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import lect


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path, size = tmp_path_factory.mktemp("tables"), np.linspace(1.25, 9.75, 60).round(2)
    kinds = np.where(size > 5, "<i>big</i>", "small")
    table = pl.DataFrame({"body_size": size, "mass": (10 * size).round(), "kind": kinds})
    lect.NeighborsClassifier().fit(table, "kind").save(path / "kind.lect")
    lect.NeighborsRegressor().fit(table, "mass").save(path / "mass.lect")
    lect.NeighborsImputer().fit(table).save(path / "gaps.lect")
    return path


def test_the_form_gives_a_prediction_and_its_donors(serve, visit, folder):
    address = serve(folder / "kind.lect", folder / "gaps.lect").address
    page = visit(f"{address}/kind/")
    page.get_by_label("body size").fill("8,5")
    page.keyboard.press("Enter")
    expect(page.locator("#verdict")).to_have_text("<i>big</i>")
    expect(page.locator("#donors tbody td").first).to_have_text("<i>big</i>")
    page = visit(f"{address}/gaps/", phone=True)
    page.get_by_label("The column to fill").select_option("mass")
    page.get_by_label("body size", exact=True).fill("3")
    page.get_by_role("button", name="Predict").tap()
    expect(page.locator("#verdict")).to_have_text("30")
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_off_loopback_donors_and_extremes_show_only_if_the_host_asks(serve, folder):
    for shown in (False, True):
        client = serve(folder / "mass.lect", public=True, show_examples=shown)
        answer = client.post("/mass/api/explain", json={"row": {"body_size": 4.0}}).json()
        assert answer["predicted"] == pytest.approx(40, abs=1)
        assert bool(answer["donors"]) == ("9.75" in client.get("/mass/").text) == shown


def test_bad_rows_get_their_cause(serve, folder):
    client = serve(folder / "mass.lect")
    for row, cause in [
        ({"body_sise": 1}, "Did you mean 'body_size'"),
        ({"body_size": "tall"}, "should hold numbers"),
        ({"body_size": [1]}, "text, a number or null"),
        ({"body_size": 10**400}, "body_size"),
    ]:
        response = client.post("/mass/api/explain", json={"row": row})
        assert response.status_code == 400 and cause in response.json()["error"]


def test_uploads_are_predicted_or_filled(serve, folder):
    client, content = (
        serve(folder / "kind.lect", folder / "gaps.lect"),
        "body_size,mass,kind\n2.00,,small\n",
    )
    predicted, filled = (
        pl.read_csv(client.post(f"/{name}/api/table", content=content).content, infer_schema=False)
        for name in ("kind", "gaps")
    )
    assert predicted["predicted"].to_list() == ["small"]
    assert filled.row(0) == ("2.00", "20", "small")


def test_a_bad_value_clears_the_answer_and_back_restores_form_and_answer(serve, visit, folder):
    page = visit(f"{serve(folder / 'gaps.lect').address}/gaps/")
    page.get_by_label("The column to fill").select_option("mass")
    size = page.get_by_label("body size", exact=True)
    size.fill("3")
    expect(page.locator("#verdict")).to_have_text("30")
    page.get_by_role("link", name="lect").click()
    page.wait_for_url(lambda address: "gaps" not in address)
    page.go_back()
    expect(page.locator("#verdict")).to_have_text("30")
    expect(size).to_have_value("3")
    size.fill("tall")
    expect(page.locator("#remark")).to_contain_text("should hold numbers")
    expect(page.locator("#verdict")).to_be_hidden()
    expect(page.locator("#nearest")).to_be_hidden()
    page.problems.clear()


def test_notes_reach_the_visitor_and_not_the_host(serve, visit, folder, tmp_path, caplog):
    client = serve(folder / "mass.lect")
    answer = client.post("/mass/api/explain", json={"row": {"body_size": 2, "kind": "tiny"}}).json()
    assert "never saw" in answer["notes"][0]
    content = "body_size,kind\n2,très éloigné à côté\n3,small\n".encode("cp1252")
    (tmp_path / "mine.csv").write_bytes(content)
    page = visit(f"{client.address}/mass/")
    page.get_by_label("Table", exact=True).set_input_files(tmp_path / "mine.csv")
    page.get_by_role("button", name="Upload").click()
    expect(page.locator("#upload-notes p")).to_contain_text(["1252", "never saw"])
    assert "table.csv" not in page.locator("#upload-notes").text_content()
    assert "never saw" not in caplog.text
