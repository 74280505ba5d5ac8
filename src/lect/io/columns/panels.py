"""Finding the units, such as people or schools, that have several rows each in a table."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from lect.core.arrays import Floats, Ints, Ints32
from lect.core.errors import listed, quoted
from lect.core.messages import muted
from lect.io import roles
from lect.io.columns.cells import as_text, fold
from lect.io.columns.dates import looks_like_dates
from lect.io.columns.missing import with_nulls
from lect.io.table import Table

_TIME = re.compile(
    r"(\w+ )?(t|time(point|stamp)?|date(time)?|yrs?|(s|f|int)?years?|quarter|month|week|day|hour"
    r"|minute|second|season|wave|visit|period|round|session|trial|occasion|phase|age|jahr|welle"
    r"|ann[eé]e|a[nñ]o)s?( ?(id|no|nr|num|number|\d+)| (of|in|since) .*)?"
)
_SITE = re.compile(
    r"(cent(er|re)|site|clinic|hospital|school|class(room)?|study|lab|cohort|household|hh|family"
    r"|cluster|psu)( ?(id|no|nr|number|name|code))?"
)
_ID_ENDING = re.compile(r" ?(id|nr|no|number|key|code)$")
_CLUSTER = re.compile(r"psu|cluster( ?(id|no|nr|number))?")
_WEIGHT = re.compile(r"weight|wgt|wt")
_FEWEST_IN_PANEL, _FEWEST_UNITS, _FEWEST_ROWS_EACH = 5, 15, 1.5
_BEYOND_CHANCE = 10
"""How many exceptions chance would have made, for their absence to mean something."""
_SLIPS = 0.02
"""The share of those that may occur all the same, as typing errors do."""
_PROBES = 200


@dataclass(frozen=True)
class UnitColumns:
    """Columns whose values, together, name a unit. A site comes before the ids within it."""

    columns: tuple[str, ...]
    time: str | None = None
    """The column that tells a unit's rows apart."""
    constants: tuple[str, ...] = ()
    """The columns that show the units by never changing within one."""
    is_named: bool = False
    """Whether the name says that it is an id."""
    is_place: bool = False

    def evidence(self) -> str:
        name = quoted(self.columns[-1])
        if len(self.columns) > 1:
            return f"{name} repeats, and starts again in each {quoted(self.columns[0])}"
        if self.time is not None:
            return f"{name} repeats, with one row for each {quoted(self.time)}"
        if self.constants:
            return f"{name} repeats, always with the same {listed(self.constants, 3)}"
        return f"{name} repeats"


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    return re.sub(r"[\W_]+", " ", spaced).strip()


def names_a_time(name: str) -> bool:
    return bool(_TIME.fullmatch(_words(name)))


def names_a_sex(name: str) -> bool:
    return _words(name) in ("sex", "gender", "male", "female")


