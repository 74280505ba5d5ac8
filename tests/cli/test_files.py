"""Files as people type them, through the commands."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import lect

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=120).round(2)
WORDS = [f"{['good fine', 'bad awful'][n % 2]} word{n}" for n in range(120)]


def imputed(cli, column, *flags):
    """The fills of a column whose every tenth cell is blank, and the column as it came back."""
    pl.DataFrame(
        {"x": X, "y": [None if n % 10 == 0 else c for n, c in enumerate(column)]}
    ).write_csv("in.csv")
    outcome = cli("table", "impute", "in.csv", "-o", "out.csv", *flags)
    assert outcome.status == 0, outcome.err
    cells = lect.read_table("out.csv").frame["y"].to_list()
    assert all(
        cell == str(given)
        for n, (cell, given) in enumerate(zip(cells, column, strict=True))
        if n % 10
    )
    return cells[::10]


@pytest.mark.parametrize(
    "values",
    [
        ["1", "2", "3", "1,2", "2,3"],
        [f"{a}{b}" for a in range(1, 8) for b in (1, 2, 5)],
        ["+", "-"],
        ["EU", "NA", "AS"],
    ],
)
def test_a_column_of_a_few_values_is_filled_with_one_of_them(cli, values):
    assert set(imputed(cli, RANDOM.choice(values, 120).tolist())) <= set(values)


def test_numbers_with_a_unit_and_serial_days_are_filled_in_their_own_spelling(cli):
    fills = imputed(cli, [f"{50 + 5 * x:.1f} mm" for x in X])
    assert np.allclose(
        [float(fill.removesuffix(" mm")) for fill in fills], 50 + 5 * X[::10], atol=3
    )
    days = imputed(cli, [45_300 + int(20 * x) for x in X], "--type", "y=date")
    assert np.allclose(list(map(int, days)), 45_300 + 20 * X[::10], atol=12)


def test_remarks_in_a_margin_are_neither_a_header_nor_filled(cli, write):
    rows = [f"{x},{n % 7 or ''},,{'check this,JS' if n == 40 else ','}\n" for n, x in enumerate(X)]
    assert (
        cli("table", "impute", write("x,y,,,\n" + "".join(rows)), "-o", "o.csv", "--json").json[
            "rows"
        ]
        == 120
    )
    assert Path("o.csv").read_text().count("check this") == 1


def test_ticks_in_one_field_leave_another_fields_decimals_alone(cli):
    ratios = [f"{1 + n / 125:.3f}" for n in range(120)]
    pl.DataFrame({"ticks": ["1", "2", "1,2"] * 40, "z": ratios, "ratio": ratios}).write_csv(
        "in.csv"
    )
    cli("table", "train", "in.csv", "--target", "ratio", "-o", "m.lect")
    assert cli("table", "explain", "m.lect", "ticks=1,2", "z=1.688", "--json").json[
        "predicted"
    ] == pytest.approx(1.688, abs=0.02)


def test_missing_codes_stop_training_and_prediction_until_settled(cli):
    frame = pl.DataFrame({"x": X, "age": [-99 if n % 9 == 0 else 20 + n % 50 for n in range(120)]})
    frame.write_csv("in.csv")
    train = ("table", "train", "in.csv", "--target", "x", "-o", "m.lect")
    assert "'age' has -99 in 14 rows" in cli(*train).err
    assert cli(*train, "--missing", "age=-99").status == cli(*train, "--keep", "-99").status == 0
    frame.with_columns(age=999).write_csv("new.csv")
    predict = ("table", "predict", "m.lect", "new.csv", "-o", "o.csv")
    assert "999 in 120 rows" in cli(*predict).err and cli(*predict, "--keep", "999").status == 0


def test_missing_codes_among_coders_scores(cli):
    scores = (np.repeat(X[:60], 2) * 10 + 50 + RANDOM.normal(size=120)).round(1)
    codes = pl.DataFrame({"item": np.arange(120) // 2, "coder": ["a", "b"] * 60, "label": scores})
    codes.with_columns(codes["label"].clone().scatter([3, 8], [-99, -9])).write_csv("in.csv")
    assert "--missing -99 --missing -9;" in cli("coders", "agree", "in.csv").err
    found = cli("coders", "agree", "in.csv", "--missing", "-99", "--missing", "-9", "--json").json
    clean = lect.coder_agreement(codes.filter(~pl.int_range(120).is_in([3, 8])))
    assert found["codes"] == 118 and str(clean.alpha.value) in str(found)


@pytest.mark.parametrize("rounded", ["1.29403E+18", "1,29403E+18"])
def test_rounded_ids_stop(cli, rounded):
    ids = [rounded, "1.29404E+18"] * 60
    pl.DataFrame(
        {"id": ids, "coder": ["a", "a", "b", "b"] * 30, "text": WORDS, "label": ["x", "y"] * 60}
    ).write_csv("in.csv")
    for command in (
        ("coders", "agree", "--item", "id"),
        ("classify", "train", "--group", "id", "-o", "m.lect"),
    ):
        outcome = cli(*command, "in.csv")
        assert (
            outcome.status == 2
            and "'id'" in outcome.err
            and "120 rows: they were rounded" in outcome.err
        )


def train(cli, labels, *flags):
    pl.DataFrame({"text": WORDS, "label": labels}).write_csv("in.csv")
    return cli("classify", "train", "in.csv", "--method", "ridge", "-o", "m.lect", *flags)


def test_spellings_of_one_number_are_one_label(cli):
    assert train(cli, ["1", "0", "1.0", "0.00", "1.00", "0"] * 20).status == 0
    assert len(lect.load("m.lect").labels_) == 2


def test_a_doubtful_na_label_stops_until_it_is_settled(cli):
    labels = ["up", "down", "NA"] * 40
    assert "'NA' in 40 rows" in train(cli, labels).err
    for flag, count in (("--missing", 2), ("--keep", 3)):
        assert (
            train(cli, labels, flag, "NA").status == 0 and len(lect.load("m.lect").labels_) == count
        )
        assert cli("classify", "test", "m.lect", "in.csv").status == 0


@pytest.mark.parametrize("cell", ["inf", "1e308", "1e40"])
def test_huge_labels_and_weights_are_refused(cli, cell):
    values = [*map(str, X[:-1] + 5), cell]
    for flags in ((), ("--numeric",)):
        assert train(cli, values, *flags).status == 2 and not Path("m.lect").exists()
    pl.DataFrame({"text": WORDS, "label": ["a", "b"] * 60, "w": values}).write_csv("in.csv")
    assert cli("classify", "shares", "in.csv", "--weight", "w").status == 2
    assert cli("scale", "in.csv", "--score", "w").status == 2


def test_serial_days_are_dates_where_a_period_is_asked_for(cli):
    labels = ["a", "b"] * 30 + [None] * 60
    pl.DataFrame({"text": WORDS, "label": labels, "day": [45_292, 45_300, 45_330] * 40}).write_csv(
        "in.csv"
    )
    assert (
        cli(
            "classify", "shares", "in.csv", "--by", "day", "--period", "month", "-o", "o.csv"
        ).status
        == 0
    )
    assert {"2024-01", "2024-02"} <= set(Path("o.csv").read_text().replace("\n", ",").split(","))


def test_a_model_reads_any_formats_own_texts_under_its_trained_name(cli, write):
    pl.DataFrame({"tweet": WORDS, "stance": ["a", "b"] * 60}).write_csv("in.csv")
    cli(
        "classify",
        "train",
        "in.csv",
        "--text",
        "tweet",
        "--label",
        "stance",
        "--method",
        "ridge",
        "-o",
        "m.lect",
    )
    write("good fine", "texts/a/1.txt"), write("bad awful", "texts/b/2.txt")
    assert cli("classify", "predict", "m.lect", "texts", "-o", "o.csv").status == 0
    assert cli("classify", "test", "m.lect", "texts", "--json").json["accuracy"] == 1


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_any_console_encoding_prints(write, encoding):
    path = write("text,да\nспасибо 😀,1\n")
    for arguments, status in ((["inspect", path], 0), (["inspect", "нет.csv"], 2), (["--help"], 0)):
        environment = {**os.environ, "PYTHONIOENCODING": encoding}
        done = subprocess.run(
            [sys.executable, "-m", "lect", *arguments], env=environment, capture_output=True
        )
        assert done.returncode == status and b"Traceback" not in done.stderr


def test_a_loaded_model_outlives_its_file(cli):
    train(cli, ["a", "b"] * 60)
    model = lect.load("m.lect")
    before = model.predict_proba(WORDS)
    with Path("m.lect").open("r+b") as stream:
        stream.write(bytes(Path("m.lect").stat().st_size))
        stream.flush()
        assert (model.predict_proba(WORDS) == before).all()
        stream.truncate(0)
    model.save("m.lect")
    lect.load("m.lect").save("m.lect")
    assert (lect.load("m.lect").predict_proba(WORDS) == before).all()
