import shutil
from dataclasses import replace
from datetime import date, datetime
from operator import attrgetter

import numpy as np
import openpyxl
import polars as pl
import pytest
from playwright.sync_api import expect

import lect
from lect.cli.commands.serve import HostingOptions

WORDS = {"<b>sport</b>": "goal match team coach", "food": "soup bread cheese oven"}


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    random, labels = np.random.default_rng(0), list(WORDS) * 30
    texts = [" ".join(random.choice(f"{WORDS[name]} the a of we".split(), 8)) for name in labels]
    path = tmp_path_factory.mktemp("classifier") / "topics.lect"
    lect.TextClassifier("bayes", keep_examples=True).fit(texts, labels).save(path)
    return path


def test_a_text_is_explained_and_a_table_labelled(serve, visit, model_file, tmp_path):
    page = visit(f"{serve(model_file).address}/topics/")
    page.get_by_label("Your text").fill("<img src=x> The coach and team ate soup after the match")
    expect(page.locator("#verdict")).to_have_text("<b>sport</b>")
    expect(page.locator("#pieces")).to_contain_text("<img src=x>")
    expect(page.locator("#pieces .against", has_text="soup")).to_be_visible()
    expect(page.locator("#examples li")).to_have_count(4)
    (tmp_path / "mine.csv").write_text("zip;Body\n02134;=bread and cheese\n7;a goal\n")
    page.get_by_label("Table", exact=True).set_input_files(tmp_path / "mine.csv")
    page.get_by_label("Column of texts").fill("body")
    with page.expect_download() as download:
        page.get_by_role("button", name="Upload").click()
    download.value.save_as(tmp_path / download.value.suggested_filename)
    table = lect.read_table(tmp_path / "mine-labelled.xlsx").frame
    assert table.select("zip", "Body", "predicted").row(0) == ("02134", "=bread and cheese", "food")


def test_off_loopback_examples_show_only_if_the_host_asks(serve, model_file):
    for options, shown in (({}, 0), ({"show_examples": True}, 4)):
        client = serve(model_file, public=True, **options)
        answer = client.post("/topics/api/explain", json={"text": "soup"}).json()
        assert (answer["predicted"], len(answer["examples"])) == ("food", shown)


def test_the_api_gives_the_models_probabilities(serve, model_file):
    client, texts = serve(model_file), ["soup", "", "a goal"]
    rows = client.post("/topics/api/predict", json={"texts": texts}).json()["rows"]
    assert rows == lect.load(model_file).predict_frame(texts).to_dicts()
    assert client.post("/topics/api/predict", json={"texts": [1]}).status_code == 400


def test_bad_uploads_get_their_cause(serve, model_file):
    client = serve(model_file, public=True)
    for query, content, status, cause in [
        ("", b"id,body\n1,soup\n", 400, "no column 'text' in your file"),
        ("", b"", 400, "your file"),
        ("", b"SQLite format 3\0", 400, "a database"),
        ("", b"text\n" + b"a\n" * 200_001, 413, "200,000 rows"),
        ("?name=a.xlsx", b"x", 415, "Save the table as .csv"),
        ("?encoding=%00", b"text\nsoup\n", 400, "not a known encoding"),
        ("?format=exe", b"text\nsoup\n", 400, "no format 'exe'"),
    ]:
        response = client.post(f"/topics/api/table{query}", content=content)
        assert response.status_code == status and cause in response.json()["error"], response.text


def test_a_regressor_has_the_same_page(serve, visit, tmp_path):
    counts = np.arange(40) % 5
    texts = [f"{'good ' * count}{'bad ' * (4 - count)}film {n}" for n, count in enumerate(counts)]
    lect.TextRegressor("ridge").fit(texts, counts + 0.5).save(tmp_path / "stars.lect")
    page = visit(f"{serve(tmp_path / 'stars.lect').address}/stars/", phone=True)
    page.get_by_label("Your text").fill("good good good bad film")
    expect(page.locator("#strongest")).to_contain_text("Raises it: “good”")
    assert float(page.locator("#verdict").text_content()) == pytest.approx(3.5, abs=0.5)


def test_a_round_can_put_the_least_certain_first_and_goes_into_training(
    cli, model_file, monkeypatch
):
    monkeypatch.setattr(HostingOptions, "serve", lambda *_: None)
    texts = [f"{word} {word} number {n}" for n in range(15) for word in ("soup", "goal")]
    pl.DataFrame({"text": [*texts, "zzz"]}).write_csv("texts.csv")
    flags = ("--text", "text", "--labels", "food,sport", "--uncertain-first", model_file)
    assert cli("coders", "label", "texts.csv", *flags, "-o", "round.db").status == 0
    coding = lect.CodingRound("round.db")
    state = coding.current(ann := coding.join("ann"))
    assert state["text"] == "zzz"
    while state["item"]:
        state = coding.code(ann, state["item"], "food" if "soup" in state["text"] else "sport")
    flags = ("--text", "text", "--label", "label", "--method", "bayes", "-o", "new.lect")
    outcome = cli("classify", "train", "round.db", *flags)
    assert outcome.status == 0, outcome.err
    assert lect.load("new.lect").predict(["soup"])[0] == "food"


