"""Rows that belong together are held out together."""

import numpy as np
import polars as pl
import pytest

import lect


def panel(people=150, waves=4, signal=0.0, seed=0):
    """A simulated panel. Age and height identify a person; `score` is each person's own."""
    random = np.random.default_rng(seed)
    age, height, own = random.normal(size=(3, people))
    person = np.repeat(np.arange(people), waves)
    columns = {"age": age, "height": height, "score": signal * age + own, "ill": own > 0}
    return pl.DataFrame({"who": [f"p{at}" for at in person]}).with_columns(
        pl.Series(name, values[person]) for name, values in columns.items()
    )


@pytest.mark.parametrize("people", [150, 800])
def test_a_coin_flip_per_person_scores_as_chance(people):
    model = lect.train_table_model(panel(people).drop("score"), "ill", group="who")
    accuracy = model.evaluation_.scores.overall["accuracy"]
    assert accuracy.low < 0.52 and accuracy.value < 0.58
    # As wide as the number of people makes it, and not the number of rows.
    assert accuracy.high - accuracy.low > 0.8 * 2 * 1.96 * 0.5 / people**0.5
    assert "who" not in [column.name for column in model.columns_]


def test_settings_are_tuned_for_new_people_and_the_error_is_theirs():
    model = lect.NeighborsRegressor().fit(panel(signal=1).drop("ill"), "score", groups="who")
    tested = model.test(panel(600, signal=1, seed=1))
    rmse, promised = tested.scores.overall["rmse"].value, model.evaluation_.scores.overall["rmse"]
    assert rmse < 1.15 and promised.low < rmse < promised.high
    assert tested.facts["coverage_90"] == pytest.approx(0.9, abs=0.05)
    assert model.error_curve().sort("error")["k"][0] > 8


def test_names_of_groups_and_the_order_of_rows_change_nothing(tmp_path):
    rows = panel(60, signal=1).drop("ill")
    model = lect.NeighborsRegressor().fit(rows, "score", groups="who")
    turned = rows.reverse()
    other = lect.NeighborsRegressor().fit(turned.drop("who"), "score", groups="x" + turned["who"])
    assert other.evaluation_.scores.overall == model.evaluation_.scores.overall
    model.save(tmp_path / "model.lect")
    assert lect.load(tmp_path / "model.lect").error_curve().equals(model.error_curve())


def test_imputation_errors_by_the_command(cli):
    rows = panel().drop("ill")
    hidden = pl.col("who").str.ends_with("0")
    rows.with_columns(pl.when(~hidden).then("score")).write_csv("panel.csv")
    found = cli("table", "impute", "panel.csv", "--group", "WHO", "-o", "filled.csv", "--json").json
    [error] = [column["error"] for column in found["columns"] if column["column"] == "score"]
    assert error == pytest.approx(1, abs=0.2)
    assert pl.read_csv("filled.csv")["who"].equals(rows["who"])


def test_scattered_missing_values_are_filled_from_their_own_group():
    rows = panel(40, 10).drop("ill", "age")
    gappy = rows.with_columns(pl.when(pl.int_range(400) % 7 > 0).then("score"))
    for groups in ("who", gappy["who"]):
        result = lect.NeighborsImputer().impute(gappy, groups)
        actual = ((result.frame["score"] - rows["score"]) ** 2).gather_every(7).mean() ** 0.5
        assert actual < 0.2 and result.to_frame()["error"].max() < 0.2


def test_a_test_resamples_the_groups_of_training():
    rows, new = panel(30, 20, signal=1).drop("ill"), panel(25, 40, signal=1, seed=1)
    texts = [frame.select("who", text="who", label=pl.col("score") > 0) for frame in (rows, new)]
    texts = [f.with_columns(pl.format("{} word {}", "text", pl.int_range(pl.len()))) for f in texts]
    for model, data, metric in (
        (lect.train_table_model(rows, "score", group="who"), new, "rmse"),
        (lect.train_text_model(texts[0], group="who"), texts[1], "accuracy"),
    ):
        grouped, plain = (model.test(d).scores.overall[metric] for d in (data, data.drop("who")))
        assert grouped.value == pytest.approx(plain.value)
        assert grouped.high - grouped.low > 3 * (plain.high - plain.low)


def test_a_repeating_id_groups_the_rows_unless_it_is_given_a_type(caplog):
    rows = panel().drop("score").rename({"who": "Person ID"})
    found = lect.train_table_model(rows, "ill").evaluation_
    assert found.scores.overall["accuracy"].value < 0.58 and "'Person ID' repeats" in caplog.text
    typed = lect.train_table_model(rows, "ill", types={"Person ID": "category"})
    assert typed.evaluation_.scores.overall["accuracy"].value > 0.9
    assert lect.train_table_model(rows, "ill", group="none").fitted_.table.groups is None


@pytest.mark.parametrize("name", ["mergeid", "pidp", "Student No."])
def test_an_unusual_id_groups_the_rows_if_other_columns_bear_it_out(name):
    rows = panel(60).drop("score").rename({"who": name})
    assert lect.NeighborsClassifier().fit(rows, "ill").fitted_.group == name
    shuffled = rows.with_columns(pl.col(name).shuffle(0))
    assert lect.NeighborsClassifier().fit(shuffled, "ill").fitted_.group is None


def test_the_baseline_of_two_equal_classes_is_a_half():
    rows = pl.DataFrame({"x": np.random.default_rng(0).normal(size=60), "y": ["a", "b"] * 30})
    assert lect.train_table_model(rows, "y").evaluation_.baseline == {"accuracy": 0.5}


def test_few_groups_and_noise_are_said_plainly():
    warnings = lect.train_table_model(
        panel(6, 20).drop("ill"), "score", group="who"
    ).evaluation_.warnings
    assert "no better than the baseline" in warnings[0] and "6 groups" in warnings[1]


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ([None] * 40, "group is blank"),
        ("score", "also be the group"),
        (["a"] * 40, "one group"),
        ([1, 2], "40 rows but 2 groups"),
    ],
)
def test_mistakes(groups, message):
    with pytest.raises(lect.LectError, match=message):
        lect.NeighborsRegressor().fit(panel(10), "score", groups=groups)
