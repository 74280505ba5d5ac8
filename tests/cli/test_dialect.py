import json
from pathlib import Path

import polars as pl
import pytest

import lect

MODEL = Path(__file__).parents[1] / "dialect" / "stored" / "dialect-1.lect"


@pytest.fixture
def survey(cli):
    data = lect.datasets.load_simulated_dialect_survey(150, seed=5)
    frame = data.responses.select("id", "town", "state", "drink", "truck", "shoes", "plural_you")
    frame = frame.with_columns(id=pl.col("id") + 10**18)
    frame[0, "town"] = "Xyzzyville"
    frame.write_csv("survey.csv", separator=";")
    return frame


def test_training_from_towns_reports_what_it_used(cli, survey):
    outputs = ("-o", "m.lect", "--report", "r.html", "--set-aside", "unused.csv", "--json")
    found = cli("dialect", "train", "survey.csv", "--place", "town", *outputs).json
    assert found["questions"] == ["drink", "truck", "shoes", "plural_you"]
    assert found["other_columns"] == {"id": "id", "town": "place", "state": "place"}
    assert list(found["unresolved"]) == [f"Xyzzyville, {survey['state'][0]}"]
    assert found["log_loss"] < found["baseline_log_loss"]
    low, high = found["intervals"]["median_km"]
    assert low <= found["median_km"] <= high
    assert pl.read_csv("unused.csv", separator=";").row(0)[-2:] == (1, "no place")
    assert "overall shares" in Path("r.html").read_text()
    assert b"Xyzzyville" not in Path("m.lect").read_bytes()
    assert "no respondent's row" in cli("inspect", "m.lect").out


def test_testing_prints_plain_numbers(cli, survey):
    found = cli("dialect", "test", MODEL, "survey.csv", "--ask", 2, "--json").json
    assert 0 < found["median_km"] < found["mean_km"]
    assert 0.6 < found["coverage_80"] < 0.95
    assert found["asked"] == 2


def test_predicting_keeps_every_cell(cli, survey):
    assert cli("dialect", "predict", MODEL, "survey.csv", "-o", "out.csv").status == 0
    written = pl.read_csv("out.csv", separator=";", decimal_comma=True)
    assert written.select(survey.columns).equals(survey)
    assert written.drop(survey.columns).equals(lect.load(MODEL).predict(survey))


def test_explaining_one_speaker(cli):
    answers = ("drink=coke", "plural_you=y'all", "plural_you=you all")
    found = cli("dialect", "explain", MODEL, *answers, "--map", "me.png", "--json").json
    assert found["answered"] == 2
    assert found["lat"] < 37
    assert len(found["clues"]) == len(found["least_similar"]) == 3
    assert Path("me.png").read_bytes().startswith(b"\x89PNG")


def test_kept_questions_become_the_pool(cli):
    arguments = ("--keep", 3, "-o", "short.lect", "--report", "r.html", "--json")
    found = cli("dialect", "questions", MODEL, *arguments).json
    assert lect.load("short.lect").pool_ == found["kept"]
    assert len(found["kept"]) == 3


def test_maps_and_the_atlas(cli):
    assert (
        cli(
            "dialect", "map", MODEL, "--question", "drink", "--answer", "pop", "-o", "m.geojson"
        ).status
        == 0
    )
    assert "share: pop" in json.loads(Path("m.geojson").read_text())["features"][0]["properties"]
    assert cli("dialect", "atlas", MODEL, "-o", "a.html", "--title", "Our words").status == 0
    assert "<h1>Our words</h1>" in Path("a.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("map", MODEL, "drnk", "-o", "out.png"), "Did you mean 'drink'?"),
        (("map", MODEL, "drink", "--gender", "f", "-o", "out.png"), "Train it with --gender"),
        (("atlas", MODEL, "--regions", 40, "-o", "out.html"), "from 2 to 12"),
        (("explain", MODEL, "pop"), "QUESTION=ANSWER"),
        (("predict", MODEL, "survey.csv", "--ask", 0, "-o", "out.csv"), "1 or more"),
        (("train", "survey.csv", "--zip", "town", "-o", "out.lect"), "could be located"),
        (("train", "survey.csv", "-o", "survey.csv"), "would overwrite"),
    ],
)
def test_mistakes_exit_with_2_and_leave_nothing(cli, survey, arguments, message):
    outcome = cli("dialect", *arguments)
    assert outcome.status == 2
    assert message in outcome.err
    assert [path.name for path in Path().iterdir()] == ["survey.csv"]


def test_explain_lists_the_answers_when_one_is_unknown(cli):
    first, second = list(lect.load(MODEL).questions)[:2]
    alone = cli("dialect", "explain", MODEL, f"{first.id}=xyzzy")
    beside = cli("dialect", "explain", MODEL, f"{first.id}=xyzzy", f"{second.id}={second.codes[0]}")
    assert alone.status != 0 == beside.status
    assert all(repr(first.answers[0]) in outcome.err for outcome in (alone, beside))


def test_the_exports_and_the_published_quiz(cli, survey):
    assert cli("dialect", "areas", MODEL, "drink", "-o", "states.csv").status == 0
    assert "commonest answer" in pl.read_csv("states.csv").columns
    regions = cli("dialect", "regions", MODEL, "--regions", 3, "-o", "r.csv", "--json").json
    assert set(pl.read_csv("r.csv")["region"]) == set(regions["regions"])
    sites = ("--survey", "survey.csv", "--place", "town")
    places = cli("dialect", "distances", MODEL, *sites, "-o", "d.csv", "--map", "d.png", "--json")
    assert pl.read_csv("d.csv").shape == (places.json["places"], places.json["places"] + 1)
    style = ("--crop", "-100,30,-70,48", "--labels", 3, "--palette", "viridis", "--areas", "states")
    assert cli("dialect", "map", MODEL, "drink", *sites, *style, "-o", "m.svg").status == 0
    assert "raw answers" in Path("m.svg").read_text()
    found = cli("dialect", "publish", MODEL, "-o", "site", "--write-wording", "w.csv", "--json")
    assert "index.html" in found.json["files"] and "answer.drink.1" in Path("w.csv").read_text()
