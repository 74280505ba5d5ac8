"""glmnet and adelie, each fitting the same folds and penalties on all cores.

It imports nothing of lect, so that it runs in the peers' own environments.
"""

import json
import os
import sys
import time
import warnings
from functools import partial
from multiprocessing import get_context

import numpy as np
from scipy import sparse


def with_adelie(adelie, matrix, labels, penalties):
    fit = adelie.grpnet(
        adelie.matrix.sparse(matrix),
        adelie.glm.binomial(labels.astype(float)),
        lmda_path=penalties,
        early_exit=False,
        progress_bar=False,
    )
    return fit.betas, fit.intercepts


def with_glmnet(glmnet, matrix, labels, penalties):
    if hasattr(glmnet, "LogNet"):
        fit = glmnet.LogNet(lambda_values=penalties, standardize=False).fit(matrix, labels)
        return sparse.csr_matrix(fit.coefs_), fit.intercepts_
    fit = glmnet.LogitNet(lambda_path=penalties, standardize=False, n_splits=0).fit(matrix, labels)
    return sparse.csr_matrix(fit.coef_path_[0].T), fit.intercept_path_[0]


PEERS = {"adelie": with_adelie, "glmnet": with_glmnet}


def objectives(matrix, labels, penalties, coefficients, intercepts):
    scores = (matrix @ coefficients.T).toarray() + intercepts
    losses = (np.logaddexp(0, scores) - labels[:, None] * scores).mean(axis=0)
    return losses + penalties * np.ravel(abs(coefficients).sum(axis=1))


def load(folder):
    return sparse.load_npz(f"{folder}/matrix.npz").astype(float), np.load(f"{folder}/rest.npz")


def fit_without(name, folder, fold):
    matrix, rest = load(folder)
    labels, train = rest["labels"], rest["folds"] != fold
    found = PEERS[name](sys.modules[name], matrix[train].tocsc(), labels[train], rest["penalties"])
    scored = train if train.all() else ~train
    return objectives(matrix[scored], labels[scored], rest["penalties"] * train.all(), *found)


if __name__ == "__main__":
    os.environ["TQDM_DISABLE"] = "1"
    warnings.simplefilter("ignore")
    folder, *names = sys.argv[1:]
    results = {}
    for name in names:
        try:
            __import__(name)
        except ImportError:
            continue
        folds = range(-1, load(folder)[1]["folds"].max() + 1)
        with get_context("fork").Pool(len(os.sched_getaffinity(0))) as pool:
            start = time.perf_counter()
            curves = pool.map(partial(fit_without, name, folder), folds, 1)
            seconds = time.perf_counter() - start
        title = "glmstar" if hasattr(sys.modules[name], "LogNet") else name
        results[title] = (seconds, curves[0].tolist())
    print(json.dumps(results))
