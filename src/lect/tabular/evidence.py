"""Why a cell got its value: the donors, what they were compared by, and the correction."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from lect.core.arrays import Floats, Ints, Ints32
from lect.core.messages import progress
from lect.io.columns.cells import as_text
from lect.io.table import unique_names
from lect.neighbors.mixed import PLACE_REST
from lect.runtime.parallel import imap_threads, spans
from lect.tabular.explanation import CellExplanation
from lect.tabular.fitted import FittedTable
from lect.tabular.knn.donors import DonorPool, NearestDonors
from lect.tabular.knn.masking import MaskedRows
from lect.tabular.knn.predictions import (
    FALLBACK,
    OUT_OF_REACH,
    KnnPredictions,
    answer,
    block_size,
    summarise,
)
from lect.tabular.knn.screening import Subtable

REMARKS = {
    FALLBACK: "no donor has any of the same columns, so the mean or mode stands in",
    OUT_OF_REACH: "no donor lies within the radius",
}
_REMARKS = [None, REMARKS[FALLBACK], REMARKS[OUT_OF_REACH], "the vote was tied"]
_DONOR_COLUMNS = {
    "row": int, "column": str, "donor_row": int, "value": str, "weight": float, "distance": float
}  # fmt: skip


def remarks(answers: KnnPredictions) -> pl.Series:
    return pl.Series(_REMARKS).gather(np.where(answers.tied, -1, answers.sources))


def explain(fitted: FittedTable, values: Floats, at: int, donors: int) -> CellExplanation:
    """`values` is one row, and `at` the column to predict."""
    fitted.tune([at])
    pool, rule = fitted.knn.base.pool(at), fitted.knn.rules[at]
    column = fitted.schema.columns[at]
    subtable = fitted.knn.base.subtable(at)
    near = pool.search(pool.ask(subtable.values(values)), rule, rule.k)
    weights = near.found.weights(rule.k, pool.method.weighting)
    answers, said = answer(pool, rule, near, weights), summarise(pool, near, weights)[0]
    predicted = column.plain(fitted.points(at, answers.values))[0]
    interval, chances, corrections = None, {}, {}
    if column.categorical:
        average = said.argmax(keepdims=True) * 1.0 if any(rule.blend) else answers.values
        if predicted is not None:
            chances = dict(zip(column.categories, answers.probabilities[0].tolist(), strict=True))
    else:
        average = fitted.points(at, pool.within_range(said))
        if predicted is not None:
            low, high = column.plain(np.concatenate(fitted.interval(at, answers, 0.9)))
            interval = low, high
        if rule.blend[0] and len(weights):
            amounts = rule.blend[0] * _trend_differences(pool, near, weights)
            amounts[abs(amounts) < 1e-9 * pool.unit] = 0  # what all donors share with the row
            corrections = _corrections(fitted, subtable, amounts)
    shares = subtable.by_column(_shares(pool, near.queries.weights))
    return CellExplanation(
        column.name,
        predicted,
        column.plain(average)[0] if len(weights) else None,
        interval,
        dict(sorted(chances.items(), key=lambda item: -item[1])),
        _REMARKS[-1 if answers.tied[0] else answers.sources[0]],
        _by_name(fitted, shares),
        corrections,
        _donor_rows(fitted, at, near, weights, shares, max(donors, 0)),
        len(weights),
    )


def _by_name(fitted: FittedTable, figures: Floats) -> dict[str, float]:
    """A figure for each column that has one, the largest first."""
    order = sorted(fitted.schema.shown, key=lambda at: -abs(figures[at]))
    return {fitted.schema.columns[at].name: float(figures[at]) for at in order if figures[at]}


def _corrections(fitted: FittedTable, subtable: Subtable, amounts: Floats) -> dict[str, float]:
    """By name, the largest first. The components' amounts belong to no one column."""
    own, rest = np.split(amounts, [len(subtable.columns)])
    found = _by_name(fitted, subtable.by_column(np.append(own, 0 * rest)))
    if rest.any():
        found[unique_names([*fitted.schema.inputs, "other columns"])[-1]] = float(rest.sum())
    return dict(sorted(found.items(), key=lambda item: -abs(item[1])))


def _shares(pool: DonorPool, weights: Floats) -> Floats:
    """Each column's mean share of some queries' weights. A place's two columns get half each."""
    relative = pool.relative(weights) * (pool.index.kinds != PLACE_REST)
    shares = np.zeros(len(pool.space.kinds))
    shares[pool.used] = (relative / relative.sum(axis=1, keepdims=True).clip(1e-300)).mean(axis=0)
    if pool.table.place is not None:
        shares[list(pool.table.place)] += shares[pool.table.width] / 2
    return shares[: pool.table.width]


