"""The accuracy of text classifiers on seven data sets."""

import json
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from peers.classify import baselines
from timing import parser, run_python

RANKED = (
    "trump_vs_others",
    "trump_vs_clinton",
    "tweet_incivility",
    "movie_reviews",
    "germeval_de",
    "waimai_zh",
    "newsgroups20",
)


def lect_command(*arguments: object) -> dict:
    return json.loads(run_python("-m", "lect", "classify", *arguments, "--json")[2])


def best_peer(sets: list[str], folder: Path) -> None:
    """The best baseline on each set's test rows, which favours the peer."""
    scores = []
    for name in sets:
        found = baselines(folder / f"{name}.train.csv", folder / f"{name}.test.csv")
        scores.append(max(found.values()))
        print(f"peer       {name:18} macro-F1 {scores[-1]:.1f} ({max(found, key=found.get)})")
    print(f"peer       {'mean':18} macro-F1 {np.mean(scores):.2f}", flush=True)


def accuracy(sets: list[str], folder: Path, methods: list[str]) -> None:
    for method in methods:
        if method == "peer":
            best_peer(sets, folder)
            continue
        flags = ["--pretrained"] if method == "pretrained" else ["--method", method]
        scores = []
        for name in sets:
            model = folder / "model.lect"
            own = lect_command("train", folder / f"{name}.train.csv", *flags, "-o", model)
            scores.append(
                100 * lect_command("test", model, folder / f"{name}.test.csv")["macro_f1"]
            )
            print(
                f"{method:11}{name:18} macro-F1 {scores[-1]:.1f} ({own['macro_f1']:.1%} in CV)",
                flush=True,
            )
        print(f"{method:11}{'mean':18} macro-F1 {np.mean(scores):.2f}")


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--sets", nargs="+", default=RANKED)
    options.add_argument("--methods", nargs="+", default=["auto", "knn", "pretrained", "peer"])
    arguments = options.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.sets:
            rows = pl.read_csv(arguments.data / "text" / f"{name}.csv.gz", infer_schema=False)
            for part in ("train", "test"):
                rows.filter(split=part).write_csv(Path(scratch, f"{name}.{part}.csv"))
        accuracy(arguments.sets, Path(scratch), arguments.methods)


if __name__ == "__main__":
    main()
