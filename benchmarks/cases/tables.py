"""Filling and predicting tables. All inputs are simulated, and a tenth of their cells is blank."""

from functools import partial
from importlib import import_module

from harness import START_UP, Process, case, command, made, script
from visitors import route, sending, serving

import lect

EXACT = "Exact search grows with queries times rows."
TUNING = (
    "lect first learns weights, corrections and k for each column, in steps whose Python parts "
    "hold the GIL; KNNImputer learns nothing, and `plain` is its like."
)
TRAINING = (
    "lect also learns column weights and corrections, and reading the columns' types takes one "
    "thread."
)
CORRECTING = (
    "lect solves a regression for each row's pattern of gaps and corrects each donor by it, "
    "where the peer only averages."
)
COLUMNS = "Typing, checking and ordering the columns takes one thread, and the peer skips it."
TREE = "Both sides spend most of their time in a k-d tree."
STORED = "The file holds the bare table, so loading checks it and works out the rest again."
NUMBER, CLASSES = "q1", "job"
SHAPES = {"survey": (1500, 20), "wide": (400, 150), "long": (5000, 12), "jobs": (2000, 12)}


def peers():
    return import_module("peers.tables")


@made(".csv")
def table(bench, path, shape, part):
    """The rows to learn from (part 0), or as many others (part 1)."""
    import polars as pl
    from tabular import masked, simulated

    rows, columns = SHAPES[shape][0] * bench.scale, SHAPES[shape][1]
    frame = simulated(2 * rows, columns, seed=9)
    if shape == "jobs":
        tens, units = (pl.col(n).rank("ordinal") * 14 // (2 * rows + 1) for n in ("q0", "q3"))
        frame = frame.with_columns(pl.format("job {}", 14 * tens + units).alias(CLASSES))
    masked(frame.slice(part * rows, rows), part).write_csv(path)


def frame(bench, shape, part=0):
    import polars as pl

    return pl.read_csv(table(bench, shape, part), infer_schema_length=None)


def pandas_frame(bench, shape, part=0):
    import pandas as pd

    return pd.read_csv(table(bench, shape, part))


def target(shape):
    return CLASSES if shape == "jobs" else NUMBER


def estimator(shape):
    return lect.NeighborsClassifier() if shape == "jobs" else lect.NeighborsRegressor()


@made(".lect")
def model(bench, path, shape):
    estimator(shape).fit(table(bench, shape, 0), target(shape)).save(path)


@made(".pickle")
def knn(bench, path, shape):
    """Tuned at the usual size, which is quicker, and fitted at this one."""
    usual, rows = (
        pandas_frame(b, shape).dropna(subset=target(shape)) for b in (bench.at(1), bench)
    )
    tuned = peers().tuned_knn(usual, target(shape))
    tuned[-1].best_estimator_.fit(tuned[0].transform(rows), rows[target(shape)])
    peers().save(tuned, path)


@made(".csv")
def one_row(bench, path):
    frame(bench, "long", 1).head(1).write_csv(path)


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


def fill_more(bench):
    imputer = lect.NeighborsImputer().fit(frame(bench.at(1), "survey"))
    return partial(imputer.transform, frame(bench, "survey", 1))


def fill_more_with_knn(bench):
    import pandas as pd
    from sklearn.impute import KNNImputer

    known = pandas_frame(bench.at(1), "survey")
    both = pd.concat([known, pandas_frame(bench, "survey", 1)])
    encoded = peers().one_hot(*peers().coded(both)[:2])[0]
    return partial(KNNImputer().fit(encoded[: len(known)]).transform, encoded[len(known) :])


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
    f"{SURVEY}, plain",
    partial(filling, shape="survey", plain=True),
    threads=True,
    limit=COLUMNS,
).peer("KNNImputer", filling_with("KNNImputer", "survey"))
case(
    "NeighborsImputer.fit_transform",
    "400 simulated rows by 150",
    partial(filling, shape="wide"),
    limit=TUNING,
).peer("KNNImputer", filling_with("KNNImputer", "wide"))
case("NeighborsImputer.transform", "1,500 more rows", fill_more, limit=CORRECTING).peer(
    "KNNImputer", fill_more_with_knn
)
case(
    "Imputation.draws",
    f"3 draws of {SURVEY}",
    lambda b: partial(imputation(b).draws, 3),
    limit=EXACT,
).peer("IterativeImputer", lambda bench: partial(peers().draws, pandas_frame(bench, "survey"), 3))


def training(bench, shape):
    return partial(estimator(shape).fit, frame(bench, shape), target(shape))


def training_with(method, shape):
    def side(bench):
        rows = pandas_frame(bench, shape).dropna(subset=target(shape))
        return partial(peers().TRAINERS[method], rows, target(shape))

    return side


def train_command(bench):
    source, output = table(bench, "long", 0), bench.output("table.lect")
    return command("table", "train", source, "--target", NUMBER, "-o", output)


def train_script(bench):
    source, output = table(bench, "long", 0), bench.output("table.pickle")
    return script(peers().train_file, source, NUMBER, output, "boosting")


