"""A formula with a partly labelled variable, fitted three ways: corrected, naive and labelled."""

from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
import polars as pl

from lect.core.arrays import Bools, Floats
from lect.core.errors import LectError, counted, listed, quoted
from lect.core.messages import note
from lect.inference.estimating import CorrectedFit, Versions, corrected_fit
from lect.inference.labelled_sample import NUMBER, LabelledSample
from lect.inference.predictions import CorpusPredictions
from lect.io import Table
from lect.io.columns.cells import as_text, categories
from lect.io.columns.dates import dates, looks_like_dates
from lect.io.columns.missing import check_missing_codes, with_nulls
from lect.io.columns.numbers import looks_numeric, numbers
from lect.stats.regression.formula import Formula
from lect.stats.regression.glm import Coefficients, fit_regression
from lect.stats.regression.sandwich import Clusters

_MOST_CELLS = 400_000_000


@dataclass(frozen=True)
class Fits:
    family: str
    event: str | None
    terms: tuple[str, ...]
    references: dict[str, str]
    rows: int
    labelled: int
    clusters: int | None
    corrected: CorrectedFit
    labelled_only: Coefficients
    naive: Coefficients | None


class LabelRegression:
    """`label` is the formula's column whose values the sample and the predictions give."""

    def __init__(self, table: Table, formula: Formula, label: str, sample: LabelledSample) -> None:
        self._formula, self._label, self._sample = formula, label, sample
        factors = [formula.outcome, *formula.factors]
        as_category = {factor.column for factor in factors if factor.as_category}
        self._levels: dict[str, list[str]] = {}
        self.data = {
            name: self._read(table, name, name in as_category)
            for name in dict.fromkeys(n for factor in factors for n in factor.columns.values())
            if name != label
        }
        names = pl.Series(sample.names)
        self._values = np.arange(len(names), dtype=float)
        if sample.kind != NUMBER and label not in as_category and looks_numeric(names).all():
            self._values = numbers(names)
        elif sample.kind != NUMBER:
            self._levels[label] = sample.names
        self._rows = len(table)

    def _read(self, table: Table, name: str, as_category: bool) -> Floats:
        cells = with_nulls(table.column(name), keep=table.conventions.keep)
        distinct = as_text(cells.drop_nulls().unique())
        if not as_category and not table.variable(name).categories:
            if cells.dtype.is_numeric() or looks_numeric(distinct).all():
                values = numbers(cells, table.conventions)
                check_missing_codes(values, name, table.conventions.keep)
                return values
            if looks_like_dates(cells):
                note(f"{quoted(name)} counts in years.")
                return np.asarray(1970 + dates(cells) / 365.25)
            if 0.9 * len(distinct) < looks_numeric(distinct).sum() and len(distinct) > 20:
                numbers(cells, table.conventions)  # names the cell that is no number
        coded = categories(cells, "category")
        self._levels[name] = coded.names
        return np.where(coded.codes < 0, np.nan, coded.codes)

    def fit(self, predictions: CorpusPredictions, family: str | None, power: float | None) -> Fits:
        sample, complete = self._sample, self._complete()
        data = {name: values[complete] for name, values in self.data.items()}
        kept = complete[sample.rows]
        rows, truth = (np.cumsum(complete) - 1)[sample.rows[kept]], sample.truth[kept]
        own = {name: values[rows] for name, values in data.items()}
        guessed = self._likeliest(predictions.labels[complete])
        given = truth[:, 0] if sample.kind == NUMBER else self._values[sample.codes[kept]]
        # scale() and center() take the label's mean from the labelled rows.
        reference = data | {self._label: np.resize(given, len(guessed))}
        self._design = self._formula.design(reference, self._levels)
        self._expression = self._formula.outcome.expression(reference, self._levels)
        family, event = self._choose_outcome(self._expression(own | {self._label: given}), family)
        survey = (
            np.ones(len(guessed))
            if sample.survey_weights is None
            else sample.survey_weights[complete]
        )
        keys = None if sample.clusters is None else sample.clusters[complete]
        clusters = None if keys is None else Clusters(keys)
        if clusters is not None and len(np.unique(clusters.of_row[rows])) < 3:
            raise LectError("The labelled rows are in under 3 clusters. Label rows of more.")
        weights = sample.weights[kept] * survey[rows]
        alone = fit_regression(
            *self._arrays(own, given), family, weights if np.ptp(weights) else None,
            None if keys is None else Clusters(keys[rows]),
        )  # fmt: skip
        if alone.aliases:
            raise LectError(
                "The labelled rows can't tell "
                f"{listed([self._design.names[at] for at in alone.aliases], 4)}"
                " from the other terms. Label some rows of each category, or leave those out."
            )
        found = None
        if not alone.penalized:
            found = corrected_fit(
                self._versions(data, predictions.probabilities[complete]),
                self._versions(own, truth), rows, sample.weights[kept], survey, clusters, family,
                alone.coefficients.estimates, power,
            )  # fmt: skip
        if found is None:
            note("Some terms predict the outcome perfectly, so only the labelled rows are used.")
        try:
            naive = fit_regression(
                *self._arrays(data, guessed), family, survey if np.ptp(survey) else None, clusters
            ).coefficients
        except LectError:
            naive = None
        return Fits(
            family, event, self._design.names, self._design.references(self._levels), len(guessed),
            len(rows), None if clusters is None else len(clusters),
            _no_worse(found, alone.coefficients, power, 1 - len(rows) / len(guessed)),
            alone.coefficients, naive,
        )  # fmt: skip

    def _complete(self) -> Bools:
        complete = np.ones(self._rows, bool)
        for values in self.data.values():
            complete &= ~np.isnan(values)
        if not complete.all():
            blank = listed([name for name, values in self.data.items() if np.isnan(values).any()])
            note(f"Left out {counted((~complete).sum(), 'row')} with no value of {blank}.")
        if self._sample.survey_weights is not None:
            complete &= self._sample.survey_weights > 0
        if not complete[self._sample.rows].any():
            raise LectError("No labelled row has all of the formula's columns. Use fewer terms.")
        return complete

    def _likeliest(self, labels: Floats) -> Floats:
        return labels[:, 0] if self._sample.kind == NUMBER else self._values[labels.argmax(axis=1)]

    def _choose_outcome(self, seen: Floats, family: str | None) -> tuple[str, str | None]:
        factor, distinct = self._formula.outcome, np.unique(seen)
        names, name = self._levels.get(factor.column or ""), quoted(factor.text)
        if len(distinct) < 2:
            raise LectError(f"The outcome {name} never varies in the labelled rows. Label more.")
        if names is not None and len(names) > 2:
            raise LectError(
                f"The outcome {name} has {len(names):,} categories. Model one against the rest, "
                f'as in I({factor.column} == "{names[-1]}").'
            )
        if family == "logistic" and len(distinct) > 2:
            raise LectError(
                f"A logistic outcome has two values, but {name} has more. Give <<family=linear>>."
            )
        family = family or ("logistic" if len(distinct) == 2 else "linear")
        self._range = (distinct[0], np.ptp(distinct)) if family == "logistic" else (0.0, 1.0)
        if names is not None:
            return family, names[1]
        return family, f"{distinct[1]:g}" if family == "logistic" and factor.column else None

    def _arrays(self, data: dict[str, Floats], label: Any) -> tuple[Floats, Floats]:
        data = data | {self._label: label}
        matrix, outcome = self._design.matrix(data, len(label)), self._expression(data)
        if not (np.isfinite(matrix).all() and np.isfinite(outcome).all()):
            raise LectError("A term of the formula is undefined in some rows, as the log of 0 is.")
        return matrix, (outcome - self._range[0]) / self._range[1]

    def _versions(self, data: dict[str, Floats], chances: Floats) -> Versions:
        ones = np.ones(len(chances))
        if self._sample.kind == NUMBER:
            matrix, outcome = self._arrays(data, chances[:, 0])
            return Versions([matrix], [outcome], [ones])
        chances = chances / np.maximum(chances.sum(axis=1, keepdims=True), 1e-12)
        if self._label not in self._formula.predictors:
            outcomes = [
                self._expression(data | {self._label: value * ones}) for value in self._values
            ]
            mean = (np.einsum("kn,nk->n", outcomes, chances) - self._range[0]) / self._range[1]
            return Versions([self._arrays(data, self._values[0] * ones)[0]], [mean], [ones])
        if chances.size * len(self._design.names) > _MOST_CELLS:
            raise LectError(
                f"Rows times labels times coefficients are over {_MOST_CELLS:,}. Merge labels, or "
                f'compare one with the rest, as in I({self._label} == "{self._sample.names[0]}").'
            )
        matrices, outcomes = map(
            list, zip(*(self._arrays(data, v * ones) for v in self._values), strict=True)
        )
        return Versions(matrices, outcomes, list(chances.T))


def _no_worse(
    found: CorrectedFit | None, alone: Coefficients, power: float | None, unlabelled: float
) -> CorrectedFit:
    """Where useless predictions leave an interval a shade wider, the labelled rows' own stands."""
    fallback = CorrectedFit(alone, np.zeros(len(alone.estimates)), unlabelled * alone.variances)
    if found is None or power is not None:
        return found or fallback
    ours = found.coefficients
    worse = (ours.variances > alone.variances) | (ours.margins() > alone.margins())
    mixed = (np.where(worse, *pair) for pair in zip(astuple(alone), astuple(ours), strict=True))
    return CorrectedFit(
        Coefficients(*mixed), np.where(worse, 0, found.powers),
        np.where(worse, fallback.labelling_variances, found.labelling_variances),
    )  # fmt: skip
