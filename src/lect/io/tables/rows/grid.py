"""The rows below a header, sorted into observations and rows that are reported and set aside."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby, islice

import numpy as np
import polars as pl

from lect.core.errors import LectError, counted
from lect.core.messages import note
from lect.io.exports.base import Header
from lect.io.table import Table, concatenate
from lect.io.tables.rows import footer


def blank_rows(frame: pl.DataFrame) -> pl.Series:
    """Which rows hold nothing but spaces. Checks columns only until each row has a value."""
    blank = np.ones(frame.height, bool)
    for column in frame.iter_columns():
        filled = column.str.contains(r"\S") if column.dtype == pl.String else column.is_not_null()
        blank &= ~(filled.fill_null(False) if filled.has_nulls() else filled).to_numpy()
        if not blank.any():
            break
    return pl.Series(blank)


def unless_all(previews: pl.Series, source: str) -> pl.Series:
    """The previews to set aside: none, if a file has nothing else."""
    if not previews.all():
        return previews
    note(f"Every row of {source} is a preview or test response. They are used.")
    return ~previews


def line_ranges(lines: Sequence[int]) -> str:
    """Line numbers for a message.

    >>> line_ranges([1, 2, 3, 7])
    '1-3, 7'
    """
    groups = groupby(enumerate(lines), lambda pair: pair[1] - pair[0])
    runs = [[line for _, line in run] for _, run in islice(groups, 11)]
    shown = [f"{run[0]}" if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs[:10]]
    return ", ".join(shown) + (" and more" if len(runs) > 10 else "")


class RowSorter:
    """Sorts the batches of one sheet or file, and accounts for every line that is not data."""

    def __init__(
        self, header: Header, titles: Sequence[int], header_line: int, footer_rows: int | None
    ) -> None:
        self.header, self.header_line, self.footer_rows = header, header_line, footer_rows
        self.others: dict[str, list[int]] = {"title": list(titles)}
        self.first_line, self.has_total = 0, False
        self.short_line: int | None = None
        """Where the lines start that the parser found too short for anything but footnotes."""

    def observations(self, read: Callable[[], Iterator[Table]]) -> Iterator[Table]:
        """`read` gives the rows below the header. It is called again only to check a total."""
        held: list[Table] = []
        given = 0
        for table in self._batches(read):
            held.append(self._sorted(table, self.others))
            if len(held) > 1 and not (len(held[-2]) and len(held[-1])):
                held[-2:] = [concatenate(held[-2:])]
            if len(held) > 2:
                given += len(held[0])
                yield held.pop(0)
        if len(held) == 2 and len(held[1]) <= max(footer.MOST_ROWS, self.footer_rows or 0) + 2:
            held = [concatenate(held)]
        if not held:
            return
        *others, last = held
        before = given + sum(map(len, others))

        def earlier() -> Iterator[Table]:
            left = before
            for table in read() if left else ():
                part = self._sorted(table, {})
                if len(part) and left > 0:
                    yield part.with_frame(part.frame.head(left))
                left -= len(part)

        last = self._without_footer(last, earlier)
        yield from others
        yield replace(last, details={**last.details, **self._report(last.source)})

    def _batches(self, read: Callable[[], Iterator[Table]]) -> Iterator[Table]:
        """The batches, once it is known whether the first row is a total."""
        batches, read_on = read(), []
        if (first := next(batches, None)) is None:
            return
        self.first_line = int(first.lines[0]) if len(first) else 0

        def others() -> Iterator[Table]:
            read_on.append(True)
            yield from batches

        if len(first) > 2 and self.footer_rows is None:
            self.has_total = footer.starts_with_total(first, others())
        yield from read() if read_on else chain([first], batches)

    def _sorted(self, table: Table, others: dict[str, list[int]]) -> Table:
        is_first = len(table) > 0 and table.lines[0] == self.first_line
        table = self._without_repeated_header(table, others)
        if self.has_total and is_first:
            others["total"] = [self.first_line]
            table = table.setting_aside(pl.Series(table.lines == self.first_line))
        # In a lone column, a blank cell is an answer that was left out.
        if table.frame.width > 1 and (blank := blank_rows(table.frame)).any():
            others.setdefault("empty", []).extend(table.lines[blank.to_numpy()].tolist())
            table = table.setting_aside(blank)
        if self.header.no_responses is not None:
            rows = self.header.no_responses(table)
            rows = unless_all(rows, table.source) if is_first else rows
            others.setdefault("preview or spam", []).extend(table.lines[rows.to_numpy()].tolist())
            table = table.setting_aside(rows)
        variables = {**table.variables, **self.header.variables}
        return self.header.unpack(replace(table, variables=variables))

    def _without_repeated_header(self, table: Table, others: dict[str, list[int]]) -> Table:
        """Drop the header where it stands again, as when files were pasted together."""
        frame, names = table.frame, self.header.names
        named = [name for name in names[:2] if frame[name].dtype == pl.String]
        if len(named) < 2 or not (frame[named[1]] == named[1]).any():
            return table
        repeated = (frame[named[1]] == named[1]).fill_null(False)
        for column in frame.iter_columns():
            is_blank = column.is_null() & (column.name not in named or column.name == "column_1")
            repeated &= (column.cast(pl.String) == column.name).fill_null(False) | is_blank
        starts = np.flatnonzero(repeated.to_numpy())
        rows = np.isin(np.arange(len(frame)), starts[:, None] + np.arange(self.header.rows))
        others.setdefault("repeated header", []).extend(table.lines[rows].tolist())
        assert table.origin is not None
        origin = replace(table.origin, lines=table.lines[~rows])
        # As the first header may, each has a title: a lone cell in the row above it.
        above = frame[starts[starts > 0] - 1]
        is_lone = above.select(pl.sum_horizontal(pl.all().is_not_null()) == 1).to_series()
        titles = starts[starts > 0][is_lone.to_numpy()] - 1 if self.others["title"] else []
        others.setdefault("title", []).extend(table.lines[titles].tolist())
        is_title = pl.Series(np.isin(np.arange(len(frame)), titles)[~rows])
        return replace(table, frame=frame.filter(~rows), origin=origin).setting_aside(is_title)

    def _without_footer(self, table: Table, earlier: Callable[[], Iterator[Table]]) -> Table:
        count = self.footer_rows
        if count is None:
            short = 0 if self.short_line is None else int((table.lines >= self.short_line).sum())
            count = max(short, footer.footer_length(table, earlier))
        elif count >= len(table) > 0:
            raise LectError(f"<<footer_rows={count}>> leaves no row of {table.source}. Lower it.")
        rows = np.arange(len(table)) >= len(table) - count
        self.others["footer"] = table.lines[rows].tolist()
        return table.setting_aside(pl.Series(rows))

    def _report(self, source: str) -> dict[str, object]:
        found = {kind: lines for kind, lines in self.others.items() if lines}
        header = range(self.header_line, self.header_line + self.header.rows)
        if found or len(header) > 1:
            parts = [
                f"{counted(len(lines), f'{kind} row')} ({_lines(lines)})"
                for kind, lines in ({"header": header} | found).items()
                if lines
            ]
            note(f"Besides its data, {source} has {', '.join(parts)}.")
        details: dict[str, object] = {"header_row": self.header_line * bool(header)}
        if self.header.export is not None:
            details["export"] = self.header.export
        return details | {
            f"{kind.replace(' ', '_')}_rows": line_ranges(lines) for kind, lines in found.items()
        }


def _lines(lines: Sequence[int]) -> str:
    return f"line{'s' * (len(lines) > 1)} {line_ranges(lines)}"
