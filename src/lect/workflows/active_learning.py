"""Which texts to code next, and whether coding more would help."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from lect.classify.base import TextModel
from lect.classify.multilabel.classifier import MultilabelClassifier
from lect.core.arrays import Bools, Floats, Ints, Singles
from lect.core.errors import LectError
from lect.core.hashing import mix, text_keys
from lect.core.messages import muted
from lect.core.results import Estimate
from lect.io.columns.cells import codes_among, fold
from lect.io.columns.label_sets import label_matrix
from lect.pretrained.encoder import unit_rows
from lect.stats.metrics import ClusterBootstrap, metrics_from_tally
from lect.text.vectorizer import TextVectorizer

FEWEST_SCORED = 40
_FOLDS, _SMALL_GAIN = 4, 0.015
_DOUBT, _MOST_CODED = 2, 1500


def most_informative(model: TextModel, coded: list[str], pool: list[str], count: int) -> Ints:
    """The texts whose labels would tell most about the rest of the pool (Yu et al. 2006), with
    more weight on those that the model doubts, and on those that may have a rare label."""
    chances = model.predict_frame(pool).select(f"p_{name}" for name in model.labels_).to_numpy()
    if isinstance(model, MultilabelClassifier):
        margins = np.abs(chances - model.decision_.thresholds).min(axis=1)
    else:
        margins = np.diff(np.sort(chances)[:, -2:]).ravel()
    doubt = np.exp(-_DOUBT * pl.Series(margins).rank().to_numpy() / len(pool))
    rarity = chances @ (len(coded) * chances.mean(axis=0) + 3) ** -0.5 / chances.sum(axis=1)
    weights = doubt * rarity * fold(pl.Series(pool)).is_first_distinct().to_numpy()
    kernel, noise = _kernel(model, [*pool, *coded[-_MOST_CODED:]])
    size = len(pool)
    known = kernel[size:, size:] + noise * np.eye(len(kernel) - size, dtype=np.float32)
    left = kernel[:size, :size] - kernel[:size, size:] @ np.linalg.solve(
        known, kernel[size:, :size]
    )
    return _greedy(left, weights, noise, min(count, int(np.count_nonzero(weights))))


def _kernel(model: TextModel, texts: list[str]) -> tuple[Singles, float]:
    """The texts' centred similarities, and the ridge that suits them."""
    from sklearn.utils.extmath import safe_sparse_dot

    if (embedding := model.fitted_.embedding) is not None:
        vectors = embedding.embedder.embed(texts)
        vectors = unit_rows(vectors - vectors.mean(axis=0))
        return vectors @ vectors.T, 1.5
    rows = TextVectorizer(words=(1, 2), chars=(2, 4), min_df=2).fit_transform(texts)
    kernel = safe_sparse_dot(rows, rows.T, dense_output=True).astype(np.float32)
    kernel /= kernel.diagonal().max()
    means = kernel.mean(axis=0)
    return kernel - means - means[:, None] + means.mean(), 0.5


def _greedy(covariance: Singles, weights: Floats, noise: float, count: int) -> Ints:
    """One at a time, the row whose observation most lowers the sum of all rows' variances."""
    gains, variances = np.einsum("ij,ij->j", covariance, covariance), covariance.diagonal().copy()
    chosen, taken = np.zeros(count, np.int64), np.zeros((count, len(weights)), np.float32)
    for turn in range(count):
        merit = np.where(weights > 0, weights * gains / (variances + noise), -np.inf)
        merit[chosen[:turn]] = -np.inf
        best = chosen[turn] = merit.argmax()
        part = (covariance[best] - taken[:, best] @ taken) / np.sqrt(variances[best] + noise)
        gains += part * (part * (part @ part) - 2 * (covariance @ part - taken.T @ (taken @ part)))
        variances -= part**2
        taken[turn] = part
    return chosen


@dataclass(frozen=True)
class LearningCurve:
    sizes: list[int]
    scores: list[Estimate]
    """Macro-F1 on the random sample, after training on that many texts."""
    gain: Estimate
    """From the last doubling of the texts."""

    def advice(self) -> str:
        points = f"{100 * self.gain.value:+.1f} points"
        opening = f"The second half of the coded texts changed macro-F1 by {points}"
        if self.gain.value > _SMALL_GAIN:
            return f"{opening}, so more codes should still improve the model."
        if self.gain.high < 3 * _SMALL_GAIN:
            return f"{opening}. The model has levelled off: you can stop coding for its sake."
        return f"{opening}, but the random sample is too small to tell if it has levelled off."


def learning_curve(
    template: TextModel, texts: list[str], labels: pl.Series, is_random: Bools
) -> LearningCurve | None:
    """By cross-validation on the texts, in the order of coding. Only random ones are scored."""
    if is_random.sum() < FEWEST_SCORED:
        return None
    keys, several = text_keys(texts), isinstance(template, MultilabelClassifier)
    names = label_matrix(labels)[2] if several else labels.unique().sort().to_list()

    def ticks(cells: pl.Series) -> Bools:
        if several:
            return label_matrix(cells, names)[0][:, : len(names)]
        return np.asarray(codes_among(cells, names)[:, None] == np.arange(len(names)))

    folds, truth = mix(keys) % np.uint64(_FOLDS), ticks(labels)
    resampler, sizes, draws = ClusterBootstrap(keys[is_random], template.seed), [], []
    for size in (len(texts) // 4, len(texts) // 2, len(texts)):
        predicted = np.zeros_like(truth)
        try:
            for held in np.unique(folds[is_random]):
                train, test = np.flatnonzero(folds[:size] != held), np.flatnonzero(folds == held)
                model = fitted(template, [texts[at] for at in train], labels.gather(train))
                predicted[test] = ticks(
                    model.predict_frame([texts[at] for at in test])["predicted"]
                )
        except LectError:  # too few texts, or only one label among them
            continue
        parts = (part[is_random].T for part in (truth & predicted, truth, predicted))
        tally = np.stack([np.column_stack(list(map(resampler.sums, p))) for p in parts], axis=1)
        sizes.append(size)
        draws.append(metrics_from_tally(tally)["macro_f1"])
    if len(sizes) < 2:
        return None
    scores = [resampler.share(found, is_random.sum()) for found in draws]
    return LearningCurve(sizes, scores, resampler.interval(draws[-1] - draws[-2]))


def fitted(template: TextModel, texts: Sequence[str], labels: pl.Series) -> TextModel:
    with muted():
        return type(template)(**template.get_params()).fit(texts, labels)
