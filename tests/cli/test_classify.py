import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

HOSTILE = "=1+1 <script>alert(1)</script> [/quote] [laughs] \x1b[31m"


@pytest.fixture
def tweets(cli):
    rows = [
        (f"{number:019d}", f"{words} n{number % 7} m{number % 11} {number}", label)
        for number in range(40)
        for words, label in (("so very sad", "<b>him</b>"), ("stronger together", "her"))
    ]
    rows += [("x", f"so very sad {HOSTILE}", "her"), ("y", "very sad", None), ("z", None, None)]
    pl.DataFrame(rows, ["id", "Tweet Text", "who"], orient="row").write_csv("tweets.csv")
    return ["tweets.csv", "--text", "tweet_text", "--label", "WHO"]


def test_train_test_predict_explain(cli, tweets):
    trained = cli("classify", "train", *tweets, "-o", "m.lect", "--report", "r.html", "--json").json
    assert (trained["rows"], trained["baseline"]["accuracy"] < 0.6, trained["macro_f1"] > 0.9) == (
        81,
        True,
        True,
    )
    report = Path("r.html").read_text()
    assert "&lt;script&gt;" in report and "<script>" not in report and "<b>him" not in report
    assert report.count("<svg") == 5

    assert cli("classify", "test", "m.lect", "tweets.csv", "--json").json["accuracy"] > 0.95
    assert cli("classify", "predict", "m.lect", "tweets.csv", "-o", "o.csv").status == 0
    given, written = (pl.read_csv(name, infer_schema=False) for name in ("tweets.csv", "o.csv"))
    assert written.select(given.columns).equals(given)
    assert written.columns[3:6] == ["predicted", "p_<b>him</b>", "p_her"]
    assert (written["predicted"][-2], written["prediction_note"][-1]) == (
        "<b>him</b>",
        "no evidence",
    )

    shown = cli("classify", "explain", "m.lect", f"-sad {HOSTILE}", "--data", "tweets.csv").out
    assert "[/quote] [laughs]" in shown and "\x1b" not in shown
    assert "spelled out" in cli("inspect", "m.lect", "--json").json["holds"]


def test_compare(cli, tweets):
    arguments = ["--methods", "svm,lasso", "--dictionary", "vader", "--map", "positive=her"]
    board = cli("classify", "compare", *tweets, *arguments, "--report", "r.html", "--json").json
    assert {row["method"] for row in board["leaderboard"]} == {
        "svm",
        "lasso",
        "dictionary",
        "majority baseline",
    }
    assert "The lasso path" in Path("r.html").read_text()


def test_numeric_labels_train_a_regression(cli):
    rows = [(f"{'left ' * (n % 9)}{'right ' * (9 - n % 9)}x{n}", f"{n % 9},5") for n in range(60)]
    pl.DataFrame(rows, ["text", "label"], orient="row").write_csv("d.csv", separator=";")
    assert (
        cli(
            "classify",
            "train",
            "d.csv",
            "-o",
            "m.lect",
            "--split-duplicates",
            "--report",
            "r.html",
            "--json",
        ).json["correlation"]
        > 0.9
    )
    assert cli("classify", "test", "m.lect", "d.csv", "--json").json["rmse"] < 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            ["train", "tweets.csv", "--text", "twet text", "--label", "who"],
            "Did you mean 'Tweet Text'",
        ),
        (["train", "tweets.csv=one", "--text", "tweet text"], "one class"),
        (["train", "nothing.csv"], "no file nothing.csv"),
        (["train", "tweets.csv", "--foo"], "--foo"),
        (["predict", "tweets.csv", "tweets.csv"], "not a lect model"),
        (["train", "old.csv"], "overwrite"),
    ],
)
def test_a_mistake_exits_with_2_and_leaves_the_output_alone(cli, tweets, arguments, message):
    Path("old.csv").write_text("old")
    outcome = cli("classify", *arguments, "-o", "old.csv")
    assert (outcome.status, outcome.out, Path("old.csv").read_text()) == (2, "", "old")
    assert message in outcome.err


def test_a_prediction_loads_no_heavy_library(cli, tweets):
    cli("classify", "train", *tweets, "-o", "m.lect")
    script = (
        "import sys, lect; assert 'numpy' not in sys.modules; from lect.cli import main;"
        "main(['classify', 'predict', 'm.lect', 'tweets.csv', '-o', 'o.csv']);"
        "assert not {'sklearn', 'matplotlib', 'pandas'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert Path("o.csv").exists()


@pytest.mark.parametrize("command", [["compare"], ["train", "-o", "m.lect"]])
def test_the_labels_may_not_be_the_texts(cli, tweets, command):
    outcome = cli("classify", *command, "tweets.csv", "--text", "who", "--label", "WHO")
    assert (outcome.status, "same column" in outcome.err) == (2, True)
