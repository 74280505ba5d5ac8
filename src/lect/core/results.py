"""Result objects: one description that prints, gives a frame, JSON and a notebook view."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, is_dataclass
from functools import wraps
from html import escape
from io import StringIO
from typing import IO, Any, ParamSpec, TypeVar

import numpy as np
import polars as pl

from lect.core.frames import is_pandas, to_pandas
from lect.core.messages import printable

_LONGEST_UNBROKEN = 40
_ROWS_PRINTED = 40
_Arguments = ParamSpec("_Arguments")
_Found = TypeVar("_Found")


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% confidence interval.

    Attributes:
        value: The point estimate.
        low: The interval's lower bound.
        high: Its upper bound.
    """

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        spec = spec or "z.3f"
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"

    def __str__(self) -> str:
        return format(self)

    @classmethod
    def restore(cls, saved: Mapping[str, float | None]) -> "Estimate":
        """From JSON, where an undefined figure is null."""
        return cls(*np.array([saved[name] for name in ("value", "low", "high")], float).tolist())


def with_intervals(estimates: Mapping[str, Estimate]) -> dict[str, Any]:
    """Scores as JSON has them: each value by name, and `intervals` with each [low, high]."""
    values = {name: found.value for name, found in estimates.items()}
    return values | {"intervals": {name: [e.low, e.high] for name, e in estimates.items()}}


def estimate_frame(estimates: Mapping[str, Estimate]) -> pl.DataFrame:
    rows = [(name, found.value, found.low, found.high) for name, found in estimates.items()]
    return pl.DataFrame(rows, ["metric", "value", "low", "high"], orient="row")


