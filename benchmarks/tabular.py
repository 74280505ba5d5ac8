"""Nearest neighbours on tables, beside scikit-learn, missForest, gradient boosting and faiss."""

import json
import logging
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl
import tabular_peers as peers
from timing import parser, print_ratio, run_python, timed

import lect
from lect.neighbors.mixed import MixedIndex, Queries
from lect.tabular import train as train_model

NAMES = tuple(peers.TARGETS)


def table(data: Path, name: str) -> pl.DataFrame:
    if name == "wide":
        return peers.simulated(3000, 75)
    frame = peers.read(data, name)
    return frame.head(10_000) if name == "adult" else frame


def compare_imputers(arguments, names, peer_names):
    for name in names:
        frame = table(arguments.data, name)
        truth, categorical = peers.as_matrix(frame, frame)
        figures = defaultdict(list)
        for seed in range(arguments.seeds):
            masked = peers.masked(frame, seed)
            gappy = peers.as_matrix(masked, frame)[0]
            for method in ("lect", "lect, plain", *peer_names):
                if method in peers.IMPUTERS:
                    seconds, filled = timed(lambda: peers.IMPUTERS[method](gappy, categorical))  # noqa: B023
                else:
                    imputer = lect.NeighborsImputer(plain=method != "lect")
                    seconds, filled = timed(lambda: imputer.fit_transform(masked))  # noqa: B023
                    filled = peers.as_matrix(filled, frame)[0]
                errors = peers.column_errors(truth, gappy, filled, categorical)
                figures[method].append(
                    (errors[~categorical].mean(), errors[categorical].mean(), seconds)
                )
        means = {method: np.mean(rows, axis=0) for method, rows in figures.items()}
        print(f"\n{name}, {arguments.seeds} seeds: numeric error / categorical error")
        for method, (numeric, wrong, seconds) in means.items():
            print(f"  {method:<12} {numeric:.3f} / {wrong:.3f}  {seconds:6.2f} s", flush=True)
        for ours, peer in (
            ("lect", "KNNImputer"),
            ("lect", "missForest"),
            ("lect, plain", "KNNImputer"),
        ):
            if peer in means:
                print_ratio(f"impute {name} ({ours})", means[ours][2], peer, means[peer][2])


def impute(arguments):
    compare_imputers(arguments, NAMES, arguments.peers)


def wide(arguments):
    compare_imputers(arguments, ["wide"], arguments.peers)


def tuned_knn(features, categorical, target, held, classify):
    from sklearn.model_selection import GridSearchCV
    from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

    encoded = np.nan_to_num(peers.one_hot(features, categorical)[0])
    model = (KNeighborsClassifier if classify else KNeighborsRegressor)(algorithm="brute")
    grid = {"n_neighbors": [5, 10, 20, 40], "weights": ["uniform", "distance"]}
    return GridSearchCV(model, grid, cv=3).fit(encoded[~held], target[~held]).predict(encoded[held])


def train(arguments):
    for name, target in peers.TARGETS.items():
        frame = peers.read(arguments.data, name).drop_nulls(target)
        matrix, categorical = peers.as_matrix(frame, frame)
        at = frame.get_column_index(target)
        features, kinds = np.delete(matrix, at, axis=1), np.delete(categorical, at)
        truth, classify = matrix[:, at], categorical[at]
        figures = defaultdict(list)
        for seed in range(arguments.seeds):
            held = np.random.default_rng(seed).random(len(frame)) < 0.2

            def ours(frame=frame, held=held, target=target):
                model = train_model(frame.filter(~held), target)
                predicted = pl.DataFrame({target: model.predict(frame.filter(held)).tolist()})
                return peers.as_matrix(predicted, frame)[0][:, 0]

            def boosted(x=features, kinds=kinds, y=truth, held=held, classify=classify):
                return peers.boost(x[~held], kinds, y[~held], classify).predict(x[held])

            methods = {
                "lect": ours,
                "boosting": boosted,
                "tuned kNN": lambda: tuned_knn(features, kinds, truth, held, classify),  # noqa: B023
            }
            if "KNNImputer" not in arguments.peers:
                del methods["tuned kNN"]
            for method, predict in methods.items():
                seconds, predicted = timed(predict)
                misses = predicted - truth[held]
                error = (misses != 0).mean() if classify else np.sqrt((misses**2).mean())
                figures[method].append((error, seconds))
        print(f"\n{target}, 20% held out: {'error rate' if classify else 'RMSE'}")
        for method, rows in figures.items():
            error, seconds = np.mean(rows, axis=0)
            print(f"  {method:<12} {error:10.5g}  {seconds:6.2f} s", flush=True)


def intervals(arguments):
    for name in NAMES:
        frame, covered = table(arguments.data, name), defaultdict(list)
        for seed in range(arguments.seeds):
            bounds = lect.NeighborsImputer().impute(peers.masked(frame, seed)).intervals(0.9)
            for column in (c for c in frame if f"{c.name}_low" in bounds.columns):
                inside = column.is_between(
                    bounds[f"{column.name}_low"], bounds[f"{column.name}_high"]
                )
                covered[column.name].append(inside.mean())
        shares = {column: np.mean(found) for column, found in covered.items()}
        print(f"{name}: 90% intervals cover {np.mean(list(shares.values())):.1%}")
        print("  " + ", ".join(f"{column} {share:.1%}" for column, share in shares.items()))


