"""Giving types to a text file's cells, for the formats that have types."""

import polars as pl

from lect.core.errors import LectError
from lect.core.messages import muted
from lect.io.columns.missing import with_nulls
from lect.io.columns.numbers import holds_codes, numbers
from lect.io.roles import CODE, ID, column_role
from lect.io.table import Table

# No leading zero, plus sign or unit, and no more digits than a float keeps: nothing is lost.
_PLAIN_NUMBER = r"^-?(?:0|[1-9][0-9]{0,14})(?:[.,][0-9]{1,17})?(?:[eE][+-]?[0-9]{1,2})?$"


def plain_numbers(cells: pl.Series, source: Table) -> pl.Series | None:
    """The value of each text that spells a plain number, if its source had no way to type it."""
    variable = source.variable(cells.name)
    is_untyped = source.conventions.untyped and cells.name in source.frame.columns
    if cells.dtype != pl.String or not (is_untyped or variable.stored_as == "number"):
        return None
    is_plain = cells.str.contains(_PLAIN_NUMBER).fill_null(False)
    if not is_plain.any():
        return None
    plain = cells.set(~is_plain, None)
    try:
        with muted():
            is_code = column_role(with_nulls(cells), variable) in (CODE, ID)
            if (is_code and cells.str.contains(r"^0[0-9]|^[0-9]{16}").any()) or holds_codes(
                with_nulls(cells), source.conventions
            ):
                return None
            return pl.Series(cells.name, numbers(plain, source.conventions), nan_to_null=True)
    except LectError:
        return None


def with_inferred_numbers(frame: pl.DataFrame, source: Table) -> pl.DataFrame:
    """A frame in which each text column that has only numbers and missing values is numeric."""
    columns = []
    for cells in frame:
        values = plain_numbers(cells, source)
        with muted():
            if values is not None and values.count() == with_nulls(cells).count():
                columns.append(values)
    return frame.with_columns(columns)
