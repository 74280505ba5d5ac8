"""A filled table, with the quality of its fills and the evidence for them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lect.core.arrays import Bools, Floats, Ints, Keys
from lect.core.errors import counted, listed
from lect.core.frames import by_row_of, is_pandas
from lect.core.hashing import distinct_keys, shuffled
from lect.core.messages import muted, note
from lect.core.parameters import worded
from lect.core.results import Result
from lect.io.columns.dates import as_counts
from lect.io.table import unique_names
from lect.tabular.evaluation import ColumnScores, evaluate_columns, readable
from lect.tabular.evidence import REMARKS, list_donors
from lect.tabular.fitted import FittedTable
from lect.tabular.groups import keys_by_content
from lect.tabular.knn.predictions import FROM_DONORS, KnnPredictions
from lect.tabular.multiple_imputation.models import check_draw_count, draw_tables
from lect.tabular.schema.constants import describe_carried
from lect.tabular.schema.encoding import row_keys
from lect.tabular.schema.inputs import InputTable, as_array, in_form_of
from lect.tabular.schema.skips import SkipPattern, describe_skips, skipped_cells

_MARKS = ("filled", "fallback", "no donor", "skipped", "carried")


@dataclass(frozen=True, repr=False, eq=False)
class Imputation(Result):
    """A filled table, its cross-validated errors, and on request the evidence for each fill."""

    fitted: FittedTable
    given: InputTable
    names: dict[int, str]
    values: Floats
    gaps: dict[int, Ints]
    answers: dict[int, KnnPredictions]
    asked: dict[int, Ints]
    """For each missing value, the row that stands for it: its own, or one for its whole group."""
    groups: Keys | None
    skips: list[SkipPattern]
    scores: list[ColumnScores] = field(default_factory=list)
    """For each column with missing values, the error on observed cells hidden like them."""
    verdict: list[str] = field(default_factory=list)
    """What the scores say, in sentences."""
    is_noise: bool = False
    """Whether no column is filled better than by its mean or mode."""
    pandas_input: Any = None

    @classmethod
    def of(
        cls,
        fitted: FittedTable,
        given: InputTable,
        names: dict[int, str],
        values: Floats,
        groups: Keys | None,
        fill_skipped: bool,
    ) -> Self:
        skips = [] if fill_skipped else fitted.skips
        wanted = np.isnan(values) & ~skipped_cells(skips, values)
        gaps = {at: np.flatnonzero(wanted[:, at]) for at in fitted.schema.shown}
        gaps = {at: rows for at, rows in gaps.items() if len(rows)}
        asked = dict(gaps)
        if groups is not None:
            for at in fitted.table.constant_columns & set(gaps):
                asked[at] = _representatives(values, groups, at)[gaps[at]]
        fitted.tune(list(gaps))
        answers = fitted.knn.fill(values, asked)
        for at, found in answers.items():
            is_copied = ~np.isnan(own := values[asked[at], at])
            found.values[is_copied], found.sources[is_copied] = own[is_copied], FROM_DONORS
        if skips:
            _follow_skips(skips, values, gaps, asked, answers)
        for source, remark in REMARKS.items():
            if count := sum(int((found.sources == source).sum()) for found in answers.values()):
                note(f"For {count:,} of the missing values, {remark}. The mask shows which.")
        return cls(fitted, given, names, values, gaps, answers, asked, groups, skips)

    def scored(self, data: Any) -> Self:
        """With the errors measured, and with frames to come in the library of `data`."""
        scores = self.fitted.scores(self._estimated)
        found, given = evaluate_columns(scores), data if is_pandas(data) else None
        verdict = found.summary()
        return replace(
            self, scores=scores, verdict=verdict, is_noise=found.is_noise, pandas_input=given
        )

    @cached_property
    def _skipped(self) -> Bools:
        """The cells that a skip pattern leaves blank."""
        skipped = np.isnan(self.values)
        for at, rows in self.gaps.items():
            skipped[rows, at] = False
        return skipped

    @property
    def _constants(self) -> list[str]:
        table = self.fitted.table
        constant = table.constant_columns - table.recorded_once if self.groups is not None else ()
        return [self.names[at] for at in self.gaps if at in constant]

    @cached_property
    def _carried(self) -> dict[int, Bools]:
        """By column, which of its missing values take their group's only record."""
        once = [at for at in self.gaps if at in self.fitted.table.recorded_once]
        found = {at: ~np.isnan(self.values[self.asked[at], at]) for at in once}
        return {at: is_carried for at, is_carried in found.items() if is_carried.any()}

    @property
    def _estimated(self) -> list[int]:
        """The columns with fills whose error can be measured."""
        return [at for at in self.gaps if at not in self._carried or not self._carried[at].all()]

    @property
    def _from_pandas(self) -> bool:  # type: ignore[override]
        return self.pandas_input is not None

    @cached_property
    def filled(self) -> pl.DataFrame:
        return self._with({at: found.values for at, found in self.answers.items()})

    @property
    def frame(self) -> Any:
        """The table with its missing values filled, and every other cell as it was."""
        return self._like_input(self.filled)

    def _like_input(self, frame: pl.DataFrame) -> Any:
        return self.in_form_of(self.pandas_input, frame) if self._from_pandas else frame

    def in_form_of(self, data: Any, frame: pl.DataFrame | None = None) -> Any:
        filled = {
            self.names[at]: rows[~np.isnan(self.answers[at].values)]
            for at, rows in self.gaps.items()
        }
        return in_form_of(data, self.given.named, self.filled if frame is None else frame, filled)

    def to_numpy(self) -> NDArray[Any]:
        return as_array(self.filled)

    def _cells(self, at: int, values: Floats) -> pl.Series:
        """Floats without NaN in the type and spelling of their column in the table."""
        schema, table = self.fitted.schema, self.given.table
        column, old = schema.columns[at], table.column(self.names[at])
        if old.dtype == pl.String:
            with muted():
                spelled = column.spelled(values, schema.cells(at, old), table.conventions)
            return pl.Series(old.name, spelled, pl.String)
        new = column.typed(values)
        if column.kind == "date" and (counts := as_counts(values, old)) is not None:
            new = counts
        elif old.dtype == pl.Time:
            new = (new * 1e9).round().cast(pl.Int64)
        elif old.dtype == pl.Duration:
            new = (new * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))
        fitting = new.cast(old.dtype, strict=False)
        lossy = old.dtype.is_integer() and new.dtype.is_float() and (fitting != new).any()
        return new if lossy or fitting.has_nulls() else fitting

    def _scattered(self, at: int, values: Floats, onto: pl.Series | None) -> pl.Series:
        known = ~np.isnan(values)
        new, length = self._cells(at, values[known]), len(self.values)
        old = new.clear(length) if onto is None else onto.cast(new.dtype)
        source = np.arange(length)
        source[self.gaps[at][known]] = length + np.arange(len(new))
        return pl.concat([old, new]).gather(source)

    def _with(self, estimates: Mapping[int, Floats]) -> pl.DataFrame:
        frame = self.given.table.frame
        return frame.with_columns(
            self._scattered(at, self.fitted.points(at, values), frame[self.names[at]])
            for at, values in estimates.items()
        )

    def mask(self) -> Any:
        """Mark the cells that were filled.

        Returns:
            A frame with null for a cell left alone, else 'filled', 'fallback', 'no donor',
            'skipped' or 'carried'.

        Example::

            result.mask()["age"]
        """
        marks = {name: np.full(len(self.values), len(_MARKS)) for name in self.filled.columns}
        for at, rows in self.gaps.items():
            marks[self.names[at]][rows] = self.answers[at].sources
        for at in {skip.column for skip in self.skips}:
            marks[self.names[at]][self._skipped[:, at]] = _MARKS.index("skipped")
        for at, is_carried in self._carried.items():
            marks[self.names[at]][self.gaps[at][is_carried]] = _MARKS.index("carried")
        names = pl.Series([*_MARKS, None])
        frame = pl.DataFrame({name: names.gather(codes) for name, codes in marks.items()})
        mask = by_row_of(self.pandas_input, frame)
        return mask.set_axis(self.pandas_input.columns, axis=1) if self._from_pandas else mask

    def intervals(self, level: float = 0.9) -> Any:
        """Give a conformal prediction interval for each filled number or date.

        Args:
            level: The share of true values that the intervals should cover.

        Returns:
            A frame with `<column>_low` and `<column>_high`, row by row.

        Example::

            result.intervals(0.8)["age_low"]
        """
        numeric = [at for at in self.gaps if not self.fitted.schema.columns[at].categorical]
        frame = pl.DataFrame(
            self._scattered(at, bound, None).alias(f"{self.names[at]}_{side}")
            for at in numeric
            for side, bound in zip(("low", "high"), self._bounds(at, level), strict=True)
        )
        return by_row_of(self.pandas_input, frame)

    def _bounds(self, at: int, level: float) -> list[Floats]:
        own = self.values[self.asked[at], at]
        ends = self.fitted.interval(at, self.answers[at], level)
        # How far a single record is from the values at other times, the table can't tell.
        copied = np.nan if at in self._carried else own
        return [np.where(np.isnan(own), end, copied) for end in ends]

    def donors(self, most: int | None = None) -> Any:
        """List each filled cell's donors.

        Args:
            most: How many of the nearest to list for a cell; by default all.

        Returns:
            A frame with a row per cell and donor. Row numbers count from 1.

        Example::

            result.donors(3)
        """
        return self._as_given(list_donors(self.fitted, self.values, self.gaps, self.asked, most))

    def draws(self, count: int) -> list[Any]:
        """Make tables for multiple imputation, by chained equations.

        Args:
            count: How many tables.

        Returns:
            A list of filled frames. Analyse each, and combine with `pool_estimates`.

        Example::

            means = [table["age"].mean() for table in result.draws(20)]
        """
        return list(map(self._like_input, self._draws(count)))

    def stacked_draws(self, count: int) -> Any:
        """Do as `draws`, in one table.

        Args:
            count: How many imputations.

        Returns:
            The tables one below another, with a column `draw` that counts from 1.

        Example::

            lect.write_table(result.stacked_draws(20), "draws.csv")
        """
        name = unique_names([*self.filled.columns, "draw"])[-1]
        numbered = enumerate(self._draws(count), 1)
        stacked = [draw.with_columns(pl.lit(number).alias(name)) for number, draw in numbered]
        return self._as_given(pl.concat(stacked, how="vertical_relaxed"))

    def _draws(self, count: int) -> list[pl.DataFrame]:
        check_draw_count(count)
        fitted, own = self.fitted, row_keys(self.values)
        # Rows that `fit` saw inform the models too, but none counts twice.
        extra = fitted.table.take(~np.isin(row_keys(fitted.table.values), own))
        order, groups = shuffled(own, fitted.method.seed), None
        if extra.groups is not None:
            keys = distinct_keys(own) if self.groups is None else self.groups
            if len(np.unique(keys)) > 1 and self.groups is not None:
                keys = keys_by_content(keys, own, fitted.method.seed)
            order = order[np.argsort(keys[order], kind="stable")]
            groups = np.append(keys[order], extra.groups)
        table = replace(extra, values=np.vstack([self.values[order], extra.values]), groups=groups)
        names, place = [column.name for column in fitted.schema.columns], np.argsort(order)
        drawn = draw_tables(table, names, fitted.variables, self.skips, count, fitted.method.seed)
        blanks = {at: np.flatnonzero(np.isnan(self.values[:, at])) for at in fitted.variables}
        whole = replace(self, gaps={at: rows for at, rows in blanks.items() if len(rows)})
        return [
            whole._with({at: copy[place[rows], at] for at, rows in whole.gaps.items()})
            for copy in drawn
        ]

    @property
    def filled_cells(self) -> int:
        return sum(int((~np.isnan(found.values)).sum()) for found in self.answers.values())

    def main_table(self) -> pl.DataFrame:
        """The quality of the fills. An error is an RMSE, or the share of wrong categories."""
        schema, rules = self.fitted.schema, self.fitted.knn.rules
        scored, rows = dict(zip(self._estimated, self.scores, strict=True)), []
        for at in schema.shown:
            row: dict[str, Any] = {"column": self.names[at], "type": schema.columns[at].kind}
            row["filled"] = (
                int((~np.isnan(self.answers[at].values)).sum()) if at in self.gaps else 0
            )
            row["skipped"] = int(self._skipped[:, at].sum())
            if (scores := scored.get(at)) is not None:
                error = scores.error
                row |= {"k": rules[at].k, "checked": scores.rows, "error": error.value}
                row |= {"low": error.low, "high": error.high, "baseline": scores.baseline_error}
            rows.append(row)
        rows += [{"column": n, "type": f"left out: {why}"} for n, why in schema.left_out.items()]
        counts = dict.fromkeys(("filled", "skipped", "k", "checked"), int)
        figures = dict.fromkeys(("error", "low", "high", "baseline"), float)
        return pl.DataFrame(rows, {"column": str, "type": str, **counts, **figures}).fill_nan(None)

    def to_dict(self) -> dict[str, Any]:
        columns = self.main_table().to_dicts()
        counts = {"rows": len(self.values), "filled": self.filled_cells, "columns": columns}
        patterns = {"constants": self._constants, "skip_patterns": self._skip_patterns()}
        patterns["carried"] = [self.names[at] for at in self._carried]
        return counts | patterns | {"is_noise": self.is_noise}

    def _skip_patterns(self) -> list[str]:
        return describe_skips(self.skips, self.fitted.schema.columns, self._skipped)

    def summary(self) -> list[str]:
        found = [f"There are no missing values to fill in {counted(len(self.values), 'row')}."]
        if self.gaps:
            found = [
                f"Filled {counted(self.filled_cells, 'cell')} in {len(self.gaps):,} of "
                f"{counted(self.filled.width, 'column')} and {counted(len(self.values), 'row')}."
            ]
        if patterns := self._skip_patterns():
            remedy = worded("<<fill_skipped=True>>")
            found += [f"Left as a skip pattern: {pattern}." for pattern in patterns]
            found.append(f"If those questions do apply there, {remedy} fills them too.")
        if self._constants:
            found.append(
                f"Constant within a group, and so filled once for each: {listed(self._constants)}."
            )
        if self._carried:
            found.append(describe_carried([self.names[at] for at in self._carried]))
        verdict, first = self.verdict if self._estimated else [], int(self.is_noise)
        return [*verdict[:first], *found, *verdict[first:]]

    def tables(self) -> dict[str, pl.DataFrame]:
        errors = {
            self.names[at]: readable(s.error)
            for at, s in zip(self._estimated, self.scores, strict=True)
        }
        frame = self.main_table()
        shown = pl.Series([errors.get(name) for name in frame["column"]], dtype=pl.String)
        unused = ["low", "high"] + ["skipped"] * (not frame["skipped"].sum())
        return {"": frame.with_columns(error=shown).drop(unused)}


def _representatives(values: Floats, groups: Keys, column: int) -> Ints:
    """For each row, the one of its group that has the column, or else most of the others."""
    blank = np.isnan(values)
    order = np.lexsort((row_keys(values), blank.sum(axis=1), blank[:, column], groups))
    return np.asarray(order[np.searchsorted(groups[order], groups)])


def _follow_skips(
    skips: list[SkipPattern],
    values: Floats,
    gaps: dict[int, Ints],
    asked: dict[int, Ints],
    answers: dict[int, KnnPredictions],
) -> None:
    """Where the answer that decides a skip was itself filled, make the other fills agree."""
    filled = values.copy()
    for at, rows in gaps.items():
        filled[rows, at] = answers[at].values
    for skip in skips:
        skip.enforce(values, filled)
    for at, rows in list(gaps.items()):
        kept = np.flatnonzero(~np.isnan(filled[rows, at]) | np.isnan(answers[at].values))
        answers[at] = KnnPredictions.join([replace(answers[at], values=filled[rows, at])], kept)
        gaps[at], asked[at] = rows[kept], asked[at][kept]
        if not len(kept):
            del gaps[at], asked[at], answers[at]