class _Column:
    def __init__(self, cells: pl.Series) -> None:
        self.name, self.cells, self.words = cells.name, cells, _words(cells.name)
        self.role = roles.named_role(_ID_ENDING.sub("", self.words))
        self.is_place = self.role in (roles.PLACE, roles.CODE)
        self.is_site = self.is_place or bool(_SITE.fullmatch(self.words))

    @cached_property
    def distinct(self) -> int:
        """As spelled, which is quicker to count than `count`."""
        return self.cells.n_unique()

    @cached_property
    def repeats(self) -> bool:
        """Whether values recur, in what isn't at a glance a measurement with decimals."""
        first = self.cells.drop_nulls().head(_PROBES)
        first = (first if first.dtype.is_numeric() else as_text(first)).cast(float, strict=False)
        is_measure = not first.has_nulls() and (first.to_numpy().round() != first.to_numpy()).any()
        return not is_measure and self.distinct <= 0.9 * len(self.cells)

    @cached_property
    def _spellings(self) -> pl.Series:
        return as_text(self.cells).drop_nulls().unique()

    @cached_property
    def _folded(self) -> pl.Series:
        if self._spellings.str.contains("^[0-9]+$").all():
            return self._spellings
        with muted():
            return fold(with_nulls(self._spellings))

    @cached_property
    def numbers(self) -> Floats | None:
        """The distinct values, if they are numbers."""
        found = self._folded.drop_nulls().str.replace(",", ".").cast(pl.Float64, strict=False)
        is_usable = len(found) and not found.has_nulls() and found.is_finite().all()
        return np.unique(found.to_numpy()) if is_usable else None

    @cached_property
    def codes(self) -> Ints:
        """Each cell's rank among the distinct values; -1 for a blank."""
        values = self._folded
        if self.numbers is not None and np.abs(self.numbers).max() < 2**53:
            values = values.str.replace(",", ".").cast(pl.Float64)
        ranks = values.rank("dense").cast(pl.Int64) - 1
        coded = as_text(self.cells).replace_strict(self._spellings, ranks, default=None)
        return coded.cast(pl.Int64).fill_null(-1).to_numpy()

    @cached_property
    def count(self) -> int:
        return int(self.codes.max()) + 1

    @cached_property
    def is_time(self) -> bool:
        if names_a_time(self.name):
            return True
        if self.is_id or not self.repeats:
            return False
        if self.numbers is None:
            return looks_like_dates(self.cells)
        return self.is_whole and bool(self.numbers[0] >= 1800 and self.numbers[-1] <= 2100)

    @cached_property
    def is_whole(self) -> bool:
        return self.numbers is not None and not (self.numbers % 1).any()

    @property
    def is_dense(self) -> bool:
        """Whether it has most whole numbers in its range, as serial numbers do."""
        return self.numbers is not None and 2 * len(self.numbers) > float(np.ptp(self.numbers)) + 1

    @cached_property
    def is_id(self) -> bool:
        is_named = roles.named_role(self.name) == roles.ID or bool(_CLUSTER.fullmatch(self.words))
        return is_named and self.role != roles.DEMOGRAPHIC and not self.is_place

    @cached_property
    def may_name_units(self) -> bool:
        if not self.repeats or self.distinct < _FEWEST_IN_PANEL or self.is_time:
            return False
        if self.role == roles.DEMOGRAPHIC or _WEIGHT.search(self.words):
            return False
        is_label = self.numbers is None or self.is_whole
        return is_label and self.count >= _FEWEST_IN_PANEL and (self.codes >= 0).mean() > 0.8

    @property
    def looks_serial(self) -> bool:
        """Whether its cells look like 1, 2, 3 or P01, P02, and not like words or amounts."""
        if self.numbers is None:
            return bool(self._folded.str.contains(r"^\S*\d\S*$").all())
        return self.is_dense or bool(_ID_ENDING.search(self.words))


def _crossed(first: Ints, second: Ints) -> Ints:
    """A code for each pair of codes; -1 where either is."""
    is_known, codes = (first >= 0) & (second >= 0), np.full(len(first), -1)
    pairs = (first * (second.max() + 1) + second)[is_known]
    codes[is_known] = np.unique(pairs, return_inverse=True)[1]
    return codes


def _pairs(codes: Ints) -> float:
    """How many pairs of rows share a code."""
    sizes = np.bincount(codes).astype(float)
    return float(sizes @ (sizes - 1) / 2)


def _identify_rows(units: Ints, times: Ints) -> bool:
    """Whether no two rows share both, though by chance many would."""
    is_known = (units >= 0) & (times >= 0)
    if np.count_nonzero(is_known) < 0.8 * len(units):
        return False
    units, times = units[is_known], times[is_known]
    expected = _pairs(units) * _pairs(times) / max(len(units) * (len(units) - 1) / 2, 1)
    if expected < _BEYOND_CHANCE:
        return False
    repeats = np.count_nonzero(np.diff(np.sort(units * (times.max() + 1) + times)) == 0)
    return bool(repeats <= _SLIPS * min(expected, len(units)))