def search(arguments):
    import faiss

    for name in NAMES:
        frame = table(arguments.data, name)
        values, categorical = peers.as_matrix(peers.masked(frame, 0), frame)
        scaled = (values - np.nanmin(values, 0)) / (np.nanmax(values, 0) - np.nanmin(values, 0))
        # faiss takes numbers in [0, 1], and categories as negative codes.
        coded = np.ascontiguousarray(np.where(categorical, -1 - values, scaled), np.float32)
        asked = np.where(categorical, values, scaled)
        queries = Queries(asked[:2000], np.ones((2000, frame.width)), np.full(2000, -1))
        faiss.omp_set_num_threads(1)
        index = faiss.IndexFlat(frame.width, faiss.METRIC_GOWER)
        index.add(coded)
        theirs = timed(lambda: index.search(coded[:2000], 5))[0]  # noqa: B023
        ours = timed(lambda: MixedIndex(asked, categorical * 1, 1).search(queries, 5), 3)[0]  # noqa: B023
        print_ratio(f"Gower top 5 in {name}, one thread", ours, "faiss", theirs)


def dense(arguments):
    from sklearn.neighbors import KNeighborsRegressor

    random = np.random.default_rng(0)
    for rows, asked in ((20_000, 5_000), (100_000, 20_000)):
        for width in (3, 16, 128):
            x, queries = random.normal(size=(rows, width)), random.normal(size=(asked, width))
            y = x[:, 0] + random.normal(size=rows)

            def run(model, x=x, y=y, queries=queries):
                return timed(lambda: model.fit(x, y).predict(queries), 1 + 2 * (len(x) < 50_000))

            ours, predicted = run(lect.NeighborsRegressor(10, metric="euclidean"))
            # Each kind of search is left out where it is many times slower.
            algorithms = ("kd_tree", "ball_tree") if width == 3 else ("brute",)
            found = {a: run(KNeighborsRegressor(10, algorithm=a, n_jobs=-1)) for a in algorithms}
            best = min(found, key=lambda name: found[name][0])
            assert np.allclose(predicted, found[best][1])
            task = f"fit {rows:,} x {width}, predict {asked:,}"
            print_ratio(task, ours, f"scikit-learn {best}", found[best][0])


def command(label, *words):
    seconds, megabytes, output = run_python("-m", "lect", "table", *words, "--json")
    print(f"{label:<46} lect {seconds:9.4g} s   {megabytes:6.0f} MB", flush=True)
    return json.loads(output)


def commands(arguments):
    with tempfile.TemporaryDirectory() as name:
        data, out, model = (Path(name, file) for file in ("in.csv", "out.csv", "m.lect"))
        peers.masked(table(arguments.data, "wide"), 0).write_csv(data)
        command("impute 3,000 x 75", "impute", data, "-o", out)
        housing = table(arguments.data, "housing")
        for frame in (housing.sample(2064, seed=0), housing):
            peers.masked(frame, 0).write_csv(data)
            size = f"housing, {len(frame):,} rows"
            command(f"impute {size}", "impute", data, "-o", out)
            command(f"train {size}", "train", data, "--target", "median_house_value", "-o", model)
            command(f"predict {size}", "predict", model, data, "-o", out)
            command(f"explain one row of {size}", "explain", model, "median_income=4")


def large(arguments):
    with tempfile.TemporaryDirectory() as name:
        data, out = Path(name, "in.csv"), Path(name, "out.csv")
        for rows, cap in ((20_000, ()), (200_000, ()), (200_000, ("--max-donors", 20_000))):
            peers.masked(peers.simulated(rows, 20), 0).write_csv(data)
            label = f"impute {rows:,} x 20 {' '.join(map(str, cap))}"
            columns = command(label, "impute", data, "-o", out, *cap)["columns"]
            share = np.mean([column["error"] / column["baseline"] for column in columns])
            print(f"  error: {share:.3f} of the baseline's")


PARTS = {f.__name__: f for f in (impute, train, search, dense, intervals, commands, wide, large)}

if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--only", choices=PARTS, help="default: impute, train, search and dense")
    options.add_argument("--seeds", type=int, default=1)
    options.add_argument(
        "--peers",
        nargs="*",
        choices=peers.IMPUTERS,
        default=list(peers.IMPUTERS),
        help="without KNNImputer, `train` skips tuned kNN too",
    )
    arguments = options.parse_args()
    logging.getLogger("lect").setLevel(logging.ERROR)
    for plain in (False, True):  # compile or load the kernels
        lect.NeighborsImputer(plain=plain).fit_transform(peers.masked(peers.simulated(200, 6), 0))
    for part in [arguments.only] if arguments.only else list(PARTS)[:4]:
        PARTS[part](arguments)
