"""What plain kNN predicts over a grid of two columns, for a picture of what k does."""

from dataclasses import dataclass

import numpy as np

from lect.core.arrays import Floats
from lect.core.errors import LectError, unknown
from lect.io.table import name_key
from lect.tabular.evidence import column_shares
from lect.tabular.knn.model import KnnModel
from lect.tabular.knn.settings import KnnSettings
from lect.tabular.schema.columns import Column
from lect.tabular.schema.encoding import EncodedTable
from lect.tabular.supervised import SupervisedTableModel

_GRID, _MOST_ROWS = 110, 3000


@dataclass(frozen=True)
class DecisionRegions:
    axes: tuple[Column, Column]
    across: Floats
    up: Floats
    points: Floats
    """Training rows: across, up and the target."""
    grids: dict[int, Floats]
    """By k, the prediction at each (up, across)."""


def default_axes(model: SupervisedTableModel) -> list[int]:
    """The place, or else the columns that count most, numbers first."""
    if (
        place := model.fitted_.table.place
    ) is not None and model.fitted_.schema.target not in place:
        return [place[1], place[0]]
    weights, columns = (
        column_shares(model.fitted_, model.fitted_.schema.position(model.target_.name))[0],
        model.fitted_.schema.columns,
    )

    def rank(at: int) -> tuple[bool, bool, float]:
        return columns[at].categorical, bool(columns[at].steps), -weights.get(columns[at].name, 0)

    return sorted(model.fitted_.schema.shown, key=rank)


def decision_regions(
    model: SupervisedTableModel, x: str | None = None, y: str | None = None
) -> DecisionRegions:
    """Predictions from two columns alone, for one donor, some and many."""
    schema, table = model.fitted_.schema, model.fitted_.table
    by_key = {name_key(schema.columns[at].name): at for at in schema.shown}
    for name in (x, y):
        if name is not None and name_key(name) not in by_key:
            raise unknown("column", name, (column.name for column in model.columns_), "the model")
    chosen = [None if name is None else by_key[name_key(name)] for name in (x, y)]
    spare = iter([at for at in default_axes(model) if at not in chosen])
    axes = [next(spare, -1) if at is None else at for at in chosen]
    used = [*axes, schema.position(model.target_.name)]
    points = table.values[:, used]
    points = points[~np.isnan(points).any(axis=1)][:_MOST_ROWS]
    if -1 in axes or axes[0] == axes[1] or len(points) < 2:
        raise LectError("The regions need two different columns that rows have values in.")
    across, up = (_ticks(points[:, side], table.levels[at]) for side, at in enumerate(axes))
    grid = np.column_stack(
        [*(a.ravel() for a in np.meshgrid(across, up)), np.zeros(len(across) * len(up))]
    )
    flat = EncodedTable(np.ascontiguousarray(points), table.levels[used], table.ordered[used])
    many = max(2, min(len(points) // 3, 150))
    some = model.k_ if model.k_ and 1 < model.k_ < many / 2 else round(many**0.5)
    grids = {}
    for k in sorted({1, some, many}):
        method = KnnSettings("standard", k, None, "uniform", "mean", False, True, None, model.seed)
        answers = KnnModel.of(flat, method, target=2).predict(2, grid)
        grids[k] = answers.values.reshape(len(up), len(across))
    return DecisionRegions(
        (schema.columns[axes[0]], schema.columns[axes[1]]), across, up, points, grids
    )


def _ticks(values: Floats, levels: int) -> Floats:
    if levels:
        return np.arange(levels, dtype=float)
    margin = np.ptp(values) * 0.04 or 1
    return np.linspace(values.min() - margin, values.max() + margin, _GRID)
