"""Regressions on a label that is predicted for all rows and checked for a sample."""

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf

import lect
from benchmarks.validity.corrected import AS_OUTCOME, AS_REGRESSOR, corpus, sampled
from benchmarks.validity.texts import written

WHOLE = corpus(np.random.default_rng(0), 6000, error=0.05).drop("document")
DRAWN = np.arange(6000) % 15 == 0
ROWS = sampled(WHOLE, DRAWN)


def fit(rows=ROWS, formula=AS_OUTCOME, **settings):
    return lect.regress_labels(rows, formula, **{"predicted": "guess"} | settings)


def figures(result, name="estimate", part="coefficients"):
    return np.array([row[name] for row in result.to_dict()[part]])


# From ppi-python 0.2.3 on these rows. Its lam is the power times the share of unlabelled rows.
@pytest.mark.parametrize(
    ("power", "estimates", "errors"),
    [
        (0, [-0.776199, 0.766635, 0.512132], [0.157534, 0.115749, 0.220003]),
        (0.5, [-0.864632, 0.67747, 0.651084], [0.105726, 0.074352, 0.138531]),
        (1, [-0.952348, 0.588708, 0.786965], [0.100366, 0.063486, 0.121321]),
    ],
)
def test_a_logistic_fit_equals_that_of_ppi_python(power, estimates, errors):
    assert figures(fit(power=power)) == pytest.approx(estimates, abs=1e-5)
    assert figures(fit(power=power), "se") == pytest.approx(errors, rel=0.06)


def test_a_tuned_linear_fit_is_close_to_that_of_ppi_python():
    ours = fit(family="linear")
    assert figures(ours, "se") == pytest.approx([0.018071, 0.011179, 0.023855], rel=0.08)
    assert (abs(figures(ours) - [0.300424, 0.129158, 0.158034]) < 0.4 * figures(ours, "se")).all()


@pytest.mark.parametrize(("formula", "model"), [(AS_OUTCOME, smf.logit), (AS_REGRESSOR, smf.ols)])
def test_the_other_fits_are_plain_regressions_and_good_predictions_narrow_the_errors(
    formula, model
):
    ours = fit(formula=formula)
    others = {"labelled_only": WHOLE.filter(DRAWN), "naive": WHOLE.with_columns(label="guess")}
    for part, rows in others.items():
        theirs = model(formula, rows.to_pandas()).fit(disp=False).params
        assert figures(ours, part=part) == pytest.approx(theirs.to_numpy(), abs=1e-6)
    assert (figures(ours, "se") < 0.7 * figures(ours, "se", "labelled_only")).all()
    everything = model(formula, WHOLE.to_pandas()).fit(disp=False).params.to_numpy()
    assert (abs(figures(ours) - everything) < 3 * figures(ours, "se")).all()
    assert figures(fit(WHOLE, formula)) == pytest.approx(everything, abs=1e-6)


def test_useless_predictions_are_no_worse_than_the_labelled_rows_alone():
    ours = fit(ROWS.with_columns(pl.col("guess").shuffle(1)))
    assert (figures(ours, "se") <= figures(ours, "se", "labelled_only")).all()
    assert abs(ours.agreement["kappa"]) < 0.15
    assert ours.to_dict()["labels_needed"]["labels"] == pytest.approx(4 * 400, rel=0.05)


def test_the_spelling_of_labels_and_predictions_changes_nothing():
    def words(name, no, yes):
        return pl.col(name).replace_strict({0: no, 1: yes}, default=None)

    variants = [
        (ROWS.with_columns(words("label", "no", "yes"), words("guess", "No ", "YES")), "guess"),
        (ROWS.with_columns(words("guess", "FALSE", "TRUE")), "guess"),
        (ROWS.with_columns(p_1="guess", p_0=1 - pl.col("guess")).drop("guess"), "p_*"),
        (ROWS.reverse(), "guess"),
    ]
    for rows, predicted in variants:
        assert figures(fit(rows, predicted=predicted)) == pytest.approx(figures(fit()))


def test_probabilities_are_those_of_the_label_that_means_yes():
    rows = ROWS.with_columns(score=0.05 + 0.9 * pl.col("guess"))
    ours = fit(rows, predicted="score")
    assert ours.agreement["accuracy"] == fit().agreement["accuracy"]
    assert figures(ours, "se") == pytest.approx(figures(fit(), "se"), rel=0.1)


def test_a_measurement_can_be_the_outcome():
    noise = np.random.default_rng(1).normal(0, 0.3, 6000)
    rows = WHOLE.with_columns(label="y", guess=pl.col("y") + pl.col("x") + noise)
    ours = fit(sampled(rows, DRAWN))
    truth = smf.ols(AS_OUTCOME, rows.to_pandas()).fit().params["x"]
    assert ours.coefficients["x"].low < truth < ours.coefficients["x"].high
    assert ours.all_fits()["naive"]["x"].low > truth + 0.8


def test_a_repeating_document_is_a_cluster():
    rows = sampled(corpus(np.random.default_rng(1), 6000, 200), DRAWN)
    found, ignored = (fit(rows, AS_REGRESSOR, group=group) for group in (None, "none"))
    assert found.to_dict()["clusters"] == 30 and ignored.to_dict()["clusters"] is None
    assert figures(found, "se")[0] > 2 * figures(ignored, "se")[0]


def test_a_sample_that_is_plainly_not_random_gets_no_interval():
    ours = fit(sampled(WHOLE, (WHOLE["x"] > 1).to_numpy()))
    assert "no random sample" in str(ours) and set(figures(ours, "low")) == {None}


