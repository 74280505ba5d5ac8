"""The paths off the headlines: start-up, odd shapes of data, threads, reports, files, streaming."""

import itertools
import pickle
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from classify import lect_command, peer_vectorizer
from timing import parser, print_ratio, run_python, timed

import lect
from lect.io import write_batches


def texts_of(data: Path, name: str) -> pl.DataFrame:
    return pl.read_csv(data / "text" / f"{name}.csv.gz", infer_schema=False).fill_null("")


def commands(data: Path, folder: Path) -> None:
    """Whole commands on the demo's small files, where starting up is most of the cost."""
    print(f"{'demo':<60} {run_python('-m', 'lect', 'demo', '-o', folder)[0]:6.2f} s")
    for line in (
        "--help",
        "inspect @passages.csv",
        "classify explain @classify.lect jobs --examples 0",
        "nextword predict @nextword.lect jobs",
        "table explain @table.lect @penguins.csv --row 1",
        "dialect explain @dialect.lect drink=pop",
        "coders agree @simulated-codes.csv",
        "coders agree @simulated-codes.csv --report @out.html",
        "table impute @penguins.csv -o @out.csv",
        "dialect map @dialect.lect drink -o @out.png",
        "dialect atlas @dialect.lect -o @out.html",
        "classify train @passages.csv --label party -o @out.lect",
        "classify train @passages.csv --label party -o @out.lect --report @out.html",
        "classify compare @passages.csv --label party",
    ):
        arguments = [word.replace("@", f"{folder}/") for word in line.split()]
        seconds, megabytes, _ = min(run_python("-m", "lect", *arguments) for _ in range(2))
        print(f"{line.replace('@', '')[:60]:<60} {seconds:6.2f} s {megabytes:6.0f} MB", flush=True)


def shapes(data: Path, folder: Path) -> None:
    """Training at one size and at ten times that. The peer runs at the smaller size."""
    tweets, news = texts_of(data, "emoji_100k"), texts_of(data, "newsgroups20")
    subclass = (pl.col("text").str.len_chars() % 10).cast(str)
    joined = news.group_by("label", pl.int_range(pl.len()) % 50).agg(pl.col("text").str.join(" "))
    for name, rows in {
        "200 classes": tweets.head(30_000).with_columns(label=pl.col("label") + "_" + subclass),
        "long documents": joined.sample(fraction=1, shuffle=True, seed=0),
        "Chinese": texts_of(data, "waimai_zh"),
    }.items():
        for part in (rows.head(len(rows) // 10), rows):
            part.select("text", "label").write_csv(path := folder / "shape.csv")
            seconds, megabytes, _ = lect_command("train", path, "-o", folder / "out.lect")
            task = f"train {name}, {len(part):,} rows ({megabytes:.0f} MB)"
            if part is rows:
                print(f"{task:<46} lect {seconds:9.4g} s")
            else:
                peer = run_python(Path(__file__).with_name("classify.py"), "peer", path)[0]
                print_ratio(task, seconds, "scikit-learn", peer)


def threads(data: Path, folder: Path) -> None:
    from lect.neighbors.sparse import SparseIndex

    tweets = texts_of(data, "emoji_100k")
    texts, few = tweets["text"].to_list(), tweets.head(15_000)
    matrix = lect.TextVectorizer(chars=None).fit_transform(texts)
    index, vectorizer = SparseIndex(matrix), lect.TextVectorizer().fit(texts)
    model = lect.TextClassifier().fit(few["text"], few["label"])
    houses = lect.read_table(data / "tables" / "housing.csv.gz").frame
    for name, work in {
        "count n-grams": lambda: vectorizer.transform(texts),
        "sparse search": lambda: index.search(matrix[:10_000], 10),
        "train": lambda: lect.TextClassifier().fit(few["text"], few["label"]),
        "predict": lambda: model.predict(texts),
        "table model": lambda: lect.NeighborsRegressor().fit(
            houses.drop("median_house_value"), houses["median_house_value"]
        ),
    }.items():
        with lect.using(jobs=1):
            one = timed(work, 2)[0]
        print_ratio(f"{name}, all cores", timed(work, 2)[0], "one thread", one)


def files(data: Path, folder: Path) -> None:
    import pandas as pd
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    rows, saved = texts_of(data, "trump_vs_others"), folder / "model"
    ours = lect.TextClassifier().fit(rows["text"], rows["label"])
    theirs = make_pipeline(peer_vectorizer(), LinearSVC()).fit(rows["text"], rows["label"])
    pickled, texts = saved.with_suffix(".pickle"), rows["text"].to_list()
    for task, our_way, peer, their_way in (
        (
            "save a classifier",
            lambda: ours.save(saved),
            "pickle",
            lambda: pickled.write_bytes(pickle.dumps(theirs)),
        ),
        ("load it", lambda: lect.load(saved), "pickle", lambda: pickle.loads(pickled.read_bytes())),
        (
            "predict one text",
            lambda: ours.predict(texts[:1]),
            "scikit-learn",
            lambda: theirs.predict(texts[:1]),
        ),
        (
            "predict 10,000",
            lambda: ours.predict(texts),
            "scikit-learn",
            lambda: theirs.predict(texts),
        ),
    ):
        print_ratio(task, timed(our_way, 3)[0], peer, timed(their_way, 3)[0])
    for name in ("text/emoji_100k", "dialect/harvard/train"):
        pl.read_csv(data / f"{name}.csv.gz", infer_schema=False).write_csv(path := folder / "t.csv")
        peer = timed(lambda path=path: pd.read_csv(path, dtype=str), 2)[0]
        print_ratio(f"read {name}", timed(lambda p=path: lect.read_table(p), 2)[0], "pandas", peer)


def streaming(data: Path, folder: Path) -> None:
    texts_of(data, "trump_vs_others").write_csv(folder / "train.csv")
    lect_command("train", folder / "train.csv", "-o", folder / "model.lect")
    tweets = texts_of(data, "emoji_100k").select("text")
    for rows in (1_000_000, 10_000_000):
        blocks = itertools.repeat(tweets[np.arange(100_000) % len(tweets)], rows // 100_000)
        write_batches(blocks, folder / "many.csv")
        arguments = (folder / "model.lect", folder / "many.csv", "-o", folder / "out.csv")
        seconds, megabytes, _ = lect_command("predict", *arguments)
        print(
            f"label {rows:,} tweets: {seconds:.1f} s, {rows / seconds:,.0f}/s, {megabytes:.0f} MB"
        )


def main() -> None:
    parts = {part.__name__: part for part in (commands, shapes, threads, files, streaming)}
    options = parser(__doc__)
    options.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = options.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part in arguments.only:
            parts[part](arguments.data, Path(scratch))


if __name__ == "__main__":
    main()
