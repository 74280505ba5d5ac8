"""Skip patterns: questions that were not put to those who gave a certain answer to another."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from lect.core.arrays import Bools, Floats, Ints, Singles
from lect.core.errors import counted, listed, quoted
from lect.core.results import format_cell
from lect.tabular.schema.columns import Column
from lect.tabular.schema.constants import is_occasion
from lect.tabular.schema.encoding import EncodedTable

_MOST_ANSWERS = 30
_NEARLY_ALL, _FAR_MORE = 0.98, 0.25
_FEWEST_ROWS = 8
_MOST_CELLS = 4_000_000
_FALSE_ALARMS = 1e-3
"""The chance, for one column, that values missing at random pass for a skip pattern."""
_AGE = re.compile(r"(^|[^a-z])age($|[^a-z])|^age|age(yrs?|years?)$", re.IGNORECASE)


@dataclass(frozen=True)
class SkipPattern:
    """`column` is blank where `gate` has one of the `answers`, or else is outside `asked`."""

    column: int
    gate: int
    answers: tuple[float, ...] = ()
    asked: tuple[float, float] = (-np.inf, np.inf)

    def applies(self, cells: Floats) -> Bools:
        return np.isin(cells, self.answers) | (cells < self.asked[0]) | (cells > self.asked[1])

    def enforce(self, given: Floats, filled: Floats) -> None:
        """Make a filled table agree: who answered was asked, and who wasn't asked stays blank."""
        is_blank, gate = np.isnan(given[:, self.column]), given[:, self.gate]
        skips = self.applies(filled[:, self.gate])
        if len(others := gate[~np.isnan(gate) & ~self.applies(gate)]):
            values, counts = np.unique(others, return_counts=True)
            filled[skips & ~is_blank & np.isnan(gate), self.gate] = values[counts.argmax()]
        filled[skips & is_blank, self.column] = np.nan

    def condition(self, columns: Sequence[Column]) -> str:
        gate, (low, high) = columns[self.gate], self.asked
        if not self.answers:
            side, limit = ("under", low) if low > -np.inf else ("over", high)
            return f"{quoted(gate.name)} is {side} {limit:g}"
        answers = gate.plain(np.array(self.answers))
        shown = listed(answers, 4) if gate.categorical else format_cell(answers)
        return f"{quoted(gate.name)} is {'one of ' * (len(answers) > 1)}{shown}"


def skipped_cells(skips: Sequence[SkipPattern], values: Floats) -> Bools:
    skipped = np.zeros(values.shape, bool)
    for skip in skips:
        is_blank = np.isnan(values[:, skip.column])
        skipped[:, skip.column] |= is_blank & skip.applies(values[:, skip.gate])
    return skipped


def describe_skips(
    skips: Sequence[SkipPattern], columns: Sequence[Column], skipped: Bools
) -> list[str]:
    """A clause for each condition, which names the columns that are blank under it."""
    conditions: dict[int, list[str]] = {}
    for skip in skips:
        if skipped[:, skip.column].any():
            conditions.setdefault(skip.column, []).append(skip.condition(columns))
    together: dict[str, list[int]] = {}
    for at, parts in conditions.items():
        together.setdefault(" or ".join(parts), []).append(at)
    return [
        f"{listed(sorted(columns[at].name for at in blank), 5)} "
        f"{'is' if len(blank) == 1 else 'are'} blank wherever {condition} "
        f"({counted(skipped[:, blank].any(axis=1).sum(), 'row')})"
        for condition, blank in together.items()
    ]


def find_skips(
    table: EncodedTable, columns: Sequence[Column], usable: Sequence[int]
) -> list[SkipPattern]:
    """Answers, or ages, at which a column is blank far more surely than chance would leave it."""
    blanks = np.isnan(table.values)
    incomplete = [at for at in usable if blanks[:, at].sum() >= _FEWEST_ROWS]
    gates = [_Gate(table, at, columns[at]) for at in sorted(usable)] if incomplete else []
    gates = [gate for gate in gates if 1 < len(gate.answers) <= _MOST_ANSWERS or gate.is_age]
    tests = sum(min(len(gate.answers), _MOST_ANSWERS) for gate in gates)
    skips, lacking, occasions = [], blanks, set()
    if constants := table.constant_columns & set(incomplete):
        lacking = np.isnan(table.with_constants_copied(constants).values)
        occasions = {g.column for g in gates if is_occasion(table, columns, g.column)}
    counted_blanks = blanks.astype(np.float32)
    is_suspect = np.array([gate.may_skip(counted_blanks) for gate in gates]).reshape(
        -1, table.width
    )

    def likeliest(at: int, left: Bools, among: list[_Gate]) -> tuple[float, SkipPattern | None]:
        found = []
        for gate in (gate for gate in among if gate.column != at):
            # A constant that wasn't asked again at some wave still holds there.
            is_timing = gate.column in occasions or (
                at in table.recorded_once and not gate.bears_on(lacking[:, at])
            )
            found.append(gate.test(at, (lacking if is_timing else blanks)[:, at], left))
        return min(found, key=lambda pair: pair[0], default=(0, None))

    for at in sorted(incomplete):
        left, among = np.ones(len(table), bool), list(compress(gates, is_suspect[:, at].tolist()))
        while blanks[left, at].sum() >= _FEWEST_ROWS:
            chance, skip = likeliest(at, left, among)
            if skip is None or chance > np.log(_FALSE_ALARMS / tests):
                break
            skips.append(skip)
            left, among = left & ~skip.applies(table.values[:, skip.gate]), gates
    return skips