LONG, JOBS = "5,000 simulated rows by 12", "2,000 simulated rows in 196 classes"
case("lect table train", LONG, train_command, limit=START_UP).peer("boosting", train_script)
case(
    "NeighborsRegressor.fit", LONG, partial(training, shape="long"), threads=True, limit=TRAINING
).peer("tuned kNN", training_with("tuned kNN", "long"))
case("NeighborsClassifier.fit", JOBS, partial(training, shape="jobs"), limit=TRAINING).peer(
    "tuned kNN", training_with("tuned kNN", "jobs")
)


def calling(method, shape):
    """A model of the usual size, on as many new rows or ten times as many."""

    def ours(bench):
        loaded = lect.load(model(bench.at(1), shape))
        return partial(getattr(loaded, method), frame(bench, shape, 1))

    def theirs(bench):
        loaded = peers().load(knn(bench.at(1), shape))
        return partial(getattr(loaded, method), pandas_frame(bench, shape, 1))

    return ours, theirs


for name, shape in (
    ("NeighborsRegressor.predict", "long"),
    ("NeighborsClassifier.predict_proba", "jobs"),
):
    ours, theirs = calling(name.partition(".")[2], shape)
    case(name, LONG if shape == "long" else JOBS, ours, threads=True, limit=CORRECTING).peer(
        "scikit-learn", theirs
    )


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
case(
    "lect table test",
    LONG,
    lambda b: command("table", "test", *on_new_rows(b, model)),
    limit=START_UP,
).peer("scikit-learn", lambda b: script(peers().score_file, *on_new_rows(b, knn), NUMBER))
AMONG = "one row among 5,000"
case(
    "lect table explain",
    AMONG,
    lambda b: command("table", "explain", model(b, "long"), one_row(b)),
    limit=START_UP,
).peer("scikit-learn", lambda b: script(peers().explain_file, knn(b, "long"), one_row(b)))
case(
    "NeighborsRegressor.explain",
    AMONG,
    lambda b: partial(lect.load(model(b, "long")).explain, frame(b, "long", 1).row(0, named=True)),
).peer(
    "scikit-learn",
    lambda b: partial(
        peers().explain, peers().load(knn(b, "long")), pandas_frame(b, "long", 1).head(1)
    ),
)
case(
    "NeighborsRegressor.save",
    LONG,
    lambda b: partial(lect.load(model(b, "long")).save, b.output("table.lect")),
    limit="Both sides only write the rows to a file.",
).peer(
    "pickle", lambda b: partial(peers().save, peers().load(knn(b, "long")), b.output("knn.pickle"))
)
case(
    "load", f"a regressor of {LONG}", lambda b: partial(lect.load, model(b, "long")), limit=STORED
).peer("pickle", lambda bench: partial(peers().load, knn(bench, "long")))


def numeric(width, make):
    def side(bench):
        import numpy as np

        known, asked = np.random.default_rng(9).normal(size=(2, 5000 * bench.scale, width))
        asked = asked[: len(asked) // 2]
        return lambda: make().fit(known, known.sum(axis=1)).predict(asked)

    return side


def plain_knn(algorithm):
    from sklearn.neighbors import KNeighborsRegressor

    return KNeighborsRegressor(10, algorithm=algorithm, n_jobs=-1)


for width, algorithm in ((3, "kd_tree"), (128, "brute")):
    case(
        "NeighborsRegressor.predict",
        f"fit 5,000 points in {width} dimensions, predict 2,500",
        numeric(width, lambda: lect.NeighborsRegressor(10, metric="euclidean")),
        limit=TREE if width == 3 else f"{COLUMNS} {EXACT}",
    ).peer("scikit-learn", numeric(width, partial(plain_knn, algorithm)))


def empty_figure(bench):
    source = "import sys; from matplotlib.figure import Figure; f = Figure(); f.subplots(2, 2)"
    return Process(("-c", f"{source}; f.savefig(sys.argv[1])", bench.output("empty.png")))


def empty_panels(count):
    def side(bench):
        from matplotlib.figure import Figure

        def draw():
            figure = Figure(layout="constrained")
            figure.subplots(count)
            figure.savefig(bench.output("empty.svg"))

        return draw

    return side


case(
    "lect table plot",
    LONG,
    lambda b: command("table", "plot", model(b, "long"), "-o", b.output("k.png")),
).floor("empty panels", empty_figure)
case(
    "write_report",
    f"a regressor of {LONG}",
    lambda b: partial(lect.write_report, lect.load(model(b, "long")), b.output("table.html")),
).floor("empty panels", empty_panels(5))
case(
    "write_report",
    f"an imputation of {SURVEY}",
    lambda bench: partial(lect.write_report, imputation(bench), bench.output("filled.html")),
).floor("empty panels", empty_panels(20))


def visiting(bench, path, bodies=(None,)):
    saved = model(bench, "long")
    return sending(serving(saved), f"/{saved.stem}/{path}", bodies)


def rows_to_explain(bench):
    return [{"row": row} for row in frame(bench, "long", 1).head(300).to_dicts()]


route("GET table/", "a form of 11 fields", lambda bench: visiting(bench, ""), grows=False)
route("POST table/api/explain", AMONG, lambda b: visiting(b, "api/explain", rows_to_explain(b)))
route(
    "POST table/api/table",
    LONG,
    lambda bench: visiting(bench.at(1), "api/table", [table(bench, "long", 1).read_bytes()]),
)
