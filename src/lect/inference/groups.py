"""The groups or periods by which shares are given and samples drawn."""

import numpy as np
import polars as pl

from lect.core.errors import LectError, check_choice, quoted
from lect.core.messages import note
from lect.io.columns.cells import Categories, categories
from lect.io.columns.dates import can_be_dates, dates, looks_like_dates

PERIODS = {
    "day": "%Y-%m-%d",
    "week": "%G-W%V",
    "month": "%Y-%m",
    "quarter": "%Y-Q%q",
    "year": "%Y",
}
BLANK = "(blank)"
_LABELS_PER_PERIOD = 50


def crossed_groups(
    columns: list[pl.Series], period: str | None, labelled: int
) -> Categories | None:
    """Each row's combination of groups. `period` is for the columns of dates."""
    if len(columns) < 2:
        return group_rows(columns[0], period, labelled) if columns else None
    dated = [looks_like_dates(column) for column in columns]
    each = [
        group_rows(c, period if d or not any(dated) else None, labelled)
        for c, d in zip(columns, dated, strict=True)
    ]
    used, codes = np.unique(
        np.column_stack([groups.codes for groups in each]), axis=0, return_inverse=True
    )
    names = [
        " / ".join(groups.names[code] for groups, code in zip(each, row, strict=True))
        for row in used.tolist()
    ]
    return Categories(codes.ravel().astype(np.int32), names)


def group_rows(column: pl.Series, period: str | None, labelled: int) -> Categories:
    """Each row's group. Dates go by the shortest period that has enough labels, unless told."""
    if period is not None:
        check_choice("period", period, PERIODS)
    if looks_like_dates(column) or (period is not None and can_be_dates(column)):
        days = pl.Series(np.floor(dates(column))).fill_nan(None).cast(pl.Int32).cast(pl.Date)
        if period is None:
            most, distinct = labelled / _LABELS_PER_PERIOD, days.drop_nulls().unique()
            fitting = (
                p for p, form in PERIODS.items() if distinct.dt.strftime(form).n_unique() <= most
            )
            period = next(fitting, "year")
            note(f"The dates in {quoted(column.name)} go by {period}; <<period>> changes that.")
        column = days.dt.strftime(PERIODS[period])
    elif period is not None:
        raise LectError(f"<<period>> needs dates, which {quoted(column.name)} lacks. Leave it out.")
    groups = categories(column, "group")
    if (groups.codes >= 0).all():
        return groups
    codes = np.where(groups.codes < 0, len(groups.names), groups.codes).astype(np.int32)
    return Categories(codes, [*groups.names, BLANK])
