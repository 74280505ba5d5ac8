"""Which rows of a table belong together, as one person's do."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from lect.core.arrays import Keys
from lect.core.errors import LectError
from lect.core.hashing import content_keys, distinct_keys, mix
from lect.core.messages import note
from lect.io import Table
from lect.io.columns.cells import as_series, as_text
from lect.io.columns.panels import PanelStructure, UnitColumns
from lect.io.roles import ID, named_group, named_role
from lect.stats.folds import group_keys, resampling_keys
from lect.tabular.schema.inputs import InputTable
from lect.tabular.schema.schema import find_column


def named_columns(groups: Any) -> list[str]:
    """The names that `groups` may hold, which help to find a file's header."""
    if not isinstance(groups, str) or named_group(groups) is None:
        return []
    return list(dict.fromkeys([groups, *map(str.strip, groups.split(","))]))


def group_columns(table: Table, group: str | int) -> tuple[str, ...]:
    """One column or, as in "center,id", several. The innermost, an id within the rest, is last."""
    if isinstance(group, int) or table.match(group) is not None:
        return (table.find(str(group)),)
    names = dict.fromkeys(table.find(name.strip()) for name in group.split(","))
    return tuple(sorted(names, key=lambda name: named_role(name) == ID))


def group_cells(table: Table, columns: tuple[str, ...]) -> pl.Series:
    """A value for each row's group; null where any of the columns is blank."""
    if len(columns) == 1:
        return table.column(columns[0])
    keys = [group_keys(table.column(name)) for name in columns]
    joined = np.zeros(len(table), np.uint64)
    for part in keys:
        joined = mix(joined ^ part)
    cells = "g" + pl.Series(joined).cast(pl.String)
    return cells.set(pl.Series(~np.all(keys, axis=0)), None).alias(",".join(columns))


def chosen_columns(table: Table, group: str | int) -> tuple[str, ...]:
    """The columns that the user named, with a note if they seem to merge different units."""
    columns = group_columns(table, group)
    if len(columns) == 1 and (nested := PanelStructure(table).nested(columns[0])):
        note(
            f"{nested.evidence()}. If those are different units, give "
            f"<<group={','.join(nested.columns)}>>."
        )
    return columns


def _default_units(
    given: InputTable, settings: Mapping[str, Any], target: pl.Series | None
) -> UnitColumns | None:
    """People who merely share a place are no group, unless the place gives their target away."""
    taken = [find_column(given.table, name) for name in settings["types"] or ()]
    for units in PanelStructure(given.table, target).units(taken) if given.named else ():
        if (
            not units.is_place
            or units.time
            or (target is not None and target.name in units.constants)
        ):
            return units
    return None


def training_groups(
    given: InputTable, groups: Any, settings: Mapping[str, Any], target: pl.Series | None
) -> tuple[Any, str | None, str | None]:
    """The rows' groups, by default as the table shows them; their name; a column to leave out."""
    table = given.table
    if isinstance(groups, str) and named_group(groups) is None:
        return None, None, None
    if groups is None:
        if (units := _default_units(given, settings, target)) is None:
            return None, None, None
        note(
            f"{units.evidence()}, so rows that share it are scored as one group. To score row by "
            "row, give <<group=none>>."
        )
        columns = units.columns
    elif isinstance(groups, str | int):
        columns = chosen_columns(table, groups)
    elif not (columns := _own_column(table, groups)):
        return groups, None, None
    if target is not None and target.name == columns[-1]:
        raise LectError("The target can't also be the group. Name another column.")
    cells = group_cells(table, columns)
    # An imputer fills its own groups' rows, so it may use the column. It never fills that.
    is_usable = len(columns) == 1 and target is None and not as_text(cells).has_nulls()
    return cells, ",".join(columns), None if is_usable else columns[-1]


def scoring_groups(table: Table, groups: Any, trained_on: str | None) -> Keys | None:
    """The groups of another table: as given, or by the columns that training was given."""
    if isinstance(groups, str) and named_group(groups) is None:
        return None
    if groups is None:
        if trained_on is None or not (
            table.match(trained_on) or all(map(table.match, trained_on.split(",")))
        ):
            return None
        columns = group_columns(table, trained_on)
        if any(as_text(table.column(name)).is_null().all() for name in columns):
            return None
    elif isinstance(groups, str | int):
        columns = group_columns(table, groups)
    else:
        columns = _own_column(table, groups)
    return resampling_keys(group_cells(table, columns) if columns else groups)


def _own_column(table: Table, groups: Any) -> tuple[str, ...]:
    """The table's column that a value for each row is, if any."""
    if len(groups) != len(table):
        raise LectError(f"There are {len(table):,} rows but {len(groups):,} groups.")
    if (name := getattr(groups, "name", None)) is not None and str(name) in table.frame:
        column = table.column(str(name))
        if as_text(column).equals(as_text(as_series(groups))):
            return (column.name,)
    return ()


def keys_by_content(groups: Keys, rows: Keys, seed: int) -> Keys:
    """A key for each row's group, from its rows' content and not its name. A blank is its own."""
    group = np.unique(np.where(groups, groups, distinct_keys(rows)), return_inverse=True)[1]
    if not group.any():
        raise LectError("All rows are in one group, so none can be held out. Train without groups.")
    return mix(distinct_keys(content_keys(group, rows, group.max() + 1)), seed)[group]