def test_an_answer_belongs_to_the_text_beside_it(serve, visit, model_file):
    page = visit(f"{serve(model_file).address}/topics/", intercept=True)
    page.get_by_label("Your text").fill("soup")
    expect(page.locator("#verdict")).to_have_text("food")
    held = []
    page.route("**/api/explain", lambda call: held.append(call), times=1)
    with page.expect_request("**/api/explain"):
        page.get_by_label("Your text").fill("bread")
    expect(page.locator("#reasons")).to_have_attribute("aria-busy", "true")
    expect(page.locator("html")).to_have_class("waiting")
    page.get_by_label("Your text").fill("@someone_or_other goal שלום עולם")
    expect(page.locator("#verdict")).to_have_text("<b>sport</b>")
    expect(page.locator("#pieces > *")).to_have_attribute("dir", "rtl")
    held[0].abort()
    expect(page.locator("html")).not_to_have_class("waiting")
    expect(page.locator("#remark")).to_be_hidden()
    page.context.set_offline(True)
    page.get_by_label("Your text").fill("cheese")
    expect(page.locator("#remark")).to_contain_text("can't be reached")
    expect(page.locator("#verdict")).to_be_hidden()
    expect(page.locator("#reasons")).to_be_hidden()
    page.context.set_offline(False)
    expect(page.locator("#verdict")).to_have_text("food")
    page.problems.clear()


def test_a_threshold_is_shown_and_explained(serve, visit, tmp_path):
    texts = [f"{word} {n}" for n, word in enumerate(np.repeat(["sun", "cloud", "rain"], 30))]
    labels = ["no"] * 50 + ["yes"] * 40
    model = lect.TextClassifier("bayes", positive="yes", recall=0.95).fit(texts, labels)
    model.decision_ = replace(model.decision_, threshold=0.125)
    model.save(tmp_path / "wet.lect")
    assert 0.125 < model.explain("cloud").facts["probabilities"]["yes"] < 0.5
    page = visit(f"{serve(tmp_path / 'wet.lect').address}/wet/")
    page.get_by_label("Your text").fill("cloud")
    expect(page.locator("#verdict")).to_have_text("yes")
    expect(page.locator("#shares li").first).to_contain_text("yes needs")
    expect(page.locator("#rule")).to_contain_text("12.5%, a threshold")


def test_classifiers_go_by_their_names_and_outlive_their_files(serve, model_file, tmp_path):
    client = serve(model_file, copy := shutil.copy(model_file, tmp_path / "other.lect"))
    titles = [model["title"] for model in client.get("/api/models").json()["models"]]
    assert titles == ["Classify a text: topics", "Classify a text: other"]
    copy.write_bytes(b"short")
    assert client.post("/other/api/explain", json={"text": "soup"}).json()["predicted"] == "food"


def test_a_workbook_comes_back_cell_for_cell_and_the_page_gives_the_notes(
    serve, visit, model_file, tmp_path
):
    book = openpyxl.Workbook()
    book.active.append(["text"]), book.active.append(["goal"])
    sheet = book.create_sheet("Wave 2")
    for row in (
        ["zip", "text", "day", "amount", "agreed", "twice"],
        ["02134", "soup and bread", datetime(2024, 2, 29, 13, 5), 0.1234567890123, True, "=D2*2"],
        ["1e5", " a goal,\nשלום 🙂", date(1999, 1, 2), 12345678901234, False, "=D3*2"],
        ["NA", "=cheese", None, -3, None, "=D4*2"],
    ):
        sheet.append(row)
    sheet["B4"].data_type, sheet["D2"].number_format = "s", "0.0%"
    sheet["A1"].font, sheet.column_dimensions["B"].width = openpyxl.styles.Font(bold=True), 41
    book.save(tmp_path / "mine.xlsx")
    page = visit(f"{serve(model_file).address}/topics/")
    page.get_by_label("Table", exact=True).set_input_files(tmp_path / "mine.xlsx")
    page.get_by_role("button", name="Upload").click()
    expect(page.locator("#upload-notes")).to_contain_text("Wave 2")
    expect(page.locator("#upload-notes")).to_contain_text("“Sheet”")
    page.get_by_label("Sheet").fill("Wave 2")
    expect(page.locator("#upload-notes")).to_be_hidden()
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    download.value.save_as(tmp_path / "labelled.xlsx")
    sent, got = (openpyxl.load_workbook(tmp_path / f"{name}.xlsx") for name in ("mine", "labelled"))
    assert got.sheetnames == sent.sheetnames
    traits = attrgetter("value", "data_type", "number_format", "font.b")
    for cell in (cell for old in sent for row in old for cell in row):
        assert traits(got[cell.parent.title][cell.coordinate]) == traits(cell), cell.coordinate
    assert [cell.value for cell in got["Wave 2"]["G"]] == ["predicted", "food", *WORDS]
    assert (got.active.max_column, got["Wave 2"].column_dimensions["B"].width) == (1, 41)
    page.problems.clear()
