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


@pytest.fixture(scope="module")
def waves():
    """A simulated panel, whole and with schooling and origin recorded at the first wave only."""
    random, person, year = np.random.default_rng(5), np.arange(480) // 4, np.arange(480) % 4
    school, origin = random.integers(8, 18, 120)[person], random.choice(["n", "s"], 120)[person]
    wage = 0.1 * school + random.normal(size=120)[person] + random.normal(size=480)
    columns = {"nr": person, "year": 1980 + year, "later": year > 0, "wage": wage}
    whole = pl.DataFrame(columns | {"school": school, "origin": origin})
    return whole, whole.with_columns(pl.when(~pl.col("later")).then(pl.col("school", "origin")))


@pytest.mark.parametrize("fill_skipped", [False, True])
def test_a_regressor_of_the_first_wave_is_carried(waves, fill_skipped, caplog):
    formula = "wage ~ school + origin + year"
    right, found = (lect.regress_table(t, formula, fill_skipped=fill_skipped) for t in waves)
    assert found.rows == 480 and "carried to its other rows: 'origin', 'school'" in caplog.text
    assert found.coefficients["school"].value == pytest.approx(right.coefficients["school"].value)
    assert found.coefficients["school"].low == pytest.approx(right.coefficients["school"].low)


def test_an_outcome_of_the_first_wave_is_not_carried(waves):
    assert lect.regress_table(waves[1], "school ~ wage").rows == 120


def test_carried_cells_are_marked_and_claim_no_accuracy(waves, tmp_path):
    whole, gappy = waves
    imputer = lect.NeighborsImputer(plain=True)
    result = imputer.impute(gappy)
    imputer.save(tmp_path / "i.lect")
    for table in (result.frame, *result.draws(1), lect.load(tmp_path / "i.lect").fill(gappy).frame):
        assert table.equals(whole)
    assert (result.mask()["school"] == "carried").sum() == 360
    assert result.to_dict()["carried"] == ["school", "origin"] and "baseline does" in str(result)
    assert result.to_frame()["error"].is_null().all()
    assert result.intervals()["school_low"].is_null().all()


def test_people_without_a_first_record_are_filled_once(waves):
    gappy = waves[1].with_columns(pl.when(pl.col("nr") % 2 == 0).then("school"))
    result = lect.NeighborsImputer(plain=True).impute(gappy)
    assert result.frame.group_by("nr").n_unique()["school"].max() == 1
    assert result.mask()["school"].drop_nulls().value_counts(sort=True).rows() == [
        ("filled", 240),
        ("carried", 180),
    ]
    assert result.to_frame().filter(column="school")["error"][0] > 2


def test_a_constant_that_some_waves_left_out_is_no_skip_pattern(waves):
    gappy = waves[0].drop("later").with_columns(pl.when(pl.col("year") % 2 == 0).then("school"))
    assert (
        lect.NeighborsImputer(plain=True).impute(gappy).frame["school"].equals(waves[0]["school"])
    )
    assert lect.regress_table(gappy, "wage ~ school", draw_count=2).rows == 480


def test_single_records_that_are_not_everyones(waves):
    """Only workers have hours; only a household's head was asked; only the dead have a cause."""
    random, whole = np.random.default_rng(0), waves[0].drop("later", "origin")
    works = (random.random(120) < 0.5).repeat(4) ^ (random.random(480) < 0.15)
    first = pl.col("year") == 1980
    workers = whole.with_columns(pl.when(first & works).then("school"), works=works)
    homes = whole.with_columns(pl.when(first).then("school"), sex=random.choice(["f", "m"], 480))
    end = 1981 + pl.col("nr") % 5
    deaths = whole.filter(pl.col("year") <= end).with_columns(died=pl.col("year") == end)
    deaths = deaths.with_columns(pl.when("died").then("school"))
    for table, blank in ((workers, ~pl.col("works")), (homes, ~first), (deaths, ~pl.col("died"))):
        filled = lect.NeighborsImputer(plain=True).impute(table, "nr").frame
        assert filled.filter(blank)["school"].is_null().all()


@pytest.mark.parametrize(("divisor", "skipped"), [(1, 50), (3, 0)])
def test_an_answer_can_end_a_line_of_questions_but_a_score_cannot(divisor, skipped):
    gate, y = 1 + np.arange(200) % 4, np.random.default_rng(0).normal(size=200)
    table = {"gate": gate / divisor, "y": np.where(gate == 2, np.nan, y)}
    assert lect.NeighborsImputer(plain=True).impute(table).filled_cells == 50 - skipped
