from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import polars as pl
from cyclopts import App, Parameter

from lect.cli.common import COMMON, CommonOptions, OptionalOutputPath, OutputPath, Repeated, pair
from lect.core.errors import LectError
from lect.core.results import Facts
from lect.io import read_table, write_table
from lect.io.columns.cells import comma_list
from lect.io.writing.write import check_room
from lect.models.base import load_one_of

app = App(name="table")


@Parameter(name="*", group="Columns")
@dataclass(frozen=True, kw_only=True)
class VariableOptions:
    group: str | None = None
    """A column, such as a respondent's id, whose rows belong together; SITE,ID; or none."""
    ignore: list[str] = field(default_factory=list)
    """A column to leave out. Repeat for more."""
    type: list[str] = field(default_factory=list)
    """COLUMN=number, category, boolean, date, date-dmy or date-mdy. Repeat for more."""
    order: list[str] = field(default_factory=list)
    """COLUMN=low,mid,high: the order of a column's categories. Repeat for more."""
    missing: Repeated = field(default_factory=list)
    """A missing-value code, such as -99, or COLUMN=CODE for one column. Repeat for more."""

    def named(self) -> list[str | None]:
        from lect.tabular.groups import named_columns

        return [*named_columns(self.group), *self.ignore]

    def settings(self) -> dict[str, Any]:
        types: dict[str, Any] = dict(pair("--type", text) for text in self.type)
        for name, order in (pair("--order", text) for text in self.order):
            types[name] = comma_list(order)
        missing: dict[str | None, list[str]] = {}
        for text in self.missing:
            column, _, code = text.rpartition("=")
            missing.setdefault(column or None, []).append(code)
        return {"ignore": self.ignore, "types": types, "missing": missing}


@Parameter(name="*", group="Columns")
@dataclass(frozen=True, kw_only=True)
class ColumnOptions(VariableOptions):
    lat: str | None = None
    """The column of latitudes, if it isn't called that or lat."""
    lon: str | None = None
    """The column of longitudes, if it isn't called that, lon, lng or long."""

    def named(self) -> list[str | None]:
        return [self.lat, self.lon, *super().named()]

    def settings(self) -> dict[str, Any]:
        return {"lat": self.lat, "lon": self.lon, **super().settings()}


@Parameter(name="*", group="Neighbours")
@dataclass(frozen=True, kw_only=True)
class NeighborOptions:
    k: Annotated[int | None, Parameter(name=["--k", "-k"])] = None
    """The number of donors; by default chosen by leave-one-out."""
    radius: float | None = None
    """Use the donors within this distance instead."""
    metric: Literal["learned", "gower", "standard", "euclidean"] | None = None
    """The distance: learned by default; gower runs from 0 to 1; euclidean is in km for places."""
    weights: Literal["uniform", "distance", "kernel"] | None = None
    """How donors are weighted."""
    aggregate: Literal["mean", "median", "mode"] | None = None
    """How donors' numbers are combined."""
    correct: Annotated[bool | None, Parameter(negative="--no-correct")] = None
    """Allow for how donors differ from the row. On unless you choose a setting above."""
    plain: bool = False
    """Textbook kNN: Gower's distance, 5 donors, equal weights and no tuning."""
    max_donors: int | None = None
    """Search a random sample of this many rows, for very large tables."""


VARIABLES, COLUMNS, SEARCH = VariableOptions(), ColumnOptions(), NeighborOptions()


def _load(path: Path) -> Any:
    from lect.tabular import NeighborsClassifier, NeighborsImputer, NeighborsRegressor

    return load_one_of(path, NeighborsClassifier, NeighborsRegressor, NeighborsImputer)


