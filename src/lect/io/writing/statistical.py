"""SPSS and Stata files, with variable labels, value labels and missing values."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import polars as pl

from lect.core.errors import LectError, import_extra, listed
from lect.core.messages import note
from lect.io.columns.cells import as_text, stacked
from lect.io.paths import PathLike, extension
from lect.io.table import Variable
from lect.io.writing.cell_types import with_inferred_numbers
from lect.io.writing.output import Output

_RESERVED = {
    ".sav": ("all", "and", "by", "eq", "ge", "gt", "le", "lt", "ne", "not", "or", "to", "with"),
    ".dta": ("byte", "double", "float", "if", "in", "int", "long", "strl", "using", "with"),
}
_LONGEST_NAMES = {".sav": 64, ".dta": 32}
_LONGEST_LABELS = {".sav": (256, 120), ".dta": (80, 32_000)}
"""In bytes: of a variable, and of a value."""


def write_statistical(outputs: Iterator[Output], path: Path, name: PathLike) -> None:
    pyreadstat = import_extra("pyreadstat", "stats", "Writing SPSS and Stata files")
    parts, kind = list(outputs), extension(name)
    source = parts[0].source
    frame = stacked([part.source.with_rows_set_aside(part.frame) for part in parts])
    frame = with_inferred_numbers(frame, source)
    codes = pl.DataFrame(parts[0].missing_codes() if len(parts) == 1 else [])
    missing = source.with_rows_set_aside(codes, blank=True).to_dict() if codes.width else {}
    names = _valid_names(frame.columns, kind)
    if renamed := [old for old, new in names.items() if old != new]:
        note(f"In {name}, {listed(renamed, 3)} had to be renamed. The variable labels say how.")
    columns, settings = {}, _Settings(kind)
    for column in frame:
        new, variable = names[column.name], source.variable(column.name)
        wording = variable.wording or (column.name if new != column.name else "")
        columns[new] = settings.add(new, column, variable, wording, missing.get(column.name))
    write = pyreadstat.write_sav if kind == ".sav" else pyreadstat.write_dta
    try:
        write(pl.DataFrame(columns), str(path), **settings.arguments)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError) as error:
        raise LectError(f"Could not write {name}: {error}. Write .csv or .parquet.") from error


class _Settings:
    """Collects pyreadstat's arguments, column by column."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.arguments: dict[str, dict[str, Any]] = {}

    def _set(self, argument: str, name: str, value: Any) -> None:
        if value:
            self.arguments.setdefault(argument, {})[name] = value

    def add(
        self,
        name: str,
        cells: pl.Series,
        variable: Variable,
        wording: str,
        missing: pl.Series | None,
    ) -> pl.Series:
        """Declare a column, and give its cells as the file stores them."""
        if cells.dtype == pl.Duration and self.kind == ".sav":
            cells = cells.dt.total_microseconds() / 1e6
            variable = replace(variable, print_format="TIME13.3")
        if self.kind == ".dta" and any(isinstance(code, str) for code in variable.codes.values()):
            cells, variable, missing = _renumbered(cells, variable, missing)
        cells, labels = _coded(cells, variable)
        if self.kind == ".sav":
            cells, labels = self._for_spss(name, cells, labels, variable, missing)
        else:
            cells, labels = self._for_stata(name, cells, labels, variable, missing)
        of_variable, of_value = _LONGEST_LABELS[self.kind]
        self._set("column_labels", name, _cut(wording, of_variable))
        self._set("variable_value_labels", name, {c: _cut(t, of_value) for c, t in labels.items()})
        # Neither package has a missing text but the empty one.
        return cells.fill_null("") if cells.dtype == pl.String else cells

    def _for_spss(
        self,
        name: str,
        cells: pl.Series,
        labels: dict[Any, str],
        variable: Variable,
        missing: pl.Series | None,
    ) -> tuple[pl.Series, dict[Any, str]]:
        is_text = cells.dtype == pl.String
        ranges = [
            low if low == high else {"lo": low, "hi": high} for low, high in variable.missing_ranges
        ]
        if missing is not None and not ranges and cells.dtype.is_numeric():
            # Stata's and SAS's letters become codes beyond the column's values.
            numbers = [
                *cells.drop_nulls().abs().top_k(1),
                *(c for c in labels if type(c) is int),
                9,
            ]
            start = 9 * 10 ** len(str(int(max(numbers))))
            codes = {letter: start + at for at, letter in enumerate(ascii_lowercase, 1)}
            if (letters := missing.str.to_lowercase()).is_in(list(codes)).any():
                missing = letters.replace({letter: str(code) for letter, code in codes.items()})
                labels = {codes.get(str(code).lower(), code): text for code, text in labels.items()}
                ranges = [{"lo": codes["a"], "hi": codes["z"]}]
        if missing is not None:
            cells = cells.fill_null(missing.cast(cells.dtype, strict=False))
        self._set("missing_ranges", name, ranges)
        if cells.dtype.is_numeric():
            self._set(
                "variable_format",
                name,
                variable.print_format or ("F8.0" if cells.dtype.is_integer() else ""),
            )
        self._set("variable_measure", name, variable.level)
        return cells, {
            code: text for code, text in labels.items() if isinstance(code, str) == is_text
        }

    def _for_stata(
        self,
        name: str,
        cells: pl.Series,
        labels: dict[Any, str],
        variable: Variable,
        missing: pl.Series | None,
    ) -> tuple[pl.Series, dict[Any, str]]:
        """Stata labels only whole numbers, and its missing values are .a to .z."""
        if not cells.dtype.is_numeric():
            return cells if missing is None else cells.fill_null(missing), {}
        labels = {code: text for code, text in labels.items() if not isinstance(code, float)}
        codes = [] if missing is None else missing.drop_nulls().unique().sort().to_list()
        letters = {code: code.lower() for code in codes if code.isalpha()}
        declared = [str(code) for code in labels if variable.is_missing(code)]
        declared += [code for code in codes if variable.missing_ranges and code not in declared]
        letters |= dict(zip(declared, ascii_lowercase, strict=False))
        labels = {letters.get(str(code), code): text for code, text in labels.items()}
        labels = {
            c: t for c, t in labels.items() if not isinstance(c, str) or c in letters.values()
        }
        if missing is not None:
            plain = missing.replace(dict.fromkeys(letters)) if letters else missing
            cells = cells.fill_null(plain.cast(cells.dtype, strict=False))
        if missing is None or not letters:
            return cells, labels
        self._set("missing_user_values", name, sorted(letters.values()))
        values = [letters.get(code, cell) for code, cell in zip(missing, cells, strict=True)]
        return pl.Series(values, dtype=pl.Object), labels


