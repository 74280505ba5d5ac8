"""A 10-fold cross-validated lasso path of 100 penalties, beside adelie, glmnet and scikit-learn.

adelie needs an older NumPy, and python-glmnet and glmstar share an import name, so they live in
environments of their own: name each one's interpreter with --peer-python.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import paths_peers
from scipy import sparse
from timing import parser, print_ratio, run_python, timed

import lect
from lect.evaluate.folds import assign_folds, text_keys
from lect.linear.path import cross_validate_path

SETS = ("trump_vs_others", "germeval_de", "movie_reviews")


def features(table):
    return lect.TextVectorizer(chars=None, min_df=2).fit_transform(table.texts("text"))


def compare(data, name, runs):
    table = lect.read_table(data / f"text/{name}.csv.gz", ["text"])
    matrix, labels = features(table), np.unique(table.texts("label"), return_inverse=True)[1]
    folds = assign_folds(text_keys(table.texts("text")), 10, 0, labels)
    top = np.abs(matrix.T @ (labels - labels.mean())).max() / len(labels)
    penalties = top * np.geomspace(1, 0.01, 100)
    ours, found = timed(lambda: cross_validate_path(matrix, labels, folds, penalties=penalties), 3)
    rows = sparse.vstack([sparse.csr_matrix(found.path.coefficients(at)) for at in range(100)])
    reached = paths_peers.objectives(matrix, labels, penalties, rows, found.path.intercepts[:, 0])
    with tempfile.TemporaryDirectory() as folder:
        sparse.save_npz(Path(folder, "matrix.npz"), matrix, compressed=False)
        np.savez(Path(folder, "rest.npz"), labels=labels, folds=folds, penalties=penalties)
        for python, *peers in runs:
            command = [python, paths_peers.__file__, folder, *peers]
            one_each = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
            output = subprocess.check_output(command, env=one_each)
            for peer, (seconds, theirs) in json.loads(output).items():
                print_ratio(f"{name} {matrix.shape}", ours, peer, seconds)
                gaps = reached / theirs - 1
                print(
                    f"    our objective over theirs, less 1: {gaps.min():.1e} to {gaps.max():.1e}"
                )


def growth(data):
    frame = lect.read_table(data / "text/emoji_100k.csv.gz", ["text"]).frame
    frame = frame.with_columns(label=frame["label"] == frame["label"].mode()[0])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        for rows in (len(frame) // 10, len(frame)):
            frame.head(rows).write_csv(path)
            table = lect.read_table(path, ["text"])
            problem = (features(table), frame["label"][:rows].to_numpy(), np.arange(rows) % 10)
            seconds = timed(lambda problem=problem: cross_validate_path(*problem), 2)[0]
            command = ["classify", "train", path, "--text", "text", "--label", "label"]
            run = run_python("-m", "lect", *command, "--method", "lasso", "-o", Path(folder, "m"))
            print(f"{rows} tweets: Python {seconds:.2f} s; command {run[0]:.2f} s, {run[1]:.0f} MB")


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--only", choices=["glmnet", "scikit-learn", "growth"], default="glmnet")
    options.add_argument("--peer-python", action="append", default=[])
    arguments = options.parse_args()
    if arguments.only == "growth":
        growth(arguments.data)
    else:
        runs = [(python, "adelie", "glmnet") for python in arguments.peer_python]
        if arguments.only == "scikit-learn" or not runs:
            runs = [(sys.executable, "sklearn.linear_model")]
        for name in SETS:
            compare(arguments.data, name, runs)
