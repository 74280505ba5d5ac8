"""A table's subtables, each given its trend and made ready for searching when first needed."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, Self

from lect.core.arrays import Floats
from lect.runtime.blas import single_blas
from lect.runtime.parallel import map_threads
from lect.tabular.knn.donors import DonorPool, SearchTable
from lect.tabular.knn.screening import Screening, Subtable
from lect.tabular.knn.settings import KnnSettings
from lect.tabular.knn.trend import Trend
from lect.tabular.schema.encoding import EncodedTable

_KEPT_CELLS, _MOST_KEPT = 8_000_000, 128
_building = threading.Lock()


@dataclass(frozen=True, eq=False)
class Subtables:
    table: EncodedTable
    method: KnnSettings
    screening: Screening
    target: int | None
    """The one column to be predicted, if there is only one."""
    trends: dict[int, Trend] = field(default_factory=dict)
    """By subtable, those estimated so far."""
    start: "tuple[Subtables, int] | None" = None
    """The trends to carry on from, and how many of the first rows to estimate them on."""

    def with_trends_of(self, rows: int) -> Self:
        """With trends that have seen only the first `rows`."""
        return replace(self, trends={}, start=(self, rows))

    def subtable(self, column: int) -> Subtable:
        return self.screening.subtables[int(self.screening.homes[column])]

    def in_order(self, columns: Iterable[int]) -> list[int]:
        """With those of one subtable together, so that it is made ready once."""
        return sorted(columns, key=self.screening.homes.__getitem__)

    def prepare(self, columns: Iterable[int]) -> None:
        """Estimate these columns' trends, side by side."""
        map_threads(self.trend, set(self.screening.homes[list(columns)].tolist()) - {*self.trends})

    def trend(self, number: int) -> Trend | None:
        if number not in self.trends and self.method.learns(len(self.table)):
            table, start = self._narrowed(number), None
            if self.start is not None:
                table, start = table.head(self.start[1]), self.start[0].trend(number)
            with single_blas():
                trend = Trend.fit(table, start, self.target is not None)
                if self.target is not None and start is None:
                    at = self.subtable(self.target).position(self.target)
                    trend = trend.suited_to(at, table.levels[at])
                self.trends[number] = trend
        return self.trends.get(number)

    @cached_property
    def _totals(self) -> Floats:
        totals = self.screening.totals(self.table.values)
        if (offsets := self.screening.offsets) is not None:
            totals[: len(offsets), 0, : offsets.shape[1]] += offsets
        return totals

    def _narrowed(self, number: int) -> EncodedTable:
        return self.screening.subtables[number].of(self.table, self._totals)

    @cached_property
    def _pools(self) -> Any:
        # No closure holds `self`, so that nothing waits for the cycle collector.
        plain, screening = replace(self), self.screening
        widest = max(len(subtable.columns) for subtable in screening.subtables)
        kept = min(max(2, _KEPT_CELLS // max(len(self.table) * widest, 1)), _MOST_KEPT)

        @lru_cache(kept)
        def searched(number: int) -> SearchTable:
            return SearchTable(plain._narrowed(number), plain.method, plain.trend(number))

        @lru_cache(kept)
        def pool(column: int, donors_before: int | None) -> DonorPool:
            at = plain.subtable(column).position(column)
            return DonorPool(searched(int(screening.homes[column])), at, donors_before)

        return pool

    def pool(self, column: int, donors_before: int | None = None) -> DonorPool:
        """It numbers the columns as their subtable does, and takes queries in that form."""
        with _building:  # or each thread that wants a pool would build its own copy
            found: DonorPool = self._pools(column, donors_before)
        return found

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_pools"}