def _trend_differences(pool: DonorPool, near: NearestDonors, weights: Floats) -> Floats:
    """By column, how far its effect on one query is above its effect on the donors."""
    assert pool.trend is not None and near.asked.slopes is not None
    effects = np.append(near.asked.slopes.effects[0, :, 0], 0)

    def effect(levels: Ints32, parts: Floats) -> Floats:
        return np.where(levels < 0, 0, effects[levels] * (1 - parts) + effects[levels + 1] * parts)

    rows, (levels, parts) = near.found.rows, pool.located
    own = effect(*pool.locate(near.asked.values))[0]
    return np.asarray((own - weights @ effect(levels[rows], parts[rows])) * pool.unit)


def _donor_rows(
    fitted: FittedTable, at: int, near: NearestDonors, weights: Floats, shares: Floats, most: int
) -> pl.DataFrame:
    shown = [at, *sorted((c for c in fitted.schema.shown if c != at), key=lambda c: -shares[c])]
    rows, columns = near.found.rows[:most], fitted.schema.columns
    names = unique_names([*(columns[c].name for c in shown), "row", "weight", "distance"])
    cells = [columns[c].plain(fitted.table.values[rows, c]) for c in shown]
    ours = [fitted.source_rows[rows] + 1, weights[:most], near.found.distances[:most]]
    listing = zip([*names[-3:], *names[:-3]], [*ours, *cells], strict=True)
    return pl.DataFrame(dict(listing), strict=False)


def column_shares(fitted: FittedTable, at: int) -> tuple[dict[str, float], dict[str, float]]:
    """Each column's usual share in the distance, and in the correction's trend."""
    pool, rule = fitted.knn.base.pool(at), fitted.knn.rules[at]
    trials = MaskedRows(pool, pool.having[:256])
    asked, _ = trials.ask(np.arange(len(trials)))
    trend = np.zeros(pool.table.width)
    if asked.slopes is not None and any(rule.blend):
        trend = asked.slopes.importances.mean(axis=0)
    shares = _shares(pool, pool.weigh(asked, rule).weights), trend / (trend.sum() or 1)
    weights, trend = map(fitted.knn.base.subtable(at).by_column, shares)
    return _by_name(fitted, weights), _by_name(fitted, trend)


def list_donors(
    fitted: FittedTable,
    values: Floats,
    gaps: Mapping[int, Ints],
    asked: Mapping[int, Ints],
    most: int | None,
) -> pl.DataFrame:
    """A row for each donor of each missing value. `gaps` gives, by column, the rows of `values`,
    and `asked` the row that stood for each: one that has the value is its only donor."""
    base, rules = fitted.knn.base, fitted.knn.rules
    parts, blocks = [pl.DataFrame(schema=_DONOR_COLUMNS)], []
    for at in base.in_order(gaps):
        rows, column, own = gaps[at], fitted.schema.columns[at], values[asked[at], at]
        copies = pl.DataFrame({"row": rows + 1}).with_columns(
            column=pl.lit(column.name),
            donor_row=asked[at] + 1,
            value=as_text(column.typed(own)),
            weight=1.0,
            distance=0.0,
        )
        parts.append(copies.filter(~np.isnan(own)))
        cells, size = np.flatnonzero(np.isnan(own)), block_size(base.pool(at), rules[at].k)
        blocks += [(at, cells[slice(*span)]) for span in spans(len(cells), size)]

    def listing(block: tuple[int, Ints]) -> pl.DataFrame:
        at, cells = block
        rows = gaps[at][cells]
        pool, rule, column = base.pool(at), rules[at], fitted.schema.columns[at]
        queries = base.subtable(at).values(values[asked[at][cells]])
        found = pool.search(pool.ask(queries), rule, rule.k).found
        frame = pl.DataFrame({"row": rows[found.queries] + 1}).with_columns(
            column=pl.lit(column.name),
            donor_row=fitted.source_rows[found.rows] + 1,
            value=as_text(column.typed(base.table.values[found.rows, at])),
            weight=found.weights(rule.k, pool.method.weighting),
            distance=found.distances,
        )
        ranks = np.arange(len(found.rows)) - found.bounds[found.queries]
        return frame if most is None else frame.filter(ranks < most)

    with progress("Listing donors", len(blocks)) as advance:
        for part in imap_threads(listing, blocks):
            parts.append(part)
            advance()
    names = [fitted.schema.columns[at].name for at in gaps]
    return pl.concat(parts).sort("row", pl.col("column").cast(pl.Enum(names)), maintain_order=True)