@app.command(sort_key=0)
def impute(
    data: Path,
    /,
    *,
    output: OutputPath,
    report: Path | None = None,
    mask: Path | None = None,
    donors: Path | None = None,
    intervals: Path | None = None,
    level: float = 0.9,
    draws: Path | None = None,
    draw_count: int = 10,
    fill_skipped: bool = False,
    save: Path | None = None,
    columns: ColumnOptions = COLUMNS,
    search: NeighborOptions = SEARCH,
    common: CommonOptions = COMMON,
) -> None:
    """Fill a table's missing values from similar rows, and say how good the fills are.

    Args:
        data: The table.
        output: Where to write the filled table.
        report: Write an HTML report, with plots of observed against filled values.
        mask: Write a table that marks each filled cell.
        donors: Write a table of each filled cell's donors.
        intervals: Write a table with an interval for each filled number.
        level: The share of true values that the intervals should cover.
        draws: Write random draws for multiple imputation, one table below another.
        draw_count: How many draws.
        fill_skipped: Also fill where a skip pattern shows that a question wasn't asked.
        save: Save the imputer, to fill other tables or explain a cell.
    """
    from lect.tabular import NeighborsImputer
    from lect.tabular.multiple_imputation.models import check_draw_count

    with common.run([data], [save], [output, mask, donors, intervals, draws], report=report) as run:
        imputer = NeighborsImputer(**vars(search), **columns.settings(), seed=common.seed)
        table = read_table(data, columns.named(), common.reading)
        if draws is not None:
            check_draw_count(draw_count)
        check_room(draws, len(table) * draw_count, table.frame.width)
        check_room(output, *table.frame.shape, table)
        result = imputer.impute(table, columns.group, fill_skipped=fill_skipped)
        by_row = partial(table.with_rows_set_aside, blank=True)
        wanted: tuple[tuple[Path | None, Callable[[], pl.DataFrame]], ...] = (
            (mask, lambda: by_row(result.mask())),
            (donors, result.donors),
            (intervals, lambda: by_row(result.intervals(level))),
            (draws, lambda: result.stacked_draws(draw_count)),
        )
        # Everything is worked out before anything is written, so that a mistake leaves no files.
        frames = [(path, make()) for path, make in wanted if path is not None]
        for path, frame in frames:
            check_room(path, *frame.shape)
        write_table(result.frame, output, table)
        run.report(result, report)
        for path, frame in frames:
            write_table(frame, path, table.detached())
        if save is not None:
            imputer.save(save)
        run.show(result)


@app.command(sort_key=1)
def regress(
    data: Path,
    /,
    *,
    formula: str,
    family: Literal["linear", "logistic"] | None = None,
    survey_weight: str | None = None,
    draw_count: int = 20,
    fill_skipped: bool = False,
    output: OptionalOutputPath = None,
    report: Path | None = None,
    columns: VariableOptions = VARIABLES,
    common: CommonOptions = COMMON,
) -> None:
    """Fit a linear or logistic regression, with missing values imputed to suit its formula.

    Args:
        data: The table.
        formula: Such as 'income ~ age + I(age**2) + sex * education'.
        family: By default logistic if the outcome has two values, and otherwise linear.
        survey_weight: A column of survey weights.
        draw_count: How many imputations to pool.
        fill_skipped: Also impute where a skip pattern shows that a question wasn't asked.
        output: Write the coefficients as a table.
        report: Write an HTML report, with a plot of the coefficients.
    """
    from lect.tabular import regress_table

    with common.run([data], tables=[output], report=report) as run:
        result = regress_table(
            data,
            formula,
            family=family,
            group=columns.group,
            survey_weight=survey_weight,
            draw_count=draw_count,
            fill_skipped=fill_skipped,
            seed=common.seed,
            options=common.reading,
            **columns.settings(),
        )
        run.report(result, report)
        run.table(result.main_table(), output)
        run.show(result)


@app.command(sort_key=2)
def train(
    data: Path,
    /,
    *,
    target: str,
    output: OutputPath,
    report: Path | None = None,
    columns: ColumnOptions = COLUMNS,
    search: NeighborOptions = SEARCH,
    common: CommonOptions = COMMON,
) -> None:
    """Learn to predict one column from the others, and score that on held-out rows.

    Args:
        data: The table.
        target: The column to predict: numbers, dates or categories.
        output: Where to save the model. It holds the table's rows.
        report: Write an HTML report, with the error curve over k and decision regions.
    """
    from lect.tabular import train_table_model

    with common.run([data], [output], report=report) as run:
        table = read_table(data, [target, *columns.named()], common.reading)
        settings = {**vars(search), **columns.settings(), "seed": common.seed}
        model = train_table_model(table, target, group=columns.group, **settings)
        run.report(model, report)
        model.save(output)
        run.show(model.evaluation_)


