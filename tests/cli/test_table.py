from pathlib import Path

import polars as pl
import pytest

from lect.datasets import load_penguins


@pytest.fixture
def penguins(cli):
    frame = load_penguins()[::3]
    frame.write_csv("in.csv", null_value="NA")
    return frame


def read(path, **options):
    return pl.read_csv(path, infer_schema=False, **options)


def test_impute_writes_every_output(cli, penguins):
    extras = ["--mask", "m.csv", "--donors", "d.csv", "--intervals", "i.csv", "--report", "r.html"]
    extras += ["--draws", "w.csv", "--draw-count", 2, "--save", "i.lect"]
    result = cli("table", "impute", "in.csv", "-o", "out.csv", *extras, "--json").json
    gaps = sum(penguins.null_count().row(0))
    before, after, mask = (read(name).to_numpy() for name in ("in.csv", "out.csv", "m.csv"))
    assert result["filled"] == gaps == (before != after).sum() > 0
    assert ((before == "NA") == (mask == "filled")).all()
    assert result["notes"] == ["Read 'NA' as missing."]
    assert read("d.csv").n_unique(["row", "column"]) == gaps
    assert len(read("i.csv")) == len(penguins) == len(read("w.csv")) / 2
    assert "<svg" in Path("r.html").read_text()
    assert cli("table", "predict", "i.lect", "in.csv", "-o", "again.csv").status == 0
    assert read("again.csv").equals(read("out.csv"))
    explained = cli(
        "table", "explain", "i.lect", "island=Torgersen", "--column", "species", "--json"
    )
    assert explained.json["predicted"] == "Adelie"


def test_a_european_file_gets_the_same_fills_in_its_own_spelling(cli, penguins):
    penguins.write_csv("eu.csv", separator=";", decimal_comma=True, null_value="-99")
    cli("table", "impute", "in.csv", "-o", "a.csv")
    assert cli("table", "impute", "eu.csv", "--missing", "-99", "-o", "b.csv").status == 0
    assert read("b.csv", separator=";").select(pl.all().str.replace(",", ".")).equals(read("a.csv"))


def test_classify_from_training_to_explanation(cli, penguins):
    trained = cli("table", "train", "in.csv", "--target", "Species", "-o", "m.lect", "--json").json
    assert trained["accuracy"] > 0.9 > 0.5 > trained["baseline"]["accuracy"]
    load_penguins()[1::3].write_csv("new.csv")
    assert cli("table", "test", "m.lect", "new.csv", "--json").json["accuracy"] > 0.9
    cli("table", "predict", "m.lect", "new.csv", "-o", "out.csv")
    out = pl.read_csv("out.csv")
    assert out.columns[8:] == ["predicted", "p_Adelie", "p_Chinstrap", "p_Gentoo", "remark"]
    assert (out[:, 9:12].sum_horizontal() - 1).abs().max() < 1e-9
    explained = cli("table", "explain", "m.lect", "new.csv", "--row", 60, "--json").json
    assert explained["predicted"] == out["predicted"][59]
    assert "Nearest donors" in cli("table", "explain", "m.lect", "flipper length mm=220").out
    assert cli("table", "plot", "m.lect", "--x", "sex", "-o", "k.svg").status == 0
    assert "k = 1" in Path("k.svg").read_text()
    assert "every cell" in cli("inspect", "m.lect").out


def test_regress_with_intervals_and_a_report(cli, penguins):
    options = ["--order", "island=Dream,Biscoe,Torgersen", "--type", "year=category"]
    options += ["--ignore", "sex", "--report", "r.html", "--json"]
    trained = cli("table", "train", "in.csv", "--target", "body_mass_g", "-o", "m.lect", *options)
    assert trained.json["rmse"] < 0.6 * trained.json["baseline"]["rmse"]
    types = {column["column"]: column["type"] for column in trained.json["columns"]}
    assert (types["island"], types["year"], types["sex"]) == (
        "ordered",
        "category",
        "left out: ignored",
    )
    cli("table", "predict", "m.lect", "in.csv", "--level", 0.9, "-o", "out.csv")
    out = pl.read_csv("out.csv", null_values="NA")
    assert out["predicted"].is_between(out["low"], out["high"]).all()
    assert cli("table", "test", "m.lect", "in.csv", "--json").json["coverage_90"] > 0.8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["impute", "in.csv", "-o", "in.csv"], "would overwrite"),
        (["impute", "in.csv", "-o", "o.csv", "--k", 999], "Lower k"),
        (["impute", "in.csv", "-o", "o.csv", "--type", "sex"], "takes a column, = and a value"),
        (["impute", "in.csv", "-o", "o.csv", "--intervals", "i.csv", "--level", 90], "such as 0.9"),
        (["impute", "in.csv", "-o", "o.csv", "--draws", "d.csv", "--draw-count", 0], "draws"),
        (["train", "in.csv", "--target", "specis", "-o", "m.lect"], "Did you mean 'species'"),
        (["explain", "in.csv", "a=1"], "not a lect model"),
    ],
)
def test_a_mistake_is_explained_and_leaves_no_output(cli, penguins, arguments, message):
    outcome = cli("table", *arguments)
    assert outcome.status == 2 and message in outcome.err
    assert [path.name for path in Path().iterdir()] == ["in.csv"]


def test_the_demo(cli):
    assert cli("demo", "--only", "table", "-o", ".", "--json").json["table"]["filled"] == 19
    assert read("penguins-filled.csv").null_count().sum_horizontal().item() == 0


def test_a_number_that_reads_two_ways_stops_training(cli):
    Path("a.csv").write_text("x;y\n1;950\n2;1,200\n3;\n4;2,400\n5;800\n")
    outcome = cli("table", "train", "a.csv", "--target", "y", "-o", "m.lect")
    assert outcome.status == 2 and "thousands or decimals" in outcome.err


def test_one_of_a_thing_is_singular(cli):
    Path("a.csv").write_text("x;y\n1;950\n2;1.200\n3;\n4;2.400\n5;800\n")
    assert "Filled 1 cell in" in cli("table", "impute", "a.csv", "-o", "o.csv").out
    trained = cli("table", "train", "a.csv", "--target", "y", "--k", 1, "-o", "m.lect")
    assert "draws on the nearest of" in trained.out
