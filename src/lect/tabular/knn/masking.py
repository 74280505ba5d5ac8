"""Observed cells as trial queries, hidden in the way that real missing values occur."""

from dataclasses import replace

import numpy as np

from lect.core.arrays import Floats, Integers, Ints
from lect.core.hashing import mix
from lect.tabular.knn.donors import DonorPool, PreparedQueries
from lect.tabular.schema.encoding import EncodedTable

_MOST_KEPT_EFFECTS = 4_000_000


def uniforms(keys: Integers, seed: int) -> Floats:
    """A number in [0, 1) for each key."""
    return np.asarray((mix(keys, seed) >> np.uint64(11)) / 2.0**53)


def masked_like_missing(table: EncodedTable, column: int, rows: Ints, seed: int) -> Floats:
    """These rows, with more cells hidden where missing values come together with this column's.

    Each row borrows the pattern of a real missing value, and takes from it as much as brings each
    column's rate of missing values up to its rate beside the real ones.
    """
    values, missing = table.values[rows], table.missing_pattern
    real = missing[missing[:, column]]
    if len(real) in (0, len(missing)):
        return values
    together = real.sum(axis=0)
    beside, usual = (
        together / len(real),
        (table.missing_counts - together) / (len(missing) - len(real)),
    )
    excess = (beside - usual) / (beside * (1 - usual)).clip(1e-9)
    excess[beside - usual < 2 * np.sqrt(usual * (1 - usual) / len(real))] = 0
    cued = np.flatnonzero(excess)
    patterns = real[:, cued][(uniforms(rows, seed + 1) * len(real)).astype(int)]
    hidden, at = np.nonzero(patterns & (uniforms(rows, seed + 2)[:, None] < excess[cued]))
    values[hidden, cued[at]] = np.nan
    return values


class MaskedRows:
    """Training rows whose cell in a pool's column is to be predicted from the other rows."""

    def __init__(self, pool: DonorPool, rows: Ints, repeated: bool = False) -> None:
        """If they will be asked `repeated`ly, their regressions are kept, where those are few."""
        self.pool, self.rows = pool, rows
        self.values = masked_like_missing(pool.table, pool.column, rows, pool.method.seed)
        self.values[:, pool.column] = np.nan
        keeping = repeated and len(rows) * pool.effects <= _MOST_KEPT_EFFECTS
        self._kept = pool.ask(self.values, rows) if keeping else None

    def __len__(self) -> int:
        return len(self.rows)

    def ask(self, chosen: Ints) -> tuple[PreparedQueries, Floats]:
        """Some as queries, without their own pull on the trend, and their true outputs."""
        pool, rows = self.pool, self.rows[chosen]
        asked = self._kept.take(chosen) if self._kept else pool.ask(self.values[chosen], rows)
        truth = pool.targets[rows, None]
        if pool.classes:
            truth = (truth == np.arange(pool.classes)).astype(float)
        if pool.trend is not None and pool.donors_before is None:
            pull, own = pool.trend.leverage, truth[:, : asked.trends.shape[1]]
            asked = replace(asked, trends=(asked.trends - pull * own) / (1 - pull))
        return asked, truth
