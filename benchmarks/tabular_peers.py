"""The tables, masking, scores and peers of the nearest-neighbour benchmark.

Peers get a float matrix in which categories are codes, and give it back filled.
"""

import warnings
from pathlib import Path

import numpy as np
import polars as pl

TARGETS = {"housing": "median_house_value", "nhanes_steps": "steps_per_day", "adult": "income"}


def read(data: Path, name: str) -> pl.DataFrame:
    frame = pl.read_csv(data / "tables" / f"{name}.csv.gz", infer_schema_length=None)
    return frame.drop("id", strict=False)


def simulated(rows: int, columns: int, seed: int = 0) -> pl.DataFrame:
    """A simulated survey: each column follows two of eight traits, some of them not linearly."""
    random = np.random.default_rng(seed)
    traits = random.normal(size=(rows, 8))
    made = {}
    for column in range(columns):
        first, second = traits[:, random.choice(8, 2, replace=False)].T
        shapes = (first + second / 2, np.tanh(2 * first) + abs(second), first + first * second / 2)
        value = shapes[column // 3 % 3] + random.normal(size=rows) / 2
        if column % 3 == 2:
            cuts = np.quantile(value, np.sort(random.uniform(0.1, 0.9, random.integers(1, 6))))
            made[f"q{column}"] = random.permutation(list("abcdef"))[np.searchsorted(cuts, value)]
        else:
            made[f"q{column}"] = (np.exp(value / 2) if column % 3 else value).round(3)
    return pl.DataFrame(made)


def masked(frame: pl.DataFrame, seed: int) -> pl.DataFrame:
    hidden = np.random.default_rng(seed).random(frame.shape) < 0.1
    return pl.DataFrame([c.set(pl.Series(h), None) for c, h in zip(frame, hidden.T, strict=True)])


def as_matrix(frame: pl.DataFrame, like: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """A frame as floats, with the category codes of `like`, and which columns are categories."""
    columns = [
        column.cast(pl.Enum(like[column.name].drop_nulls().unique().sort())).to_physical()
        if column.dtype == pl.String
        else column
        for column in frame
    ]
    matrix = pl.DataFrame(columns).cast(pl.Float64).to_numpy(writable=True)
    return matrix, np.array([dtype == pl.String for dtype in frame.dtypes])


def column_errors(truth, gappy, filled, categorical) -> np.ndarray:
    """By column, RMSE over the standard deviation, or the error rate."""
    errors = np.where(np.isnan(gappy), filled - truth, np.nan)
    wrong = np.where(np.isnan(errors), np.nan, errors != 0)
    relative = np.sqrt(np.nanmean(errors**2, axis=0)) / np.nanstd(truth, axis=0)
    return np.where(categorical, np.nanmean(wrong, axis=0), relative)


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

    encoded, source = one_hot(gappy, categorical)
    filled = KNNImputer().fit_transform(encoded)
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


IMPUTERS = {"KNNImputer": knn_imputer, "missForest": miss_forest, "boosting": boosting}