@app.command(sort_key=3)
def test(
    model: Path, data: Path, /, *, target: str | None = None, common: CommonOptions = COMMON
) -> None:
    """Score a model on rows whose true values are known.

    Args:
        model: A model from `train`, or from `impute --save`.
        data: A table with the model's columns.
        target: The column of true values, if it has another name than in training.
    """
    with common.run() as run:
        loaded = _load(model)
        if target is not None and loaded.role == "transformer":
            raise LectError("An imputer is scored on every column. Leave out --target.")
        table = read_table(data, loaded.column_names_, common.reading)
        run.show(loaded.test(table, target))


@app.command(sort_key=4)
def predict(
    model: Path,
    /,
    *data: Path,
    output: OutputPath,
    level: float | None = None,
    fill_skipped: bool = False,
    common: CommonOptions = COMMON,
) -> None:
    """Add the column `predicted` to a table. With a saved imputer, fill the table's missing values.

    Args:
        model: A model from `train`, or from `impute --save`.
        data: One or more tables with the model's columns.
        output: Where to write the table.
        level: Also add `low` and `high`, an interval that covers this share, such as 0.9.
        fill_skipped: With an imputer, also fill the cells of a skip pattern.
    """
    with common.run([model, *data], tables=[output]) as run:
        loaded = _load(model)
        if loaded.role != "transformer":
            rows = loaded.predict_files(data, output, level, common.reading)
            run.show(Facts(f"Predicted {loaded.target_.name}.", {"rows": rows}))
            return
        if len(data) != 1 or level is not None:
            raise LectError("An imputer fills one table at a time, and takes no --level.")
        table = read_table(data[0], loaded.column_names_, common.reading)
        check_room(output, *table.frame.shape, table)
        result = loaded.fill(table, fill_skipped=fill_skipped)
        write_table(result.frame, output, table)
        run.show(result)


@app.command(sort_key=5)
def explain(
    model: Path,
    /,
    *cells: str,
    row: int | None = None,
    column: str | None = None,
    donors: int = 10,
    common: CommonOptions = COMMON,
) -> None:
    """Show one prediction and the donors behind it.

    Args:
        model: A model from `train`, or from `impute --save`.
        cells: The row as COLUMN=VALUE pairs, or a table.
        row: Which of the table's rows, counting from 1 below the header.
        column: For an imputer, the column to fill.
        donors: How many donors to list.
    """
    with common.run() as run:
        loaded = _load(model)
        if not cells:
            raise LectError("Give a row as COLUMN=VALUE pairs, or a table and its --row.")
        asked: Any
        if len(cells) == 1 and ("=" not in cells[0] or Path(cells[0]).exists()):
            table = read_table(cells[0], loaded.column_names_, common.reading)
            number = 1 if row is None and len(table) == 1 else row or 0
            if not 1 <= number <= len(table):
                raise LectError(f"Choose a --row from 1 to {len(table):,}.")
            asked = table.with_frame(table.frame[number - 1])
        else:
            asked = dict(pair("A cell", text) for text in cells)
        if (column is None) == (loaded.role == "transformer"):
            raise LectError("Give --column with a saved imputer, and with no other model.")
        run.show(loaded.explain(asked, *([column] if column else []), donors=donors))


@app.command(sort_key=6)
def plot(
    model: Path,
    /,
    *,
    output: OutputPath,
    x: str | None = None,
    y: str | None = None,
    common: CommonOptions = COMMON,
) -> None:
    """Draw what k does: the error curve, and the decision regions over two columns.

    Args:
        model: A model from `train`.
        output: A .png, .svg or .pdf file.
        x: The column across; by default one of the two that count most.
        y: The column up.
    """
    from lect.report.figures import save_figure
    from lect.report.tabular import k_figure
    from lect.tabular import NeighborsClassifier, NeighborsRegressor

    with common.run([model], [output]) as run:
        loaded = load_one_of(model, NeighborsClassifier, NeighborsRegressor)
        curve = loaded.error_curve()
        save_figure(k_figure(loaded, curve, x, y), output)
        run.show(Facts("The held-out error for each k.", {"k": loaded.k_}, curve, "curve"))
