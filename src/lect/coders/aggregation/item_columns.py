"""The columns that describe items, such as their text, with one row per item."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from lect.coders.codes import Codes
from lect.core.errors import listed, quoted
from lect.core.messages import note
from lect.io.columns.cells import as_text

_STRAY_SHARE = 0.05


def item_columns(codes: Codes, names: Sequence[str]) -> list[pl.Series]:
    """Columns that differ between an item's rows describe codes, not items, and are left out."""
    kept, dropped = [], []
    for name in names:
        column = codes.table.others.frame[name]
        column = as_text(column) if column.dtype.is_nested() else column
        rows = np.flatnonzero((codes.row_item >= 0) & column.is_not_null().to_numpy())
        cells = pl.DataFrame({"item": codes.row_item[rows], "cell": column.gather(rows)})
        versions = cells.group_by("item", "cell").len()
        varied = versions.filter(pl.col("item").is_duplicated())["item"].n_unique()
        if varied > _STRAY_SHARE * (codes.per_item > 1).sum() and name.casefold() != "text":
            dropped.append(name)
            continue
        if varied:
            note(f"{quoted(name)} differs within {varied:,} items; each keeps its commonest value.")
            versions = versions.sort("len", "cell", descending=[True, False])
            versions = versions.unique("item", keep="first")
        place = np.full(len(codes.items), -1)
        place[versions["item"].to_numpy()] = np.arange(versions.height)
        kept.append(versions["cell"].gather(pl.Series(place).replace(-1, None)).alias(name))
    if dropped:
        note(f"Left out {listed(dropped)}: the values differ between the codes of one item.")
    return kept
