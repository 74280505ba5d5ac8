from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import lect
from lect.report.shares import build

ROWS = 1500


@pytest.fixture(scope="module")
def corpus():
    """Simulated: texts about tax grow commoner over three years, and mostly say so."""
    random = np.random.default_rng(0)
    about = random.random(ROWS) < np.linspace(0.05, 0.45, ROWS)
    cue = np.where(random.random(ROWS) < np.where(about, 0.85, 0.03), "tax", "the")
    filler = [" ".join(f"w{word}" for word in row) for row in random.integers(80, size=(ROWS, 7))]
    return pl.DataFrame(
        {
            "day": [str(date(2020, 1, 1) + timedelta(row * 0.73)) for row in range(ROWS)],
            "text": [f"{word} {rest}" for word, rest in zip(cue, filler, strict=True)],
            "truth": np.where(about, "tax", "other"),
        }
    )


def labelled_where(corpus, mask):
    return corpus.with_columns(label=pl.when(pl.Series(mask)).then("truth"))


def true_share(corpus):
    return (corpus["truth"] == "tax").mean()


def test_shares_overall_and_by_period(corpus):
    data = labelled_where(corpus, np.arange(ROWS) % 5 == 0)
    result = lect.estimate_shares(data, by="day")
    tax = result.overall.row(1, named=True)
    assert tax["low"] < true_share(corpus) < tax["high"]
    assert tax["high"] - tax["low"] < 0.8 * (tax["labelled_high"] - tax["labelled_low"])
    assert result.overall["estimate"].sum() == pytest.approx(1)
    years = result.groups.filter(label="tax")
    assert years["group"].to_list() == ["2020", "2021", "2022"]
    assert years["estimate"].is_sorted() and years["rows"].sum() == ROWS
    assert "methods section" in build(result).html()
    with lect.using(jobs=1):
        shuffled = lect.estimate_shares(data.reverse()).overall
    assert shuffled.drop("label").to_numpy() == pytest.approx(
        result.overall.drop("label").to_numpy()
    )


def test_a_sample_picked_by_keyword_needs_its_weights(corpus):
    odds = np.where(corpus["text"].str.starts_with("tax"), 0.6, 0.12)
    data = labelled_where(corpus, np.random.default_rng(1).random(ROWS) < odds)
    result = lect.estimate_shares(data, method="bayes")
    assert "'tax'" in result.difference and result.overall["low"].is_null().all()
    assert "no random sample" in build(result).html()
    weighted = lect.estimate_shares(data.with_columns(w=1 / odds), weight="w", method="bayes")
    assert weighted.overall["low"][1] < true_share(corpus) < weighted.overall["high"][1]


def test_a_targeted_coding_round_gets_no_interval(corpus):
    sample = corpus.gather_every(30).select("text", label="truth", selection=pl.lit("uncertain"))
    assert "coding round" in lect.estimate_shares(corpus, labels=sample, method="bayes").difference


def test_a_stratified_sample_goes_back_in_with_its_weights(corpus):
    data = corpus.with_columns(side=pl.when(pl.int_range(ROWS) < 1300).then(pl.lit("early")))
    sample = lect.draw_sample(data, 200, by="side")
    assert sorted(sample["sampling_weight"].value_counts().rows()) == [(2, 100), (13, 100)]
    returned = sample.with_columns(label="truth", text=pl.col("text") + " \r\n")
    result = lect.estimate_shares(data, labels=returned, by="side", method="bayes")
    assert result.overall["low"][1] < true_share(corpus) < result.overall["high"][1]
    assert result.groups["group"].unique().sort().to_list() == ["(blank)", "early"]


def test_a_label_on_one_row_and_a_group_with_none(corpus):
    data = labelled_where(corpus, np.arange(ROWS) % 40 == 0).with_columns(
        label=pl.when(pl.int_range(ROWS) == 1)
        .then(pl.lit("rare"))
        .otherwise(pl.col("label").str.slice(0, 0) + "other"),
        tiny=pl.int_range(ROWS) == 2,
    )
    result = lect.estimate_shares(data, by="tiny", method="bayes")
    assert 0 < result.overall["low"][1] < result.overall["high"][1] < 0.3
    assert result.groups["estimate"].is_null().to_list() == [False, False, True, True]
    assert "By tiny" in build(result).html()


