"""Regressions and shares from predictions whose errors depend on a covariate."""

from functools import cache

import numpy as np
import polars as pl

import lect
from benchmarks.validity import CI95, NOISE, design, holds
from benchmarks.validity.texts import written

SLOPES = {"each slope": CI95, "labelled rows alone": CI95}
AS_OUTCOME, AS_REGRESSOR = "label ~ x + party", "y ~ label + x"


def corpus(random, rows, per_cluster=1, error=0.1):
    """Predictions are wrong in a share `error` of rows, and lean to 1 where x is high."""
    cluster = np.arange(rows) // per_cluster

    def shared():
        return random.normal(size=cluster[-1] + 1)[cluster]

    x, party = (shared() + random.normal(size=rows)) / np.sqrt(2), shared() > 0
    label = random.logistic(size=rows) < 0.6 * x + 0.5 * party - 0.8 + 0.7 * shared()
    wrong = random.random(rows) < np.where((x > 0) != label, 1.7, 0.3) * error
    y = 0.5 * label + 0.4 * x + 0.6 * shared() + random.normal(size=rows)
    columns = {"x": x, "party": party, "y": y, "label": label, "guess": label != wrong}
    return pl.DataFrame({"document": cluster, **columns}).cast({pl.Boolean: pl.Int8})


@cache
def true_slopes(formula, family):
    from sklearn.linear_model import LinearRegression, LogisticRegression

    outcome, *terms = formula.replace("~", " ").replace("+", " ").split()
    population = corpus(np.random.default_rng(0), 1_000_000)
    model = LinearRegression() if family == "linear" else LogisticRegression(C=1e6)
    model.fit(population[terms].to_numpy(), population[outcome].to_numpy())
    return dict(zip(terms, model.coef_.ravel(), strict=True))


def sampled(rows, drawn):
    return rows.with_columns(pl.when(pl.Series(drawn)).then("label"))


def covered(rows, formula, family, **settings):
    if "text" not in rows:
        settings["predicted"] = "guess"
    corrected, alone, _ = (
        lect.regress_labels(rows, formula, family=family, **settings).all_fits().values()
    )
    truth = true_slopes(formula, family)
    return {
        figure: np.mean([holds(fit[term], value) for term, value in truth.items()])
        for figure, fit in zip(SLOPES, (corrected, alone), strict=True)
    }


def register(title, formula, family, labels=400, per_cluster=1, error=0.1, whole=False):
    @design("classify regress", title, SLOPES, short_runs=10)
    def run(random):
        rows = corpus(random, 4000, per_cluster, error)
        step = per_cluster if whole else 1
        drawn = random.permutation(4000 // step).repeat(step) < labels // step
        return covered(sampled(rows, drawn), formula, family)


register("Outcome, logistic", AS_OUTCOME, "logistic")
register("Outcome, linear, 100 labels", AS_OUTCOME, "linear", labels=100)
register("Outcome, predictions 98% right", AS_OUTCOME, "logistic", labels=200, error=0.02)
register("Outcome, useless predictions", AS_OUTCOME, "logistic", error=0.5)
register("Outcome, 80 clusters", AS_OUTCOME, "logistic", per_cluster=50)
register("Outcome, 40 clusters labelled whole", AS_OUTCOME, "logistic", per_cluster=10, whole=True)
register("Regressor", AS_REGRESSOR, "linear")
register("Regressor, 80 clusters", AS_REGRESSOR, "linear", per_cluster=50)
register("Regressor, 20 clusters", AS_REGRESSOR, "linear", per_cluster=200)


@design("classify regress", "Unequal chances of being labelled", SLOPES, short_runs=10)
def unequal(random):
    rows = corpus(random, 4000)
    chances = np.where(rows["guess"], 0.2, 0.05)
    rows = sampled(rows, random.random(4000) < chances).with_columns(sampling_weight=1 / chances)
    return covered(rows, AS_OUTCOME, "logistic")


@design("classify regress", "Survey weights", SLOPES, short_runs=10)
def survey(random):
    rows = corpus(random, 8000)
    chances = np.where(rows["y"] > 0.5, 0.75, 0.25)
    rows = rows.with_columns(weight=1 / chances).filter(random.random(8000) < chances)
    rows = sampled(rows, random.permutation(rows.height) < 400)
    return covered(rows, AS_REGRESSOR, "linear", survey_weight="weight")


@design("classify regress", "Outcome, from lect's own classifier", SLOPES)
def cross_fitted(random):
    rows = corpus(random, 1500)
    texts = written(random, (rows["label"] - 0.5 + rows["x"] / 3).to_numpy(), 1)
    rows = sampled(rows.with_columns(text=pl.Series(texts)), random.permutation(1500) < 300)
    return covered(rows, AS_OUTCOME, "logistic", method="bayes")


@design("classify regress", "No effect", {"called noise": NOISE}, short_runs=10)
def no_effect(random):
    rows = corpus(random, 4000)
    # The predictions go with z, though the labels don't.
    z = (rows["guess"] - rows["label"]).to_numpy() * (1 - 2 * rows["label"].to_numpy())
    z = random.normal(size=4000) + 3 * (z - np.where(rows["label"], *_error_rates(rows)))
    rows = sampled(rows.with_columns(z=z), random.permutation(4000) < 400)
    return {"called noise": lect.regress_labels(rows, "label ~ z", predicted="guess").is_noise}


def _error_rates(rows):
    return (1 - rows.filter(label=1)["guess"].mean(), rows.filter(label=0)["guess"].mean())


@design("classify shares", "Own predictions, by group", {"difference": CI95}, short_runs=10)
def difference(random):
    rows = corpus(random, 4000).with_columns(high=pl.col("x") > 0)
    truth = np.diff([rows.filter(high=side)["label"].mean() for side in (False, True)])[0]
    rows = sampled(rows, random.permutation(4000) < 400)
    found = lect.estimate_shares(rows, predicted="guess", by="high").differences
    row = found.filter(label="1").row(0, named=True)
    return {"difference": row["low"] <= truth <= row["high"]}
