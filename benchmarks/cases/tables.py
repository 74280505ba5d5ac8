"""Filling and predicting tables. All inputs are simulated, and a tenth of their cells is blank."""

from functools import partial
from importlib import import_module

from harness import START_UP, case, command, made, script

import lect

EXACT = "Exact search grows with queries times rows."
TUNING = (
    "lect first learns weights, corrections and k for each column, in steps whose Python parts "
    "hold the GIL; KNNImputer learns nothing, and `plain` is its like."
)
CORRECTING = (
    "lect solves a regression for each row's pattern of missing values and corrects each donor by "
    "it, where the peer only averages."
)
NUMBER = "q1"
SHAPES = {"survey": (1500, 20), "wide": (400, 150), "long": (5000, 12)}


def peers():
    return import_module("peers.tables")


@made(".csv")
def table(bench, path, shape, part):
    """The rows to learn from (part 0), or as many others (part 1)."""
    from tabular import masked, simulated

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


def filling(bench, shape, **settings):
    rows = frame(bench, shape)
    return lambda: lect.NeighborsImputer(**settings).fit_transform(rows)


def filling_with(method, shape):
    return lambda bench: partial(peers().fill, pandas_frame(bench, shape), method)


def impute_command(bench):
    return command("table", "impute", table(bench, "survey", 0), "-o", bench.output("filled.csv"))


def impute_script(bench):
    source, output = table(bench, "survey", 0), bench.output("filled.csv")
    return script(peers().fill_file, source, output, "KNNImputer")


def imputation(bench):
    return lect.NeighborsImputer().impute(frame(bench, "survey"))


SURVEY = "1,500 simulated rows by 20"
case("lect table impute", SURVEY, impute_command, limit=TUNING).peer("KNNImputer", impute_script)
case(
    "NeighborsImputer.fit_transform",
    SURVEY,
    partial(filling, shape="survey"),
    threads=True,
    limit=TUNING,
).peer("KNNImputer", filling_with("KNNImputer", "survey"))
case(
    "NeighborsImputer.fit_transform",
    "400 simulated rows by 150",
    partial(filling, shape="wide"),
    limit=TUNING,
).peer("KNNImputer", filling_with("KNNImputer", "wide"))
case(
    "Imputation.draws",
    f"3 draws of {SURVEY}",
    lambda b: partial(imputation(b).draws, 3),
    limit=EXACT,
).peer("IterativeImputer", lambda bench: partial(peers().draws, pandas_frame(bench, "survey"), 3))


def train_command(bench):
    source, output = table(bench, "long", 0), bench.output("table.lect")
    return command("table", "train", source, "--target", NUMBER, "-o", output)


def train_script(bench):
    source, output = table(bench, "long", 0), bench.output("table.pickle")
    return script(peers().train_file, source, NUMBER, output, "boosting")


LONG = "5,000 simulated rows by 12"
case("lect table train", LONG, train_command, limit=START_UP).peer("boosting", train_script)


def calling(method, shape):
    """A model of the usual size, on as many new rows or ten times as many."""

    def ours(bench):
        loaded = lect.load(model(bench.at(1), shape))
        return partial(getattr(loaded, method), frame(bench, shape, 1))

    def theirs(bench):
        loaded = peers().load(knn(bench.at(1), shape))
        return partial(getattr(loaded, method), pandas_frame(bench, shape, 1))

    return ours, theirs


ours, theirs = calling("predict", "long")
case("NeighborsRegressor.predict", LONG, ours, limit=CORRECTING).peer("scikit-learn", theirs)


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
