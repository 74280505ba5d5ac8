"""Panels and clusters are found by a table's structure. All tables are simulated."""

import numpy as np
import polars as pl
import pytest

import lect
from lect.io import as_table
from lect.io.columns.panels import PanelStructure


def growth(count=24, times=6, seed=0):
    random, unit = np.random.default_rng(seed), np.repeat(np.arange(count), times)
    time, diet = np.tile(np.arange(times), count), random.permutation(count)[unit] % 3
    size = 2 * time + 3 * random.normal(size=count)[unit] + random.normal(size=len(unit))
    return pl.DataFrame({"chick": 300 + 7 * unit, "Days": time, "diet": diet, "size": size})


def survey(rows=1500, seed=0):
    random = np.random.default_rng(seed)
    state, age, job = (random.integers(most, size=rows) for most in (40, 60, 25))
    columns = {
        "state": [f"state {chr(65 + s % 26)}{chr(65 + s // 26)}" for s in state],
        "state_id": state,
        "region": state * 7 % 4,
        "tax": random.normal(size=40)[state],
        "year": 2000 + random.integers(4, size=rows),
        "age": age + 18,
        "tenure": age,
        "band": [f"band {a // 10}" for a in age],
        "squared": age**2,
        "job": [f"work {chr(97 + j)}" for j in job],
        "sector": [f"sector {chr(97 + j * 3 % 4)}" for j in job],
        "x": random.normal(size=rows),
        "y": random.normal(size=rows),
    }
    return pl.DataFrame(columns)


def trial(site="center", unit="id"):
    random, person = np.random.default_rng(0), np.arange(240) // 4
    treat, own = random.normal(size=(2, 60))[:, person]
    columns = {site: person // 20, unit: person % 20 + 1, "visit": np.arange(240) % 4}
    return pl.DataFrame(columns | {"treat": treat > 0, "y": own + random.normal(size=240)})


def first_units(frame):
    return next((units.columns for units in PanelStructure(as_table(frame)).units()), None)


@pytest.mark.parametrize(
    "name", ["school_id", "HHIDPN", "persnr", "PROLIFIC_PID", "student", "PSU", "state", "zzz"]
)
def test_a_panel_is_clustered_under_any_name(name, caplog):
    rows = growth().drop("diet").rename({"chick": name})
    found, named = (lect.regress_table(rows, "size ~ Days", group=g) for g in (None, name))
    assert (found.group, found.clusters) == (name, 24) and f"'{name}' repeats" in caplog.text
    assert found.coefficients == named.coefficients
    assert lect.regress_table(rows, "size ~ Days", group="none").group is None


def test_a_panel_as_people_save_it():
    rows = growth(10, 12).select(
        firm=pl.format("Firm {}", "chick"), wann=pl.date(2020, pl.col("Days") + 1, 1), v="size"
    )
    rows = rows.with_columns(pl.col("wann").dt.strftime("%d.%m.%Y"))
    shouted = pl.when(pl.int_range(pl.len()) % 5 == 0).then(pl.col("firm").str.to_uppercase())
    untidy = pl.concat([rows, rows[:1]]).with_columns(shouted.otherwise("firm"))
    assert first_units(untidy.sample(fraction=0.9, shuffle=True, seed=0)) == ("firm",)


def test_an_id_does_not_give_away_its_own_class():
    model = lect.train_table_model(growth(45), "diet", types={"diet": "category"})
    assert model.fitted_.group == "chick" and model.evaluation_.is_noise


def test_clusters_without_times():
    random, school = np.random.default_rng(0), np.repeat(np.arange(30), 8)
    rows = pl.DataFrame({"sch": school, "y": random.normal(size=240)})
    assert first_units(rows) is None
    assert first_units(rows.rename({"sch": "class_id"})) == ("class_id",)
    taught = rows.with_columns(experience=random.integers(2, 25, 30)[school])
    assert first_units(taught) == ("sch",)


def test_a_cross_section_has_no_groups_but_for_a_places_own_regressor():
    rows = survey()
    assert lect.regress_table(rows, "y ~ x + age + C(region)").group is None
    assert lect.NeighborsRegressor(plain=True).fit(rows, "y").fitted_.group is None
    assert lect.regress_table(rows, "y ~ x + tax").clusters == 40
    assert first_units(lect.datasets.load_penguins()) is None
    days = {"Month": np.arange(150) // 30, "Day": np.arange(150) % 30, "y": rows["y"][:150]}
    assert first_units(pl.DataFrame(days)) is None


def test_fixed_effects_are_clustered_but_a_factor_under_study_is_not():
    rows = growth()
    fit = lect.regress_table(rows, "size ~ Days + C(chick)")
    assert fit.group == "chick" and "own fixed effects" in str(fit)
    assert lect.regress_table(rows, "size ~ C(chick)").group is None
    assert lect.regress_table(rows.rename({"chick": "dose"}), "size ~ dose + Days").group is None
    assert lect.regress_table(rows, "size ~ .").terms == ("Intercept", "Days", "diet")


@pytest.mark.parametrize("names", [("center", "id"), ("Country", "pat")])
def test_ids_that_start_again_in_each_site(names):
    rows = trial(*names)
    right = lect.regress_table(
        rows.with_columns(who=pl.int_range(240) // 4), "y ~ treat", group="who"
    )
    for group in (None, ",".join(names), ", ".join(names[::-1])):
        found = lect.regress_table(rows, "y ~ treat", group=group)
        assert found.clusters == 60
        assert found.to_frame()["se"].to_list() == pytest.approx(right.to_frame()["se"].to_list())
    assert first_units(trial().drop("visit")) == ("center", "id")


def test_nested_ids_by_the_commands(cli):
    trial().write_csv("in.csv")
    cli("table", "train", "in.csv", "--target", "y", "--group", "center,id", "-o", "m.lect")
    model = lect.load("m.lect")
    assert len(np.unique(model.fitted_.table.groups)) == 60
    assert sorted(column.name for column in model.columns_) == ["center", "treat", "visit"]
    grouped, plain = (model.test("in.csv", groups=g).scores.overall["rmse"] for g in (None, "none"))
    assert grouped.high - grouped.low > plain.high - plain.low
    merged = cli("table", "regress", "in.csv", "--formula", "y ~ treat", "--group", "id")
    assert "--group center,id" in merged.err


def test_movers_and_crossovers_are_not_nested():
    rows = trial().with_columns(id=pl.int_range(240) // 4, center=pl.int_range(240) % 4 // 2)
    assert first_units(rows) == ("id",)
    assert first_units(trial(site="condition")) == ("id",)


def test_an_id_that_only_numbers_a_schools_pupils():
    random = np.random.default_rng(0)
    sizes = random.integers(15, 30, 20)
    pupil = np.concatenate([np.arange(size) + 1 for size in sizes])
    columns = {"school": np.arange(20).repeat(sizes), "id": pupil, "y": random.random(len(pupil))}
    assert first_units(pl.DataFrame(columns)) == ("school",)
