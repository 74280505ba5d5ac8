"""Training the model that suits a table's target: a classifier or a regressor."""

from dataclasses import replace
from typing import Any

from lect.core.errors import LectError, quoted
from lect.core.messages import muted
from lect.core.results import follows_input
from lect.io import ReadOptions
from lect.tabular.groups import named_columns
from lect.tabular.schema.inputs import InputTable
from lect.tabular.schema.schema import find_column, kept_values, missing_codes, training_cells
from lect.tabular.schema.type_inference import guess_type
from lect.tabular.supervised import (
    NeighborsClassifier,
    NeighborsRegressor,
    SupervisedTableModel,
    is_continuous,
)


@follows_input
def train_table_model(
    data: Any,
    target: str,
    *,
    group: str | None = None,
    options: ReadOptions | None = None,
    **settings: Any,
) -> SupervisedTableModel:
    """Train a classifier if the target holds categories or just two values, else a regressor.

    Args:
        data: A file or frame.
        target: The column to predict.
        group: A column, such as a respondent's id, whose rows are held out together;
            or several, as in "center,id". By default, the units that the table shows.
        options: How to read a file.
        settings: Those of `NeighborsRegressor`.

    Returns:
        A fitted `NeighborsClassifier` or `NeighborsRegressor`.

    Example::

        model = lect.train_table_model("penguins.csv", "species")
    """
    given = InputTable.of(data, (target, *named_columns(group)), options)
    table, name = given.table, given.table.find(str(target))
    types = {find_column(table, key): kind for key, kind in (settings.get("types") or {}).items()}
    kind = types.get(name)
    if kind is None:
        with muted():
            missing = missing_codes(table, settings.get("missing")).get(name, [])
            cells = training_cells(table, name, kept_values(table, settings), missing, None)
            two_valued = cells.n_unique() - cells.has_nulls() <= 2 and not is_continuous(cells)
            declared = replace(table.variable(name), role=None)
            kind = "category" if two_valued else guess_type(cells, declared, table.conventions)
        if kind in ("an id", "free text"):
            raise LectError(
                f"The target {quoted(name)} looks like {kind}. Choose another, or give its "
                "<<types>>."
            )
    numeric = isinstance(kind, str) and kind.startswith(("number", "date"))
    model = NeighborsRegressor() if numeric else NeighborsClassifier()
    return model.set_params(**settings).fit(given, name, group)