def _renumbered(
    cells: pl.Series, variable: Variable, missing: pl.Series | None
) -> tuple[pl.Series, Variable, pl.Series | None]:
    """A text variable's codes as numbers, since Stata labels nothing else."""
    declared = [] if missing is None else missing.drop_nulls().unique().sort().to_list()
    numbers = {code: at for at, code in enumerate([*variable.codes.values(), *declared], 1)}
    renumbered = replace(
        variable,
        codes={category: numbers[code] for category, code in variable.codes.items()},
        value_labels={at: variable.value_labels.get(code, code) for code, at in numbers.items()},
        missing_ranges=tuple((numbers[code], numbers[code]) for code in declared),
    )
    as_numbers = {code: str(numbers[code]) for code in declared}
    return cells, renumbered, None if missing is None else missing.replace(as_numbers)


def _coded(cells: pl.Series, variable: Variable) -> tuple[pl.Series, dict[Any, str]]:
    """Cells in a type that both packages have, with categories as labelled codes."""
    labels = dict(variable.value_labels)
    if cells.dtype == pl.Boolean:
        return cells.cast(pl.Int32), {0: "false", 1: "true"}
    if cells.dtype.is_integer() and (cells.cast(pl.Float64).abs() >= 2**53).any():
        return as_text(cells), {}
    if cells.dtype == pl.Datetime:
        return cells.dt.replace_time_zone(None), {}
    if cells.dtype.is_numeric() or cells.dtype in (pl.Date, pl.Time):
        return cells.cast(pl.Float64) if cells.dtype == pl.Decimal else cells, labels
    order = (
        list(cells.dtype.categories) if isinstance(cells.dtype, pl.Enum) else variable.categories
    )
    cells, codes = as_text(cells), dict(variable.codes)
    if not codes:
        codes = {category: code for code, category in enumerate(order, 1)}
        labels = {code: category for category, code in codes.items()} or labels
    if not codes or not cells.drop_nulls().is_in(list(codes)).all():
        return cells, {} if codes else labels
    return cells.replace_strict(list(codes), pl.Series(list(codes.values()), strict=False)), labels


def _cut(text: str, most_bytes: int) -> str:
    return text.encode()[:most_bytes].decode(errors="ignore")


def _valid_names(columns: list[str], kind: str) -> dict[str, str]:
    names: dict[str, str] = {}
    taken, most_bytes = set(_RESERVED[kind]), _LONGEST_NAMES[kind]
    for column in columns:
        base = re.sub(r"[^\w.]+" if kind == ".sav" else r"\W+", "_", column).strip("_.")
        name = base = _cut(base if base[:1].isalpha() else f"v{base}", most_bytes).rstrip("_")
        number = 1
        while name.lower() in taken:
            number += 1
            name = f"{_cut(base, most_bytes - 6)}_{number}"
        taken.add(name.lower())
        names[column] = name
    return names
