"""Panels and questionnaires: a person's constants, skip patterns, and noise."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import lect


@pytest.fixture(scope="module")
def panel():
    """A simulated panel, whole and as collected. Only those who work are asked their hours."""
    random, person = np.random.default_rng(3), np.arange(900) // 3
    age, wealth, outlook, load, refusal, job = random.normal(size=(6, 300))[:, person]
    whole = pl.DataFrame(
        {
            "pid": person,
            "age": (50 + 12 * age).round(),
            "works": np.where(job > 0, "yes", "no"),
            "hours": np.where(job > 0, (38 + 6 * load).round(), np.nan),
            "income": (0.5 * age + wealth).round(2),
            "trust": (outlook + 0.6 * random.normal(size=900)).round(1),
        },
        nan_to_null=True,
    )
    scattered = random.random((2, 900)) < [[0.05], [0.25]]
    gone = {"hours": refusal < -1, "income": (refusal > 0.6) | scattered[0], "trust": scattered[1]}
    return whole, whole.with_columns(whole[n].set(pl.Series(g), None) for n, g in gone.items())


@pytest.fixture(scope="module")
def result(panel):
    return lect.NeighborsImputer().impute(panel[1])


def test_a_persons_constant_is_filled_once(panel, result):
    whole, gappy = panel
    for table in (result.frame, *result.draws(2)):
        assert table.group_by("pid").n_unique().select("income", "hours").max().row(0) == (1, 1)
        known = gappy.select(pl.col("income").is_not_null().any().over("pid")).to_series()
        assert table["income"].filter(known).equals(whole["income"].filter(known))
    assert sorted(result.to_dict()["constants"]) == ["hours", "income"]
    row = (gappy["income"].is_null() & known).arg_true()[0]
    [donor] = result.donors().filter(row=row + 1, column="income")["donor_row"]
    assert gappy["pid"][donor - 1] == gappy["pid"][row]


@pytest.mark.parametrize("name", ["income", "trust"])
def test_errors_and_intervals_hold_for_the_real_gaps(panel, result, name):
    whole, gone = panel[0], panel[1][name].is_null()
    actual = ((result.frame[name] - whole[name]).filter(gone) ** 2).mean() ** 0.5
    assert result.to_frame().filter(column=name)["error"][0] == pytest.approx(actual, rel=0.2)
    bounds = result.intervals(0.9)
    assert (
        0.82 < whole[name].is_between(bounds[f"{name}_low"], bounds[f"{name}_high"]).mean() < 0.98
    )


def test_a_skip_pattern_stays_blank_and_is_reported(panel, result):
    idle = panel[0]["works"] == "no"
    for table in (result.frame, *result.draws(1)):
        assert table["hours"].is_null().equals(idle)
    assert (result.mask()["hours"] == "skipped").sum() == idle.sum()
    assert f"'hours' is blank wherever 'works' is 'no' ({idle.sum()} rows)" in str(result)
    imputer = lect.NeighborsImputer(plain=True)
    assert not imputer.impute(panel[1], fill_skipped=True).frame["hours"].has_nulls()
    assert not imputer.fit_transform(panel[1])["hours"].has_nulls()


def test_a_filled_answer_and_its_follow_up_agree(panel):
    table = panel[0].unique("pid").sort("pid").drop("pid")
    table = table.with_columns(pl.when(pl.int_range(300) % 5 > 0).then("works"))
    result = lect.NeighborsImputer(plain=True).impute(table)
    for filled in (result.frame, *result.draws(2)):
        assert filled["hours"].is_null().equals(filled["works"] == "no")


def test_children_who_were_not_asked_and_a_saved_imputer(cli):
    age = np.arange(400) % 70 + 5
    wage = np.where((age < 16) | (np.arange(400) % 11 == 0), np.nan, age + np.arange(400) % 7)
    pl.DataFrame({"Age": age, "wage": wage}, nan_to_null=True).write_csv("in.csv")
    found = cli("table", "impute", "in.csv", "-o", "a.csv", "--save", "i.lect", "--plain", "--json")
    assert "'Age' is under 16" in found.json["skip_patterns"][0]
    cli("table", "predict", "i.lect", "in.csv", "-o", "b.csv")
    for name in ("a.csv", "b.csv"):
        assert pl.read_csv(name)["wage"].is_null().to_list() == (age < 16).tolist()


@pytest.mark.parametrize("seed", range(5))
def test_values_that_are_often_missing_are_no_skip_pattern(seed):
    random = np.random.default_rng(seed)
    age, rating = random.integers(18, 90, 500), random.integers(1, 8, 500)
    gone = random.random(500) < expit((age - 60) / 6 + (rating - 4))
    table = {"age": age, "rating": rating, "y": np.where(gone, np.nan, random.normal(size=500))}
    assert lect.NeighborsImputer(plain=True).impute(table).filled_cells == gone.sum()


def test_a_coin_flip_per_person_is_called_noise_first(cli):
    random, person = np.random.default_rng(1), np.arange(480) // 6
    height, age, coin = random.normal(size=(3, 80))[:, person]
    table = pl.DataFrame({"person": person, "height": height, "age": age, "ill": coin > 0})
    table.write_csv("whole.csv")
    table.with_columns(pl.when(pl.col("person") % 5 > 0).then("ill")).write_csv("gaps.csv")
    trained = cli("table", "train", "whole.csv", "--target", "ill", "-o", "m.lect")
    assert "no better than the baseline" in trained.out.splitlines()[0]
    found = cli("table", "impute", "gaps.csv", "-o", "out.csv", "--json").json
    assert found["is_noise"] and 0.35 < found["columns"][-1]["error"] < 0.65


def test_a_small_table_of_noise(cli):
    table = pl.DataFrame(np.random.default_rng(2).normal(size=(28, 3)).round(2))
    table.with_columns(g=pl.Series(["f", "m"] * 12 + [None] * 4)).write_csv("in.csv")
    words = "table", "impute", "in.csv", "-o", "out.csv"
    assert "no better than the baseline" in cli(*words).out.splitlines()[0]
    assert cli(*words, "--json").json["columns"][-1]["baseline"] == 0.5
