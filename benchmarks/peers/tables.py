"""What users fill and predict tables with today: scikit-learn, on pandas.

The methods get a float matrix in which categories are codes, and a flag for each such column.
"""

import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd


def one_hot(matrix, categorical):
    """Standard scores and indicators, with the column that each came from."""
    blocks = [
        np.where(np.isnan(x)[:, None], np.nan, x[:, None] == np.arange(np.nanmax(x) + 1))
        if is_category
        else ((x - np.nanmean(x)) / np.nanstd(x))[:, None]
        for x, is_category in zip(matrix.T, categorical, strict=True)
    ]
    return np.hstack(blocks), np.repeat(np.arange(len(blocks)), [b.shape[1] for b in blocks])


def knn_imputer(gappy, categorical):
    from sklearn.impute import KNNImputer

    return on_one_hot(KNNImputer(), gappy, categorical)


def iterative_imputer(gappy, categorical):
    """Chained Bayesian ridge regressions, in three rounds."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return on_one_hot(chained(max_iter=3), gappy, categorical)


def chained(**settings):
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

    return IterativeImputer(**settings)


def on_one_hot(imputer, gappy, categorical):
    encoded, source = one_hot(gappy, categorical)
    filled = imputer.fit_transform(encoded)
    return np.column_stack(
        [
            filled[:, source == j].argmax(axis=1)
            if categorical[j]
            else filled[:, source == j][:, 0] * np.nanstd(x) + np.nanmean(x)
            for j, x in enumerate(gappy.T)
        ]
    )


def miss_forest(gappy, categorical):
    """Stekhoven and Bühlmann's loop on extra trees, kept small: 50 trees and three rounds."""
    from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

    gaps, filled = np.isnan(gappy), gappy.copy()
    for j, x in enumerate(gappy.T):
        seen = x[~gaps[:, j]]
        filled[gaps[:, j], j] = (
            np.bincount(seen.astype(int)).argmax() if categorical[j] else seen.mean()
        )
    for j in np.tile(np.argsort(gaps.sum(axis=0)), 3):
        others, gap = np.delete(filled, j, axis=1), gaps[:, j]
        forest = ExtraTreesClassifier if categorical[j] else ExtraTreesRegressor
        fitted = forest(50, n_jobs=-1, random_state=0).fit(others[~gap], filled[~gap, j])
        filled[gap, j] = fitted.predict(others[gap])
    return filled


def boost(features, categorical, target, classify):
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    booster = HistGradientBoostingClassifier if classify else HistGradientBoostingRegressor
    # Early stopping and a penalty help on these tables. The split needs two rows of each class.
    usable = np.bincount(target.astype(int))[target.astype(int)] > 1 if classify else slice(None)
    model = booster(
        categorical_features=categorical, early_stopping=True, l2_regularization=1, random_state=0
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return model.fit(features[usable], target[usable])


def boosting(gappy, categorical):
    filled = gappy.copy()
    for j, gap in enumerate(np.isnan(gappy).T):
        others = np.delete(gappy, j, axis=1)
        model = boost(others[~gap], np.delete(categorical, j), gappy[~gap, j], categorical[j])
        filled[gap, j] = model.predict(others[gap])
    return filled


IMPUTERS = {
    "KNNImputer": knn_imputer,
    "IterativeImputer": iterative_imputer,
    "missForest": miss_forest,
    "boosting": boosting,
}


def coded(frame):
    """A frame as that matrix, those flags, and each column's categories."""
    names = {name: pd.factorize(frame[name]) for name in frame.select_dtypes(exclude="number")}
    codes = {name: np.where(found < 0, np.nan, found) for name, (found, _) in names.items()}
    return frame.assign(**codes).to_numpy(float), frame.columns.isin(list(names)), names


def fill(frame, method):
    gappy, categorical, names = coded(frame)
    filled = pd.DataFrame(IMPUTERS[method](gappy, categorical), columns=frame.columns)
    return filled.assign(**{n: found[filled[n].astype(int)] for n, (_, found) in names.items()})


def fill_file(source, output, method):
    fill(pd.read_csv(source), method).to_csv(output, index=False)


def encoder(features):
    """Standard scores with the mean in their gaps, and indicators."""
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numbers = list(features.select_dtypes("number"))
    return make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), numbers),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )


def tuned_knn(frame, target):
    from sklearn.model_selection import GridSearchCV
    from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
    from sklearn.pipeline import make_pipeline

    features, truth = frame.drop(columns=target), frame[target]
    kind = KNeighborsRegressor if truth.dtype.kind in "if" else KNeighborsClassifier
    grid = {"n_neighbors": [5, 10, 20, 40], "weights": ["uniform", "distance"]}
    search = GridSearchCV(kind(algorithm="brute"), grid, cv=3)
    return make_pipeline(encoder(features), search).fit(features, truth)


def boosted(frame, target):
    matrix, categorical, _ = coded(frame)
    others = frame.columns != target
    truth, classify = matrix[:, ~others][:, 0], categorical[~others][0]
    return boost(matrix[:, others], categorical[others], truth, classify)


TRAINERS = {"tuned kNN": tuned_knn, "boosting": boosted}


def save(model, path):
    Path(path).write_bytes(pickle.dumps(model))


def load(path):
    return pickle.loads(Path(path).read_bytes())


def train_file(source, target, output, method):
    save(TRAINERS[method](pd.read_csv(source).dropna(subset=target), target), output)


def predict_file(model, source, output):
    frame = pd.read_csv(source)
    frame.assign(predicted=load(model).predict(frame)).to_csv(output, index=False)


def draws(frame, count):
    """Multiple imputation by chained linear regressions, with categories' codes as numbers."""
    gappy = coded(frame)[0]
    return [
        chained(sample_posterior=True, max_iter=5, random_state=seed).fit_transform(gappy)
        for seed in range(count)
    ]


def regress_file(source, formula, count):
    """Least squares on each of those draws, pooled by Rubin's rules."""
    from statsmodels.formula.api import ols

    frame = pd.read_csv(source)
    tables = (pd.DataFrame(drawn, columns=frame.columns) for drawn in draws(frame, int(count)))
    fits = [ols(formula, table).fit() for table in tables]
    estimates = pd.DataFrame([fit.params for fit in fits])
    within = pd.DataFrame([fit.bse**2 for fit in fits]).mean()
    print(estimates.mean(), (within + (1 + 1 / len(fits)) * estimates.var()) ** 0.5)
