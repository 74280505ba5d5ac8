import numpy as np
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
