"""How a table was read."""

import polars as pl

from lect.core.results import Facts
from lect.io import Table
from lect.io.columns.cells import as_text


def describe_table(table: Table) -> Facts:
    rows = []
    for column in table.frame:
        cells = as_text(column).drop_nulls()
        first = cells.unique(maintain_order=True).head(3)
        examples = " | ".join(" ".join(cell[:200].split())[:30] for cell in first)
        kind = "text" if column.dtype == pl.String else str(column.dtype.base_type()).lower()
        level = table.variable(column.name).level
        kind = f"{kind}, {level}" if level else kind
        rows.append((column.name, kind, len(cells), cells.n_unique(), examples))
    columns = pl.DataFrame(rows, ["column", "type", "filled", "distinct", "examples"], orient="row")
    return Facts(table.source, {**table.details, "rows": len(table)}, columns, "columns")