def _is_constant(units: Ints, codes: Ints) -> bool:
    """Whether a column never changes within a unit, though by chance it often would."""
    is_known = (units >= 0) & (codes >= 0)
    if not is_known.any():
        return False
    units, codes = units[is_known], codes[is_known]
    shares, sizes = np.bincount(codes) / len(codes), np.bincount(units)
    one = np.zeros(len(sizes), np.int64)
    np.maximum.at(one, units, codes)
    changing = len(np.unique(units[codes != one[units]]))
    sizes, repeats = np.unique(sizes[sizes > 0], return_counts=True)
    expected = repeats @ (1 - (shares ** sizes[:, None]).sum(axis=1))
    return bool(expected >= _BEYOND_CHANCE and changing <= _SLIPS * expected)


def _recodes(unit: _Column, other: _Column) -> bool:
    """Whether a constant is only the unit's label, or a band or function of it as a number."""
    is_known = (unit.codes >= 0) & (other.codes >= 0)
    own = np.full(unit.count, -1)
    own[unit.codes[is_known]] = other.codes[is_known]
    steps = np.diff(own[own >= 0])
    is_measure = other.numbers is not None and not other.is_whole
    if other.count > len(steps) and not is_measure:
        return True
    if unit.numbers is None:
        return False
    turns = np.count_nonzero(np.diff(np.sign(steps[steps != 0])))
    is_banded = np.count_nonzero(steps) <= other.count + 1 and not is_measure
    return bool(is_banded or turns <= 2)


