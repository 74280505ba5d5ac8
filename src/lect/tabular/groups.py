"""Which rows of a table belong together, as one person's do."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import polars as pl

from lect.core.arrays import Keys
from lect.core.errors import LectError, quoted
from lect.core.hashing import content_keys, distinct_keys, mix
from lect.core.messages import note
from lect.io import Table
from lect.io.columns.cells import as_series, as_text
from lect.io.roles import CODE, PLACE, named_group, named_role, repeating_id
from lect.stats.folds import resampling_keys
from lect.tabular.schema.schema import find_column

_ID_LIKE = re.compile(r"^id|^pid|(id|idpn|nr|no|number|key|serial)$")
_FEWEST_UNITS, _MOST_ROWS_EACH = 20, 50


def default_group(table: Table, taken: Collection[str]) -> str | None:
    """A repeating id. Under an unusual name, such as `mergeid`, the cells must bear it out: other
    columns, as a person's sex and year of birth do, stay the same wherever it does."""
    if (named := repeating_id(table, taken)) is not None:
        return named
    for cells in table.frame:
        name = re.sub(r"[\W_]", "", cells.name.casefold())
        is_place = named_role(_ID_LIKE.sub("", name)) in (PLACE, CODE)
        if cells.name in taken or is_place or not _ID_LIKE.search(name):
            continue
        count = cells.n_unique()
        if max(_FEWEST_UNITS, len(cells) / _MOST_ROWS_EACH) <= count <= len(cells) / 1.5:
            others = table.frame.filter(cells.is_not_null())
            keys = as_text(cells).drop_nulls()
            if sum(_is_constant(keys, other) for other in others if other.name != cells.name) >= 2:
                return cells.name
    return None


def _is_constant(keys: pl.Series, cells: pl.Series) -> bool:
    pairs = pl.DataFrame({"key": keys, "cell": as_text(cells)}).drop_nulls()
    count = pairs["key"].n_unique()
    repeats = len(pairs) - count >= _FEWEST_UNITS
    return repeats and pairs["cell"].n_unique() > 1 and pairs.n_unique() == count


def training_groups(
    table: Table, groups: Any, settings: Mapping[str, Any], target: pl.Series | None
) -> tuple[Any, str | None, bool]:
    """The rows' groups, by default a repeating id; its column; and whether that's left out."""
    if isinstance(groups, str) and named_group(groups) is None:
        return None, None, False
    if groups is None:
        taken = [find_column(table, name) for name in settings["types"] or ()]
        groups = default_group(table, taken if target is None else [*taken, target.name])
        if groups is None:
            return None, None, False
        note(
            f"{quoted(groups)} repeats, so rows that share it are scored as one group. To "
            "score row by row, give <<group=none>>."
        )
    values, name = _resolve(table, groups)
    if target is not None and name == target.name:
        raise LectError("The target can't also be the group. Name another column.")
    # An imputer fills its own groups' rows, so it may use the column. It never fills that.
    is_usable = name is not None and target is None and not as_text(values).has_nulls()
    return values, name, name is not None and not is_usable


def scoring_groups(table: Table, groups: Any, trained_on: str | None) -> Keys | None:
    """The groups of another table: as given, or by the column that training was given."""
    if isinstance(groups, str) and named_group(groups) is None:
        return None
    if groups is None and trained_on is not None:
        groups = table.match(trained_on)
        if groups is not None and as_text(table.column(groups)).is_null().all():
            return None
    return None if groups is None else resampling_keys(_resolve(table, groups)[0])


def _resolve(table: Table, groups: Any) -> tuple[Any, str | None]:
    """A value for each row, and the table's column that `groups` names, or is."""
    if isinstance(groups, str | int):
        column = table.column(str(groups))
        return column, column.name
    if len(groups) != len(table):
        raise LectError(f"There are {len(table):,} rows but {len(groups):,} groups.")
    if (name := getattr(groups, "name", None)) is not None and str(name) in table.frame:
        column = table.column(str(name))
        if as_text(column).equals(as_text(as_series(groups))):
            return column, column.name
    return groups, None


def keys_by_content(groups: Keys, rows: Keys, seed: int) -> Keys:
    """A key for each row's group, from its rows' content and not its name. A blank is its own."""
    group = np.unique(np.where(groups, groups, distinct_keys(rows)), return_inverse=True)[1]
    if not group.any():
        raise LectError("All rows are in one group, so none can be held out. Train without groups.")
    return mix(distinct_keys(content_keys(group, rows, group.max() + 1)), seed)[group]
