"""What to call each row of a table in a printout or a plot."""

from collections.abc import Iterable

from lect.io.cells import as_text, as_texts
from lect.io.table import Table

_LONGEST = 80


def row_titles(table: Table, name: str | None, taken: Iterable[str | None] = ()) -> list[str]:
    """The column `name`; or the first short one whose cells all differ; or the rows' numbers."""
    if name is not None:
        return as_texts(table.column(name))
    used = {table.text_column, *(table.match(column) for column in taken if column)}
    for column in (as_text(column) for column in table.frame if column.name not in used):
        if (
            column.drop_nulls().n_unique() == len(table)
            and (column.str.len_chars() <= _LONGEST).all()
        ):
            return column.to_list()
    return [f"row {number}" for number in range(1, len(table) + 1)]