def test_a_sample_is_even_and_ignores_row_order(corpus):
    sample = lect.draw_sample(corpus, 300)
    assert sample.columns == [*corpus.columns, "label"] and sample["text"].n_unique() == 300
    assert sample.equals(lect.draw_sample(corpus.reverse(), 400).head(300))
    few = corpus.head(10)
    drawn = pl.concat(lect.draw_sample(few, 3, seed=seed) for seed in range(200))
    assert drawn["text"].value_counts()["count"].is_between(40, 80).all()


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (lambda d: d.head(19), {}, "at least 20 labelled rows"),
        (lambda d: d.filter(truth="tax"), {}, "at least 2 different labels"),
        (lambda d: d.with_columns(w=0), {"weight": "w"}, "Row 1 .* no weight"),
        (lambda d: d, {"by": "truth", "period": "year"}, "needs dates"),
        (lambda d: d, {"labels": {"text": ["new"] * 20, "label": ["a", "b"] * 10}}, "is not in"),
    ],
)
def test_mistakes(corpus, change, settings, message):
    with pytest.raises(lect.LectError, match=message):
        lect.estimate_shares(change(corpus.with_columns(label="truth")), **settings)


@pytest.fixture(scope="module")
def survey():
    random = np.random.default_rng(0)
    answers = np.array(["prices", "cost of living", "crime", "gangs"])
    weights = np.where(random.random(1200) < 0.25, 2.5, 0.5)
    drawn = random.integers(2, size=1200) + 2 * (random.random(1200) < weights / 4)
    rows = {"id": range(1200), "wave": np.arange(1200) // 600, "text": answers[drawn]}
    return pl.DataFrame(rows | {"w": weights, "label": np.where(drawn > 1, "crime", "prices")})


def test_survey_weights_give_the_weighted_share_and_are_no_labelling_weights(survey):
    part = survey.with_columns(pl.when(pl.col("id") % 4 == 0).then("label").name.keep())
    crime = lect.estimate_shares(part, survey_weight="w").overall.row(0, named=True)
    truth = np.average(survey["label"] == "crime", weights=survey["w"])
    assert crime["population_low"] < crime["low"] < truth < crime["high"] < crime["population_high"]
    assert crime["low"] > (survey["label"] == "crime").mean()
    whole = lect.estimate_shares(survey, survey_weight="w").overall.row(0, named=True)
    assert whole["low"] == whole["high"] == pytest.approx(truth)
    for scale in (1, 3000):
        with pytest.raises(lect.LectError, match="survey_weight"):
            lect.estimate_shares(part.with_columns(pl.col("w") * scale), weight="w")


def test_copies_of_an_answer_are_told_apart_or_the_command_stops(survey):
    corpus, sample = survey.drop("label"), survey.sample(200, seed=0)
    expected = [(sample["wave"] == wave).sum() for wave in (0, 0, 1, 1)]
    for kept in ("id", "wave"):
        found = lect.estimate_shares(corpus, labels=sample[kept, "text", "label"], by="wave")
        assert found.difference is None and found.groups["labelled"].to_list() == expected
    assert lect.estimate_shares(corpus, labels=sample["text", "label"]).difference is None
    with pytest.raises(lect.LectError, match="can't be told from copies"):
        lect.estimate_shares(corpus, labels=sample["text", "label"], by="wave")


def test_several_codes_count_once_and_a_tie_counts_half(survey):
    sample = survey.sample(200, seed=0).rename({"label": "ann"})
    sample = sample.with_columns(
        bo=pl.when(pl.col("id") % 5 > 0).then("ann").otherwise(pl.lit("crime"))
    )
    long = sample.unpivot(
        ["ann", "bo"], index=["id", "text"], variable_name="coder", value_name="label"
    )
    for labels, label in ((long, "label"), (sample, "ann,bo")):
        found = lect.estimate_shares(survey.drop("label"), label=label, labels=labels)
        assert found.labelled == 200
        assert found.overall["labelled_only"][0] == pytest.approx((long["label"] == "crime").mean())


def test_copies_of_a_text_are_told_apart_by_any_column_that_both_tables_have():
    corpus = pl.DataFrame(
        {
            "text": ["thanks", "no"] * 40,
            "at": [f"{1 + n // 2 % 20 + 8}-02-2015 11.{n // 40 * 30 + 10}" for n in range(80)],
        }
    )
    corpus = corpus.with_columns(guess=pl.col("text"), half=pl.int_range(80) // 40)
    labels = corpus.select("text", "at", label=pl.int_range(80) // 40 + 1).cast(str)
    found = lect.estimate_shares(
        corpus.with_columns(guess=pl.lit("1")), labels=labels, predicted="guess", by="half"
    )
    assert found.groups["estimate"].to_list() == [1, 0, 0, 1]
    by_month = lect.estimate_shares(
        corpus.with_columns(guess=pl.lit("1")),
        labels=labels,
        predicted="guess",
        by="at",
        period="month",
    )
    assert set(by_month.groups["group"]) == {"2015-02"}