class _Gate:
    """A column that might decide who is asked another."""

    def __init__(self, table: EncodedTable, at: int, column: Column) -> None:
        cells = table.values[:, at]
        self.column, self.is_age = at, column.kind == "number" and bool(_AGE.search(column.name))
        # Fractions are scores, which nobody gave as answers.
        is_scale = 0 < len(column.steps) <= _MOST_ANSWERS and not np.mod(column.steps, 1).any()
        is_few = column.categorical or self.is_age or is_scale
        # Of a count or an amount, only "none" is an answer that could end a line of questions.
        self.answers = np.unique(table.seen(at)) if is_few else np.zeros(int(column.low == 0))
        self.codes = np.searchsorted(self.answers, cells)
        if not is_few and len(self.answers):
            self.answers = np.array([0, np.inf])
        self.is_known = ~np.isnan(cells)
        # A group's rows tend to be blank together, so they count as one witness.
        self.witnesses = np.ones(len(table))
        if table.groups is not None and len(self.answers):
            pairs = table.group_numbers * (len(self.answers) + 1) + self.codes
            _, each, sizes = np.unique(pairs, return_inverse=True, return_counts=True)
            is_constant = len(sizes) <= 1.2 * (table.group_numbers[-1] + 1)
            self.witnesses = 1 / sizes[each] if is_constant else self.witnesses

    def may_skip(self, blanks: Singles) -> Bools:
        """For each column, whether enough rows have answers at which it is nearly always blank."""
        count, step = len(self.answers), max(1, _MOST_CELLS // len(self.codes))
        codes, found = np.where(self.is_known, self.codes, -1), np.zeros(blanks.shape[1])
        for start in range(0, count, step):
            gave = (codes == np.arange(count)[start : start + step, None]).astype(np.float32)
            rows = gave.sum(axis=1, dtype=float)
            found += rows @ (gave @ blanks >= _NEARLY_ALL * rows[:, None])
        return found >= _FEWEST_ROWS

    def bears_on(self, blank: Bools) -> bool:
        """Whether far more rows are blank with some answer than with another."""
        codes, count = self.codes[self.is_known], len(self.answers)
        rows, blanks = (
            np.bincount(codes, minlength=count),
            _tally(codes, blank[self.is_known], count),
        )
        rates = (blanks / rows.clip(1))[rows >= _FEWEST_ROWS]
        return len(rates) > 1 and bool(np.ptp(rates) > _FAR_MORE)

    def test(self, at: int, blank: Bools, left: Bools) -> tuple[float, SkipPattern | None]:
        """The likeliest pattern among the rows that are `left`, and the log of its chance."""
        used, count = left & self.is_known, len(self.answers)
        codes = self.codes[used]
        rows, blanks = _tally(codes, np.ones(len(codes)), count), _tally(codes, blank[used], count)
        is_blank = (blanks >= _NEARLY_ALL * rows) & (rows > 0)
        if not is_blank.any() or is_blank[rows > 0].all():
            return 0.0, None
        witnesses = _tally(codes, self.witnesses[used], count)
        if self.is_age:
            return min(
                (self._age_limit(at, side, rows, blanks, witnesses) for side in (1, -1)),
                key=lambda pair: pair[0],
            )
        # Against the answer that is next most often blank, so that a steep trend is no pattern.
        rates = (blanks + 1) / (rows + 2)
        rest = ~is_blank & (rows > 0)
        rate = (blanks[rest].sum() + 1) / (rows[rest].sum() + 2)
        rate = rates[rest & (rows >= _FEWEST_ROWS)].max(initial=rate)
        is_blank &= (witnesses * np.log(rate) < np.log(0.05)) & np.isfinite(self.answers)
        if rows[is_blank].sum() < _FEWEST_ROWS:
            return 0.0, None
        skip = SkipPattern(at, self.column, tuple(self.answers[is_blank].tolist()))
        return _log_chance(witnesses[is_blank].sum(), blanks[is_blank], rows[is_blank], rate), skip

    def _age_limit(
        self, at: int, side: int, rows: Floats, blanks: Floats, witnesses: Floats
    ) -> tuple[float, SkipPattern | None]:
        """The youngest, or the oldest, against those who are just old or young enough."""
        rows, blanks, ages = rows[::side], blanks[::side], self.answers[::side]
        first = int((blanks < _NEARLY_ALL * rows).argmax())
        if (count := rows[:first].sum()) < _FEWEST_ROWS:
            return 0.0, None
        last = first + 1 + np.searchsorted(rows[first:].cumsum(), min(count, 50))
        rate = (blanks[first:last].sum() + 1) / (rows[first:last].sum() + 2)
        if rate > 0.7:  # no step, but the end of a slope
            return 0.0, None
        asked = (float(ages[first]), np.inf) if side == 1 else (-np.inf, float(ages[first]))
        chance = _log_chance(witnesses[::side][:first].sum(), blanks[:first], rows[:first], rate)
        return chance, SkipPattern(at, self.column, asked=asked)


def _tally(codes: Ints, weights: Floats | Bools, count: int) -> Floats:
    return np.bincount(codes, weights, count).astype(float)


def _log_chance(witnesses: float, blanks: Floats, rows: Floats, rate: float) -> float:
    """Chernoff's bound on the chance of so many blanks, if each row is blank at this rate."""
    share = min(blanks.sum() / rows.sum(), 1 - 1e-12)
    divergence = share * np.log(share / rate) + (1 - share) * np.log((1 - share) / (1 - rate))
    return float(-witnesses * divergence) if share > rate else 0.0
