"""Regression on a table: formulas, missing values, and what is said about the fit."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit

from lect import LectError
from lect.core.frames import to_pandas
from lect.tabular import regress_table


def people(rows=200, seed=0):
    random = np.random.default_rng(seed)
    x, z, noise = random.normal(size=(3, rows))
    job = random.choice(["shop", "desk", "field"], rows)
    y = x + x * z + (job == "field") + noise
    columns = {
        "y": y,
        "x": x,
        "z": z,
        "job": job,
        "pay": np.exp(z + noise),
        "n": np.arange(rows) % 3,
    }
    return pl.DataFrame(columns)


def without(frame, name, gone):
    return frame.with_columns(frame[name].set(pl.Series(gone), None))


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ x * job",
        "y ~ job + job:x - 1",
        "np.log(pay) ~ x + I(x ** 2) + C(n)",
        "y ~ (x + z + job) ** 2",
        "y ~ job / x + center(z)",
        "y ~ job * C(n)",
    ],
)
def test_complete_tables_match_statsmodels(formula):
    theirs = smf.ols(formula, to_pandas(people())).fit(cov_type="HC2")
    ours = regress_table(people(), formula).to_frame()
    assert dict(ours["term", "estimate"].rows()) == pytest.approx(theirs.params.to_dict())
    assert dict(ours["term", "se"].rows()) == pytest.approx(theirs.bse.to_dict())


def test_names_as_people_write_them():
    plain = regress_table(people(), "y ~ x + I(z**2) + job + log(pay)").to_frame()["estimate"]
    odd = people().rename({"y": "Life score", "x": "age (years)", "z": "z.1", "job": "class"})
    found = regress_table(
        odd, "life score ~ `age (years)` + I(z.1^2) + class + log(PAY)"
    ).to_frame()
    assert found["estimate"].to_list() == pytest.approx(plain.to_list())
    assert found["term"][1:4].to_list() == ["age (years)", "I(z.1 ** 2)", "class[T.field]"]


def test_a_dot_a_reference_and_a_comparison():
    table = people().with_row_index("id")
    assert list(regress_table(table, "y ~ . - pay - job").coefficients)[1:] == ["x", "z", "n"]
    found = regress_table(table, 'y ~ C(job, "Shop")').coefficients
    assert list(found)[1:] == ["C(job)[T.desk]", "C(job)[T.field]"]
    fit = regress_table(table, 'I(job == "field") ~ y')
    assert fit.family == "logistic" and fit.coefficients["y"].low > 0


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ open('made.txt', 'w')", "can't hold"),
        ("y ~ I(x.sum())", "can't hold"),
        ("y ~ {[v for v in x]}", "can't hold"),
        ("print(1) ~ x", "can't hold"),
        ("y ~ I(x * 9**9**9**9)", "undefined or too large"),
        ("y ~ " + "*".join("abcdefghijklmnopqrst"), "too many terms"),
        ("y ~ " + "(" * 900 + "x", "Can't read"),
        ("y ~ x + x^2", r"inside I\(\)"),
        ("y ~ x > 1", r"inside I\(\)"),
        ("y ~ x + (1 | job)", "no random effects"),
        ("y ~ log(x)", "undefined or too large in [0-9]+ rows"),
        ("y ~ log(job)", "holds categories"),
        ("y ~ jobs", "Did you mean 'job'"),
        ("y ~ x + y", "both sides"),
        ("job ~ x", "3 categories"),
        ("y = x", "one ~"),
        ("y ~ x +", "Can't read"),
        ("y ~ C(x) * C(z)", "over 500 coefficients"),
        ("y ~ C(job, 'farm')", "no category 'farm'"),
    ],
)
def test_a_formula_only_builds_columns(formula, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(LectError, match=message):
        regress_table(people(), formula)
    assert not list(tmp_path.iterdir())


def test_an_interaction_survives_the_imputation_of_its_factor():
    whole = people(4000)
    gone = np.random.default_rng(1).random(4000) < expit(whole["y"].to_numpy() - 1)
    formula = "y ~ x * z + job"
    truth = regress_table(whole, formula).coefficients
    fit = regress_table(without(whole.drop("pay"), "x", gone), formula, draw_count=4)
    for term in ("x", "x:z", "job[T.field]"):
        assert fit.coefficients[term].value == pytest.approx(truth[term].value, abs=0.07)
    assert fit.complete_case["job[T.field]"].high < truth["job[T.field]"].value
    assert fit.complete_rows == (~gone).sum() and 0.1 < fit.to_frame()["fmi"].mean() < 0.8


def test_a_column_outside_the_formula_corrects_what_depends_on_it():
    whole = people(2000).select("x", "y", guess=pl.col("y") + pl.col("n"), junk="z")
    gone = np.random.default_rng(1).random(2000) < expit(whole["guess"].to_numpy() - 2)
    fit = regress_table(without(whole, "y", gone), "y ~ 1", draw_count=5)
    assert fit.auxiliaries[0] == "guess" and fit.complete_case["Intercept"].high < 0
    assert fit.coefficients["Intercept"].value == pytest.approx(whole["y"].mean(), abs=0.07)


def test_the_order_of_rows_and_columns_changes_nothing():
    table = without(people(), "x", np.arange(200) % 4 == 0).with_columns(g=pl.int_range(200) // 5)
    first, second = (
        regress_table(t, "y ~ x * z", group="g", draw_count=3).to_frame()
        for t in (table, table.reverse()[::1, ::-1])
    )
    assert first.equals(second)


def test_separation_collinearity_and_noise_are_said_in_words():
    table = people().with_columns(sure=pl.col("x") > 0, twice=2 * pl.col("x"))
    assert "separation" in str(regress_table(table, "sure ~ x"))
    fit = regress_table(table, "y ~ x + twice")
    assert "'twice' follows exactly from 'x'" in str(fit) and not fit.is_noise
    assert fit.to_dict()["coefficients"][2]["estimate"] is None
    assert str(regress_table(table, "x ~ z + n")).startswith("These results can't be told")


def test_rows_that_were_not_asked_are_left_out():
    table = without(people(), "x", people()["job"] == "desk")
    fit = regress_table(table, "y ~ x + job")
    assert fit.rows == table["x"].count() and fit.draw_count == 0 and "skip pattern" in fit.notes[0]
    assert list(fit.coefficients) == ["Intercept", "x", "job[T.shop]"]
    assert regress_table(table, "y ~ x", fill_skipped=True, draw_count=2).rows == 200


def test_a_tick_box_is_ticked_or_not():
    table = people().with_columns(box=pl.when(pl.col("job") == "field").then(pl.lit("x")))
    ticked, plain = (regress_table(table, f"y ~ {t}") for t in ("box", 'I(job == "field")'))
    assert ticked.pooled.estimates == pytest.approx(plain.pooled.estimates)


def test_the_command(cli):
    table = without(people(), "x", np.arange(200) % 4 == 0).rename({"pay": "weight"})
    table.with_columns(person=pl.int_range(200) // 4).write_csv("in.csv")
    words = ["table", "regress", "in.csv", "--formula", "y ~ x + job", "--draw-count", 3]
    found = cli(
        *words, "--survey-weight", "weight", "-o", "out.csv", "--report", "r.html", "--json"
    )
    assert {"term", "estimate", "se", "low", "high", "fmi"} <= set(found.json["coefficients"][0])
    assert (found.json["clusters"], found.json["complete_rows"]) == (50, 150)
    assert pl.read_csv("out.csv")["term"][1] == "x" and "<svg" in Path("r.html").read_text()
    for extra, message in (
        (["--survey-weight", "z"], "blank or negative"),
        (["--family", "logistic"], "--family linear"),
        (["--ignore", "x"], "ignored"),
    ):
        refused = cli(*words, *extra)
        assert refused.status == 2 and message in refused.err