def test_the_labels_that_it_asks_for_give_about_the_margin_wanted():
    needed = fit(margin=0.22).to_dict()["labels_needed"]
    more = np.random.default_rng(0).permutation(6000) < needed["labels"]
    found = fit(sampled(WHOLE, more)).coefficients[needed["term"]]
    assert (found.high - found.low) / 2 == pytest.approx(0.22, rel=0.2)


@pytest.mark.parametrize(
    ("formula", "settings", "cause"),
    [
        ("guess ~ x", {}, "Write the formula with 'label'"),
        ("y ~ x", {}, "Write the formula with 'label'"),
        ("label ~ age", {}, "age"),
        (AS_OUTCOME, {"predicted": "label"}, "another column"),
        (AS_OUTCOME, {"predicted": "y"}, "probabilities from 0 to 1"),
        (AS_REGRESSOR, {"family": "logistic"}, "two values"),
    ],
)
def test_mistakes_name_their_cause(formula, settings, cause):
    with pytest.raises(lect.LectError, match=cause):
        fit(formula=formula, **settings)


def test_the_command_trains_its_own_classifier_and_writes_for_a_paper(cli, tmp_path):
    texts = written(np.random.default_rng(0), WHOLE["label"].to_numpy()[:1500] - 0.5, 1.5)
    rows = sampled(WHOLE[:1500], np.arange(1500) % 5 == 0).with_columns(text=pl.Series(texts))
    rows.write_csv(tmp_path / "posts.csv")
    found = cli(
        "classify", "regress", "posts.csv", "--formula", AS_OUTCOME, "--method", "bayes", "--json",
        "--tables", "t.md", "--report", "r.html", "-o", "c.csv",
    ).json  # fmt: skip
    slope, alone = found["coefficients"][1], found["labelled_only"][1]
    assert slope["term"] == "x" and slope["low"] < 0.55 < slope["high"]
    assert slope["se"] < alone["se"] and found["agreement"]["kappa"] > 0.5
    for name in ("t.md", "r.html"):
        assert f"{slope['estimate']:.3f}" in (tmp_path / name).read_text()


def test_shares_take_predictions_and_compare_crossed_groups():
    rows = ROWS.with_columns(high=pl.col("x") > 0)
    found = lect.estimate_shares(rows, predicted="guess", by=["party", "high"], margin=0.02)
    ours = found.groups.filter(label="1")
    truth = WHOLE.group_by("party", high=pl.col("x") > 0).mean().sort("party", "high")["label"]
    assert ours["group"].to_list() == ["0 / false", "0 / true", "1 / false", "1 / true"]
    assert ((ours["estimate"] - truth).abs() < 3 * ours["se"]).all()
    gaps = found.differences.filter(label="1")
    assert gaps.height == 6 and gaps["estimate"][0] == ours["estimate"][1] - ours["estimate"][0]
    assert gaps["se"][0] == pytest.approx(np.hypot(*ours["se"][:2]), rel=0.05)
    assert 400 < found.labels_needed["labels"] < 6000 and "more labels" in str(found)


def test_texts_to_which_a_variable_does_not_apply_stay_in_the_sample(tmp_path):
    book = {"variable": ["on", "", "tone", ""], "label": ["yes", "no", "good", "bad"]}
    book["when"] = ["", "", "on=yes", ""]
    rows = pl.DataFrame({"text": [f"text {n}" for n in range(400)], "guess": ["good", "bad"] * 200})
    coding = lect.CodingRound.start(tmp_path / "r.db", rows[:40], "text", codebook=book, overlap=1)
    for name, ruling, applies in (("a", False, 4), ("b", False, 2), ("c", True, 4)):
        turn = coding.current(coder := coding.join(name), ruling=ruling)
        while turn["text"]:
            on = "no" if (n := int(turn["text"][5:])) % applies else "yes"
            turn = coding.code(coder, turn["item"], {"on": on, "tone": ["good", "bad"][n % 8 > 0]})
    coding.close()
    found = lect.estimate_shares(rows, label="tone", labels=tmp_path / "r.db", predicted="guess")
    shares = dict(found.overall["label", "labelled_only"].rows())
    assert shares == pytest.approx({"(not applicable)": 0.75, "bad": 0.125, "good": 0.125})
    assert (
        lect.train_text_model(tmp_path / "r.db", label="tone").evaluation_.to_dict()["rows"] == 10
    )


def test_chances_of_being_labelled_serve_as_well_as_their_inverses():
    chances = np.where(WHOLE["guess"], 0.2, 0.05)
    rows = sampled(WHOLE, np.random.default_rng(0).random(6000) < chances)
    ours, theirs = (fit(rows.with_columns(w=w), weight="w") for w in (chances, 1 / chances))
    assert figures(ours) == pytest.approx(figures(theirs))


def test_one_of_several_labels_is_named_in_the_formula():
    sets = pl.col("label", "guess").replace_strict({0: "war", 1: "tax;war"}, default=None)
    ours = fit(ROWS.with_columns(sets), "tax ~ x + party", multilabel=True)
    assert figures(ours) == pytest.approx(figures(fit()))


def test_the_peoples_file_may_name_its_column_as_the_predictions_are_named():
    rows = ROWS.with_row_index("id")
    labels, predicted = rows.select("id", "label").drop_nulls(), rows.with_columns(label="guess")
    assert figures(fit(predicted, predicted="label", labels=labels)) == pytest.approx(
        figures(fit())
    )


def test_texts_chosen_for_being_hard_stay_out_of_an_estimate():
    is_hard = ~DRAWN & (WHOLE["x"] > 1.5).to_numpy()
    rows = sampled(WHOLE, DRAWN | is_hard).with_columns(
        selection=np.where(is_hard, "uncertain", "random")
    )
    assert figures(fit(rows)) == pytest.approx(figures(fit()))
