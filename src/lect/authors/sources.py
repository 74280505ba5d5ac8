"""Which texts are parts of one work, and so can't vouch for each other."""

import numpy as np
import polars as pl

from lect.core.arrays import Ints
from lect.core.errors import quoted
from lect.core.messages import note
from lect.io import Table
from lect.io.columns.cells import as_text, categories
from lect.io.roles import check_ids, named_group, source_columns

_PART_NUMBER = r"(?i)[\W_]*(part|chunk|chapter|ch|sample|segment)?[\W_]*\d+(\.\w+)?$"


def work_codes(table: Table, group: str | None, titles: list[str], authors: Ints) -> Ints:
    """Each row's work, or -1. By default, from a column such as `book` or titles such as Emma_2."""
    if group is not None and table.match(group):
        return categories(check_ids(table.column(group)), "group").codes.astype(np.int64)
    if named_group(group) is not None:
        table.find(str(group))
    elif group is None:
        columns = map(table.column, source_columns(table))
        stems = pl.Series(titles, dtype=pl.String).str.replace(_PART_NUMBER, "")
        for column in (*columns, stems):
            works = categories(as_text(column), exact=True).codes.astype(np.int64)
            if _are_works(works, authors):
                shown = quoted(column.name) if column.name else "a title but for its number"
                note(
                    f"Texts that share {shown} are left out together, as parts of one work. "
                    "<<group=none>> tests each alone."
                )
                return works
    return np.full(len(table), -1)


def _are_works(works: Ints, authors: Ints) -> bool:
    """Whether these have parts and one author each, and two authors have more than one."""
    known = (works >= 0) & (authors >= 0)
    pairs = np.unique(np.column_stack([works, authors])[known], axis=0)
    has_parts, is_nested = len(pairs) < known.sum(), len(pairs) == len(np.unique(pairs[:, 0]))
    return bool(has_parts and is_nested and (np.bincount(pairs[:, 1]) > 1).sum() >= 2)
