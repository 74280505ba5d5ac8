"""Text classification beside scikit-learn: accuracy, training, vectorising, search."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from timing import parser, print_ratio, run_python, timed

RANKED = (
    "trump_vs_others",
    "trump_vs_clinton",
    "tweet_incivility",
    "movie_reviews",
    "germeval_de",
    "waimai_zh",
    "newsgroups20",
)


def peer_vectorizer():
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_union

    return make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True),
    )


def peer_train(path: str) -> None:
    """What a user of scikit-learn would run: five folds on all cores, then a refit."""
    from sklearn.model_selection import cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    data = pl.read_csv(path, infer_schema=False).fill_null("")
    texts, labels = data["text"].to_list(), data["label"].to_list()
    model = make_pipeline(peer_vectorizer(), LinearSVC())
    cross_val_score(model, texts, labels, cv=5, scoring="f1_macro", n_jobs=-1)
    model.fit(texts, labels)


def lect_command(*arguments: object) -> tuple[float, float, dict]:
    seconds, megabytes, output = run_python("-m", "lect", "classify", *arguments, "--json")
    return seconds, megabytes, json.loads(output)


def accuracy(sets: dict[str, pl.DataFrame], folder: Path) -> None:
    for method in ("auto", "knn"):
        scores = []
        for name in sets:
            model = folder / "model.lect"
            own = lect_command(
                "train", folder / f"{name}.train.csv", "--method", method, "-o", model
            )[2]
            scores.append(
                100 * lect_command("test", model, folder / f"{name}.test.csv")[2]["macro_f1"]
            )
            print(f"{method:5}{name:18} macro-F1 {scores[-1]:.1f} ({own['macro_f1']:.1%} in CV)")
        print(f"{method:5}{'mean':18} macro-F1 {np.mean(scores):.2f}")


def train(sets: dict[str, pl.DataFrame], folder: Path) -> None:
    ratios = []
    for name in sets:
        path = folder / f"{name}.train.csv"
        ours, megabytes, _ = lect_command("train", path, "-o", folder / "model.lect")
        theirs = run_python(__file__, "peer", path)[0]
        print_ratio(f"train {name} ({megabytes:.0f} MB)", ours, "scikit-learn", theirs)
        ratios.append(theirs / ours)
    print(f"geometric mean {np.exp(np.log(ratios).mean()):.1f}x")


def vectorize(sets: dict[str, pl.DataFrame], folder: Path) -> None:
    import lect

    for name, data in sets.items():
        texts = data["text"].to_list()
        ours = timed(lambda texts=texts: lect.TextVectorizer().fit_transform(texts), 2)[0]
        theirs = timed(lambda texts=texts: peer_vectorizer().fit_transform(texts))[0]
        print_ratio(f"vectorise {name}", ours, "scikit-learn", theirs)


def search(sets: dict[str, pl.DataFrame], folder: Path) -> None:
    from sklearn.neighbors import NearestNeighbors
    from sparse_dot_topn import sp_matmul_topn

    import lect
    from lect.neighbors.sparse import SparseIndex
    from lect.parallel import thread_count

    for name, data in sets.items():
        matrix = lect.TextVectorizer(chars=None, min_df=2).fit_transform(data["text"])
        rows, queries = (matrix[(data["split"] == part).to_numpy()] for part in ("train", "test"))
        scikit = NearestNeighbors(n_neighbors=10, metric="cosine", n_jobs=-1)
        searches = {
            "lect": lambda r=rows, q=queries: SparseIndex(r).search(q, 10),
            "sparse_dot_topn": lambda r=rows, q=queries: sp_matmul_topn(
                q, r.T.tocsr(), 10, sort=True, n_threads=thread_count()
            ),
            "scikit-learn": lambda r=rows, q=queries, s=scikit: s.fit(r).kneighbors(q),
        }
        times = {who: timed(work, 2)[0] for who, work in searches.items()}
        ours, peer = times.pop("lect"), min(times, key=times.get)
        print_ratio(f"top 10 {name}", ours, peer, times[peer])


def main() -> None:
    parts = {part.__name__: part for part in (accuracy, train, vectorize, search)}
    options = parser(__doc__)
    options.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options.add_argument("--sets", nargs="+", default=RANKED)
    arguments = options.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, sets = Path(scratch), {}
        for name in arguments.sets:
            path = arguments.data / "text" / f"{name}.csv.gz"
            sets[name] = pl.read_csv(path, infer_schema=False).fill_null("")
            for part in ("train", "test"):
                sets[name].filter(split=part).write_csv(folder / f"{name}.{part}.csv")
        for part in arguments.only:
            parts[part](sets, folder)


if __name__ == "__main__":
    peer_train(sys.argv[2]) if sys.argv[1:2] == ["peer"] else main()
