"""The objectives of a cross-validated lasso path of 100 penalties, beside glmstar's.

adelie needs an older NumPy, and python-glmnet shares glmstar's import name, so those two live in
environments of their own: name each one's interpreter with --peer-python.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from peers import paths as paths_peers
from scipy import sparse
from timing import parser, print_ratio, timed

import lect
from lect.core.hashing import text_keys
from lect.linear.path import cross_validate_path
from lect.stats.folds import assign_folds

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


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--peer-python", action="append", default=[])
    arguments = options.parse_args()
    runs = [(python, "adelie", "glmnet") for python in arguments.peer_python]
    for name in SETS:
        compare(arguments.data, name, runs or [(sys.executable, "glmnet")])
