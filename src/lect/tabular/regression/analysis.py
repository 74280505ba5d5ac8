"""Fitting a formula to each of several imputations of a table, and pooling the fits."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lect.core.arrays import Bools, Floats
from lect.core.errors import LectError, check_choice, counted, listed, quoted
from lect.core.estimator import DEFAULT_SEED
from lect.core.messages import collect_notes
from lect.core.results import follows_input, format_cell
from lect.io import ReadOptions
from lect.runtime.blas import single_blas
from lect.stats.regression.formula import Design
from lect.stats.regression.glm import FAMILIES, Coefficients, Fit, fit_regression
from lect.stats.regression.sandwich import Clusters
from lect.tabular.groups import named_columns
from lect.tabular.multiple_imputation.features import PredictorEncoding
from lect.tabular.multiple_imputation.models import Analysis, check_draw_count, draw_tables
from lect.tabular.multiple_imputation.rubin import pool
from lect.tabular.regression.result import Regression
from lect.tabular.regression.study import RegressionProblem
from lect.tabular.schema.encoding import EncodedTable
from lect.tabular.schema.inputs import InputTable

_MOST_AUXILIARIES = 12
_SAMPLE = 20_000


@follows_input
def regress_table(
    data: Any,
    formula: str,
    *,
    family: str | None = None,
    group: str | None = None,
    survey_weight: str | None = None,
    draw_count: int = 20,
    fill_skipped: bool = False,
    types: Mapping[Any, str | Sequence[Any]] | None = None,
    ignore: Sequence[Any] = (),
    missing: Sequence[Any] | Mapping[Any, Any] = (),
    keep: Sequence[str] = (),
    seed: int = DEFAULT_SEED,
    options: ReadOptions | None = None,
) -> Regression:
    """Fit a regression to a table with missing values, by multiple imputation.

    Args:
        data: A file or frame.
        formula: Such as `"income ~ age + I(age**2) + sex * education"`.
        family: 'linear' or 'logistic'; by default logistic if the outcome has two values.
        group: A column of clusters, such as people or schools, or several, as in "center,id".
            By default, the units that the table shows; "none" for independent rows.
        survey_weight: A column of survey weights.
        draw_count: How many imputations to pool.
        fill_skipped: Also impute where a skip pattern shows that a question wasn't asked.
        types: Columns' types, as for `NeighborsImputer`.
        ignore: Columns that shouldn't help to impute.
        missing: Codes that mean missing, such as -99: a list, or lists by column.
        keep: Values such as 'NA' or 999 that are real here.
        seed: The seed of the imputations.
        options: How to read a file.

    Returns:
        The pooled coefficients, beside those of the complete cases.

    Example:
        >>> import lect
        >>> fit = lect.regress_table(lect.datasets.load_penguins(), "body_mass_g ~ species + sex")
        >>> fit.rows, fit.complete_rows, round(fit.coefficients["sex[T.male]"].value, -2)
        (344, 333, 700.0)
    """
    check_draw_count(draw_count, 2)
    if family is not None:
        check_choice("family", family, FAMILIES)
    settings: dict[str, Any] = {"types": types, "ignore": ignore, "missing": missing, "keep": keep}
    settings |= {"seed": seed, "fill_skipped": fill_skipped}
    with collect_notes() as notes, single_blas():
        given = InputTable.of(data, (*named_columns(group), survey_weight), options)
        study = RegressionProblem.read(given, formula, group, survey_weight, settings)
        model = _Model(study, family)
        return model.result(formula, draw_count, seed, notes)


class _Model:
    """The outcome is a last column beside the study's, so that it is imputed on its own scale."""

    def __init__(self, study: RegressionProblem, family: str | None) -> None:
        self.study, self.design = study, study.design()
        outcome, self.family, self.event = _outcome(study, family)
        self.values = np.column_stack([study.table.values, outcome])
        self.used = [study.names.index(name) for name in study.formula.predictors]
        self.is_complete = self._has_all(self.values)
        _check_finite(self.design, self._matrix(self.values)[self.is_complete])
        self.weight = None if study.weight is None else study.names.index(study.weight)

    def _has_all(self, values: Floats) -> Bools:
        return np.asarray(~np.isnan(values[:, [*self.used, -1]]).any(axis=1))

    def _matrix(self, values: Floats) -> Floats:
        return self.design.matrix(self.study.data(values), len(values))

    def _fit(self, values: Floats, penalized: bool = False) -> Fit:
        """On the rows that have all variables."""
        rows, groups = self._has_all(values), self.study.table.groups
        values = values if rows.all() else values[rows]
        matrix = self._matrix(values)
        _check_finite(self.design, matrix)
        weights = None if self.weight is None else values[:, self.weight]
        clusters = None if groups is None else Clusters(groups[rows])
        return fit_regression(matrix, values[:, -1], self.family, weights, clusters, penalized)

    def result(self, formula: str, count: int, seed: int, notes: list[str]) -> Regression:
        study, is_whole = self.study, bool(self.is_complete.all())
        clusters = None if study.table.groups is None else len(np.unique(study.table.groups))
        complete: Fit | None = None
        try:
            complete = self._fit(self.values) if self.is_complete.any() else None
        except LectError:
            if is_whole:
                raise
        fits, auxiliaries = [complete] if complete else [], []
        pooled, lost = fits[0].coefficients if fits else None, np.zeros(len(self.design.names))
        if not is_whole:
            helpers = self._auxiliaries()
            auxiliaries = sorted(study.names[at] for at in helpers)
            fits = [self._fit(values) for values in self._draws(helpers, count, seed)]
            if len({fit.penalized for fit in fits}) > 1:
                fits = [self._fit(values, True) for values in self._draws(helpers, count, seed)]
            estimates, variances, freedom = np.array(
                [[c.estimates, c.variances, c.freedom] for c in (f.coefficients for f in fits)]
            ).swapaxes(0, 1)
            units = len(self.values) - len(lost) if clusters is None else clusters - 1
            estimate, variance, degrees, lost = pool(estimates, variances, max(units, 1))
            # A term that rests on few rows or clusters keeps its own, lower, degrees of freedom.
            pooled = Coefficients(estimate, variance, np.minimum(degrees, freedom.mean(axis=0)))
        assert pooled is not None
        blanks = dict(zip(study.names, np.isnan(self.values).sum(axis=0).tolist(), strict=False))
        variables = [*study.formula.outcome.columns.values(), *study.formula.predictors]
        return Regression(
            formula=formula,
            family=self.family,
            outcome=study.formula.outcome.text,
            event=self.event,
            terms=self.design.names,
            references=self.design.references(study.levels),
            pooled=pooled,
            complete=None if complete is None else complete.coefficients,
            missing_information=lost,
            rows=len(self.values),
            complete_rows=int(self.is_complete.sum()),
            missing={name: blanks[name] for name in variables if blanks[name]},
            draw_count=0 if is_whole else count,
            auxiliaries=auxiliaries,
            group=study.group,
            clusters=clusters,
            survey_weight=study.weight,
            penalized=fits[0].penalized,
            aliases={at: others for fit in fits for at, others in fit.aliases.items()},
            notes=list(notes),
        )

    def _table(self) -> EncodedTable:
        table = self.study.table
        levels, ordered = np.append(table.levels, 0), np.append(table.ordered, False)
        return replace(table, values=self.values, levels=levels, ordered=ordered)

    def _auxiliaries(self) -> list[int]:
        """The other columns that clearly add to the prediction of an incomplete variable.

        They are chosen one at a time, by partial correlation, where both are observed.
        """
        study, table = self.study, self._table().take(np.arange(min(len(self.values), _SAMPLE)))
        own = [*self.used, table.width - 1]
        sources = [study.names.index(name) for name in study.formula.outcome.columns.values()]
        usable = [at for at in range(table.width) if len(table.having(at))]
        spare = [at for at in usable if at not in (*own, *sources, self.weight)]
        gates = [s.gate for s in study.skips if s.column in own + sources and s.gate in spare]
        features = PredictorEncoding.of(
            table, [*study.names, ""], [a for a in usable if a in own + spare]
        )
        owners, matrix = features.owners, np.ones((len(features), len(table)))
        for at in np.unique(owners[1:]).tolist():
            mine = np.flatnonzero(owners == at)
            matrix[mine] = features.values(mine, table.values[:, at])
        is_known = ~np.isnan(table.values)
        chosen = list(dict.fromkeys(gates))
        for at in (at for at in own if not is_known[:, at].all() and (owners == at).any()):
            seen = matrix[:, is_known[:, at]]
            # A column that is blank whenever this one is has nothing to tell about it.
            reach = is_known[~is_known[:, at]].mean(axis=0)[owners]
            while len(chosen) < min(_MOST_AUXILIARIES, len(table) // 10):
                given = seen[np.isin(owners, [-1, *own, *chosen]) & (owners != at)]
                inverse = np.linalg.inv(given @ given.T + 1e-6 * np.eye(len(given)))
                rest = seen - (seen @ given.T) @ inverse @ given
                rest /= np.linalg.norm(rest, axis=1, keepdims=True).clip(1e-3)
                gains = ((rest @ rest[owners == at].T) ** 2).max(axis=1) * reach
                gains[~np.isin(owners, spare) | np.isin(owners, chosen)] = 0
                if gains.max() < max(0.01, 2 * np.log(4 + len(spare)) / seen.shape[1]):
                    break
                chosen.append(int(owners[gains.argmax()]))
        return chosen

    def _draws(self, auxiliaries: list[int], count: int, seed: int) -> Iterator[Floats]:
        study, last = self.study, self.values.shape[1] - 1
        weight = [] if self.weight is None else [self.weight]
        columns = sorted({*self.used, *auxiliaries, *weight, last})
        for at in columns:
            if np.isnan(self.values[:, at]).all():
                name = [*study.names, study.formula.outcome.text][at]
                raise LectError(f"{quoted(name)} has no values in the rows to use. Leave it out.")
        outcome = study.formula.outcome.column
        moved = {} if outcome is None else {study.names.index(outcome): last}
        skips = [
            replace(skip, column=moved.get(skip.column, skip.column))
            for skip in study.skips
            if moved.get(skip.column, skip.column) in columns and skip.gate not in moved
        ]
        analysis = Analysis(last, self.design.terms, self.weight)
        return draw_tables(self._table(), [*study.names, ""], columns, skips, count, seed, analysis)


def _outcome(study: RegressionProblem, family: str | None) -> tuple[Floats, str, str | None]:
    """The outcome's values, the family and, if it has two values, the one that counts as 1."""
    factor, data = study.formula.outcome, study.data(study.table.values)
    values, name = factor.expression(data, study.levels)(data), quoted(factor.text)
    is_known = ~np.isnan([data[column] for column in factor.columns.values()]).any(axis=0)
    if undefined := int((~np.isfinite(values[is_known])).sum()):
        raise LectError(_undefined([factor.text], undefined))
    distinct, labels = np.unique(values[is_known]), study.levels.get(factor.column or "")
    if len(distinct) < 2:
        raise LectError(f"The outcome {name} never varies. Choose another.")
    if len(distinct) == 2:
        if family == "linear" and labels is None:
            return values, family, None
        event = f"{distinct[1]:g}" if labels is None else labels[1]
        return np.where(is_known, values == distinct[1], np.nan), family or "logistic", event
    if labels is not None:
        example = f'I({factor.column} == "{labels[-1]}")'
        raise LectError(
            f"The outcome {name} has {len(labels):,} categories. Model one against the rest, as "
            f"in {example}, or code them as numbers."
        )
    if family == "logistic":
        raise LectError(
            f"A logistic outcome has two values, but {name} has {len(distinct):,}. Compare it, as "
            f"in I({factor.text} > {format_cell(float(np.median(distinct)))}), or give "
            "<<family=linear>>."
        )
    return values, "linear", None


def _check_finite(design: Design, matrix: Floats) -> None:
    if not (is_finite := np.abs(matrix) < 1e150).all():
        terms = [design.names[at] for at in np.flatnonzero(~is_finite.all(axis=0))]
        raise LectError(_undefined(terms, int((~is_finite.all(axis=1)).sum())))


def _undefined(terms: list[str], rows: int) -> str:
    return (
        f"{listed(terms, 3)} is undefined or too large in {counted(rows, 'row')}, as the logarithm "
        "of 0 is. Change the term, for example to log1p(x), or correct those rows."
    )