class PanelStructure:
    """What a table's cells show about its units."""

    def __init__(self, table: Table, target: pl.Series | None = None) -> None:
        """A `target` can show units too, whether it is in the table or beside it."""
        cells = [table.column(name) for name in sorted(table.frame.columns)]
        if target is not None and target.name not in table.frame.columns:
            cells.append(target)
        self.table, self.target = table, None if target is None else target.name
        self._coded: dict[int, tuple[list[_Column], Ints32]] = {}
        self.columns = {
            c.name: _Column(c) for c in cells if not c.dtype.is_nested() and c.dtype != pl.Object
        }

    def units(self, taken: Collection[str] = ()) -> Iterator[UnitColumns]:
        """The candidates, likeliest first. None is one of the `taken` columns."""
        taken = [*taken, *filter(None, [self.target])]
        if (name := roles.repeating_id(self.table, taken)) in self.columns:
            yield from self._named(self.columns[name or ""], taken)
        free = [c for c in self.columns.values() if c.name not in (*taken, name)]
        free = [column for column in free if column.may_name_units]
        free.sort(key=lambda c: (not c.is_id, -c.count, c.numbers is not None, not c.is_dense))
        for column in free:
            is_amount = column.numbers is not None and not column.is_dense
            if column.count >= _FEWEST_UNITS or not is_amount:
                if time := self._time(column.codes):
                    yield UnitColumns((column.name,), time, (), column.is_id, column.is_place)
                elif column.looks_serial and (nested := self.nested(column.name, True)):
                    yield nested
        many = [column for column in free if column.count >= _FEWEST_UNITS]
        for column in many:
            if column.is_id:
                yield from self._named(column, taken)
        for column in many:
            is_repeating = column.count * _FEWEST_ROWS_EACH <= len(self.table)
            if is_repeating and (constants := self._witnesses(column)):
                yield UnitColumns((column.name,), None, constants, is_place=column.is_place)

    def nested(self, name: str, needs_time: bool = False) -> UnitColumns | None:
        """An id with its site, if the same ids plainly mean other units in other sites."""
        unit = self.columns.get(name)
        if unit is None or self._time(unit.codes):
            return None
        for site in self._sites(unit):
            both = _crossed(site.codes, unit.codes)
            if both.max() < max(site.count, unit.count):  # one alone tells the units apart
                continue
            if (time := self._time(both)) or (not needs_time and self._splits(unit, site, both)):
                return UnitColumns((site.name, name), time, is_named=unit.is_id)
        return None

    def _sites(self, unit: _Column) -> list[_Column]:
        sites = [c for c in self.columns.values() if c.is_site and c is not unit and c.count > 1]
        sites = [c for c in sites if c.codes.min() >= 0 and (c.numbers is None or c.is_whole)]
        return sorted(sites, key=lambda site: site.count)

    def _splits(self, unit: _Column, site: _Column, both: Ints) -> bool:
        """Whether a column is constant within a site's id, but within neither alone."""
        return any(
            not _is_constant(unit.codes, other.codes) and not _is_constant(site.codes, other.codes)
            for other in self._constants(both)
            if other not in (unit, site)
        )

    def _named(self, unit: _Column, taken: Collection[str]) -> Iterator[UnitColumns]:
        if nested := self.nested(unit.name):
            yield nested
            return
        for site in () if self._time(unit.codes) else self._sites(unit):
            if self._counts_rows(unit, site):
                if site.name not in taken and site.count >= _FEWEST_IN_PANEL:
                    yield UnitColumns((site.name,), unit.name)
                return
        yield UnitColumns((unit.name,), is_named=True)

    def _counts_rows(self, unit: _Column, site: _Column) -> bool:
        """Whether an id only numbers each site's rows from 1, as of the pupils in a school."""
        if not unit.is_dense or not _identify_rows(site.codes, unit.codes):
            return False
        sizes, last = np.bincount(site.codes), np.zeros(site.count, np.int64)
        np.maximum.at(last, site.codes, unit.codes + 1)
        sexes = [column for column in self.columns.values() if names_a_sex(column.name)]
        if sexes:
            return not any(_is_constant(unit.codes, sex.codes) for sex in sexes)
        return bool(np.mean(last == sizes) > 0.9 and np.mean(sizes == unit.count) < 0.5)

    def _time(self, units: Ints) -> str | None:
        if (units.max() + 1) * _FEWEST_ROWS_EACH > len(units):
            return None
        return next((t.name for t in self._times if _identify_rows(units, t.codes)), None)

    @cached_property
    def _times(self) -> Sequence[_Column]:
        return [column for column in self.columns.values() if column.is_time]

    def _constants(self, units: Ints) -> list[_Column]:
        order = np.argsort(units)
        same = np.flatnonzero((np.diff(units[order]) == 0) & (units[order[1:]] >= 0))
        same = same[:: len(same) // _PROBES + 1]
        # A constant has no more values than there are units, and a few pairs of rows rule out most.
        columns, codes = self._with_fewer_values(4 << int(units.max()).bit_length())
        left, right = codes[order[same]], codes[order[same + 1]]
        changes = ((left != right) & (left >= 0) & (right >= 0)).sum(axis=0)
        likely = (columns[at] for at in np.flatnonzero(changes <= 0.1 * len(same)))
        return [column for column in likely if _is_constant(units, column.codes)]

    def _with_fewer_values(self, most: int) -> tuple[list[_Column], Ints32]:
        if most not in self._coded:
            columns = [column for column in self.columns.values() if column.distinct <= most]
            codes = np.empty((len(self.table), len(columns)), np.int32)
            for at, column in enumerate(columns):
                codes[:, at] = column.codes
            self._coded[most] = columns, codes
        return self._coded[most]

    def _witnesses(self, unit: _Column) -> tuple[str, ...]:
        """The constants that show a column to name units, and not to be an amount or a category.

        An occupation has its sector, and a state its region, so for words one category won't do.
        """
        found = [c for c in self._constants(unit.codes) if c is not unit and not c.is_place]
        found = [column for column in found if not _recodes(unit, column)]
        is_telling = unit.numbers is None and any(
            column.name == self.target or (column.numbers is not None and column.count > 2)
            for column in found
        )
        is_enough = len(found) > 1 or unit.looks_serial or unit.is_site or is_telling
        return tuple(column.name for column in found) if is_enough else ()
