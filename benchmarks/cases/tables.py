"""Filling and predicting tables. All inputs are simulated, and a tenth of their cells is blank."""

from functools import partial
from importlib import import_module

from harness import START_UP, case, command, made, script

import lect

TUNING = (
    "lect learns a regression, weights and k for each column, and then cross-validates it all to "
    "report its error. KNNImputer learns and reports nothing, and its [fills](table.md) are worse."
)
CHAINS = (
    "lect also looks for products and squares and imputes compatibly with them, and draws a "
    "category as one of its classes; the peer treats every column as a linear number."
)
NUMBER = "q1"
FORMULA = "q0 ~ q1 + q3 + q4"
SHAPES = {
    "survey": (1500, 20),
    "pilot": (200, 20),
    "wide": (300, 80),
    "small": (500, 10),
    "long": (5000, 12),
}


def peers():
    return import_module("peers.tables")


@made(".csv")
def table(bench, path, shape, part):
    """The rows to learn from (part 0), or as many others (part 1)."""
    from tabular import masked, simulated

    if shape == "widest":
        rows, columns = 300, min(300 * bench.scale, 2000)
    else:
        rows, columns = SHAPES[shape][0] * bench.scale, SHAPES[shape][1]
    frame = simulated(2 * rows, columns, seed=9)
    masked(frame.slice(part * rows, rows), part).write_csv(path)


def frame(bench, shape, part=0):
    import polars as pl

    return pl.read_csv(table(bench, shape, part), infer_schema_length=None)


def pandas_frame(bench, shape, part=0):
    import pandas as pd

    return pd.read_csv(table(bench, shape, part))


@made(".lect")
def model(bench, path, shape):
    lect.NeighborsRegressor().fit(table(bench, shape, 0), NUMBER).save(path)


@made(".pickle")
def knn(bench, path, shape):
    """Tuned at the usual size, which is quicker, and fitted at this one."""
    usual, rows = (pandas_frame(b, shape).dropna(subset=NUMBER) for b in (bench.at(1), bench))
    tuned = peers().tuned_knn(usual, NUMBER)
    tuned[-1].best_estimator_.fit(tuned[0].transform(rows), rows[NUMBER])
    peers().save(tuned, path)


def imputing(shape, description):
    def ours(bench):
        return command("table", "impute", table(bench, shape, 0), "-o", bench.output("filled.csv"))

    def theirs(bench):
        source, output = table(bench, shape, 0), bench.output("filled.csv")
        return script(peers().fill_file, source, output, "KNNImputer")

    case("lect table impute", description, ours, limit=TUNING).peer("KNNImputer", theirs)


imputing("survey", "1,500 simulated rows by 20")
imputing("wide", "300 simulated rows by 80")
imputing("widest", "300 simulated rows by 300; the larger, by 2,000")
case(
    "NeighborsImputer.fit_transform",
    "200 simulated rows by 20",
    lambda bench: partial(lect.NeighborsImputer().fit_transform, frame(bench, "pilot")),
).peer("missForest", lambda b: partial(peers().fill, pandas_frame(b, "pilot"), "missForest"))
case(
    "Imputation.draws",
    "3 draws of 500 simulated rows by 10",
    lambda bench: partial(lect.NeighborsImputer().impute(frame(bench, "small")).draws, 3),
    limit=CHAINS,
).peer("IterativeImputer", lambda bench: partial(peers().draws, pandas_frame(bench, "small"), 3))
case(
    "lect table regress",
    "20 imputations of 500 simulated rows by 10",
    lambda b: command(
        "table", "regress", table(b, "small", 0), "--formula", FORMULA, "--draw-count=20"
    ),
    limit=START_UP,
).peer(
    "IterativeImputer and statsmodels",
    lambda bench: script(peers().regress_file, table(bench, "small", 0), FORMULA, 20),
)


def train_command(bench):
    source, output = table(bench, "long", 0), bench.output("table.lect")
    return command("table", "train", source, "--target", NUMBER, "-o", output)


def train_script(bench):
    source, output = table(bench, "long", 0), bench.output("table.pickle")
    return script(peers().train_file, source, NUMBER, output, "boosting")


LONG = "5,000 simulated rows by 12"
case("lect table train", LONG, train_command, limit=START_UP).peer("boosting", train_script)


def on_new_rows(bench, saved):
    return saved(bench.at(1), "long"), table(bench, "long", 1)


case(
    "lect table predict",
    LONG,
    lambda b: command("table", "predict", *on_new_rows(b, model), "-o", b.output("out.csv")),
    limit=START_UP,
).peer(
    "scikit-learn",
    lambda b: script(peers().predict_file, *on_new_rows(b, knn), b.output("out.csv")),
)