class Result(ABC):
    """What a task returns. It prints as its command does, and shows as a table in a notebook."""

    _from_pandas = False

    def to_frame(self) -> Any:
        """Give the result's main table.

        Returns:
            A pandas frame if the data came as one, and otherwise a polars frame.

        Example::

            result.to_frame().head()
        """
        return self._as_given(self.main_table())

    def _as_given(self, frame: pl.DataFrame) -> Any:
        return to_pandas(frame) if self._from_pandas else frame

    @abstractmethod
    def main_table(self) -> pl.DataFrame: ...

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Give the result as plain values.

        Returns:
            What the command prints with `--json`.

        Example::

            result.to_dict().keys()
        """

    @abstractmethod
    def summary(self) -> list[str]:
        """The findings, in plain sentences."""

    def tables(self) -> dict[str, pl.DataFrame]:
        """The tables to print below the summary, by title."""
        return {"": self.main_table()}

    def paper_tables(self) -> dict[str, pl.DataFrame]:
        """The tables to export, by caption."""
        found = {title: frame for title, frame in self.tables().items() if not frame.is_empty()}
        return found or {"": self.main_table()}

    def print(self, file: IO[str] | None = None) -> None:
        from rich import box
        from rich.console import Console
        from rich.table import Table

        console = Console(
            file=file, force_jupyter=False, markup=False, emoji=False, highlight=False
        )
        if not console.is_terminal:
            console.width = 120

        def shown(text: str) -> str:
            # Escaped before it is laid out, so that columns stay in line.
            return (
                printable(text)
                .encode(console.encoding, "backslashreplace")
                .decode(console.encoding)
            )

        for sentence in self.summary():
            console.print(shown(sentence), soft_wrap=not console.is_terminal)
        for title, frame in self.tables().items():
            if frame.is_empty():
                continue
            table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
            rows = [
                [shown(format_cell(v)) for v in row] for row in frame.head(_ROWS_PRINTED).rows()
            ]
            for (name, dtype), *cells in zip(frame.schema.items(), *rows, strict=True):
                side: Any = "right" if dtype.is_numeric() else "left"
                # A number or a term is never broken in two.
                unbroken = min(max(map(len, " ".join(cells).split(" "))), _LONGEST_UNBROKEN)
                table.add_column(shown(name), justify=side, overflow="fold", min_width=unbroken)
            for row in rows:
                table.add_row(*row)
            console.print()
            if title:
                console.print(shown(title), style="bold")
            console.print(table, crop=False)
            if frame.height > _ROWS_PRINTED:
                console.print(f"and {frame.height - _ROWS_PRINTED:,} more rows")

    def __repr__(self) -> str:
        buffer = StringIO()
        self.print(buffer)
        return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())

    def _repr_html_(self) -> str:
        parts = [f"<p>{escape(sentence)}</p>" for sentence in self.summary()]
        parts += [_html_table(title, f) for title, f in self.tables().items() if not f.is_empty()]
        return "".join(parts)


def _html_table(title: str, frame: pl.DataFrame) -> str:
    def row(tag: str, cells: Iterable[Any]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(format_cell(c))}</{tag}>' for c in cells)}</tr>"

    body = "".join(row("td", cells) for cells in frame.head(_ROWS_PRINTED).iter_rows())
    more = frame.height - _ROWS_PRINTED
    return (
        f"<p><b>{escape(title)}</b></p>" * bool(title)
        + f"<table><thead>{row('th', frame.columns)}</thead><tbody>{body}</tbody></table>"
        + f"<p>and {more:,} more rows</p>" * (more > 0)
    )


def follows_input(task: Callable[_Arguments, _Found]) -> Callable[_Arguments, _Found]:
    """Decorate a task, so that its result or model gives pandas frames if it was given one."""

    @wraps(task)
    def run(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Found:
        result = task(*arguments, **keywords)
        given = (*arguments, *keywords.values())
        object.__setattr__(result, "_from_pandas", any(map(is_pandas, given)))
        return result

    return run


@dataclass(frozen=True, repr=False)
class Facts(Result):
    """A result that is a sentence, some named values and perhaps a table."""

    headline: str
    facts: Mapping[str, Any]
    frame: pl.DataFrame | None = None
    frame_name: str = "rows"

    def main_table(self) -> pl.DataFrame:
        if self.frame is not None:
            return self.frame
        values = [format_cell(value) for value in self.facts.values()]
        return pl.DataFrame({"name": list(self.facts), "value": values})

    def to_dict(self) -> dict[str, Any]:
        rows = {} if self.frame is None else {self.frame_name: self.frame.to_dicts()}
        return {**self.facts, **rows}

    def summary(self) -> list[str]:
        shown = {name: value for name, value in self.facts.items() if value is not None}
        lines = [f"  {name.replace('_', ' ')}: {format_cell(v)}" for name, v in shown.items()]
        return [self.headline, *lines]

    def tables(self) -> dict[str, pl.DataFrame]:
        return {} if self.frame is None else {"": self.frame}


def format_cell(value: Any) -> str:
    """A value as terminals and reports show it.

    >>> [format_cell(value) for value in (0.12345, 12345.6, 12345, 2024, None, True)]
    ['0.123', '12,346', '12,345', '2024', '', 'yes']
    """
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}" if abs(value) >= 10_000 else str(value)
    if isinstance(value, float):
        if math.isnan(value):
            return ""
        size = abs(value)
        if 0 < size < 0.005:
            return f"{value:.2g}"
        return f"{value:,.{3 if size < 10 else 1 if size < 1000 else 0}f}"
    if isinstance(value, Mapping) and set(value) == {"value", "low", "high"}:
        return str(Estimate(**value)) if None not in value.values() else "undefined"
    if isinstance(value, Mapping):
        return ", ".join(f"{key} = {format_cell(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        items = list(map(format_cell, value))
        return ("; " if any(", " in item for item in items) else ", ").join(items)
    return str(value)


def jsonable(value: Any) -> Any:
    """Plain JSON values from results, frames, arrays and dataclasses. NaN becomes null."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Result):
        return jsonable(value.to_dict())
    if isinstance(value, pl.DataFrame):
        return jsonable(value.to_dicts())
    if isinstance(value, np.ndarray | np.generic):
        return jsonable(value.tolist())
    if is_dataclass(value) and not isinstance(value, type):
        return jsonable(asdict(value))
    if isinstance(value, Mapping):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    return str(value)
