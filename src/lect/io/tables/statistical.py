"""SPSS, Stata and SAS files."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from lect.core.errors import LectError, counted, import_extra
from lect.core.messages import note
from lect.io.exports.surveys import qualtrics
from lect.io.options import ReadOptions
from lect.io.paths import extension
from lect.io.table import Table
from lect.io.tables.rows.grid import line_ranges, unless_all
from lect.io.tables.value_labels import CodedVariable, labelled_table

PACKAGES = {
    **dict.fromkeys((".sav", ".zsav", ".por"), "SPSS"),
    ".dta": "Stata",
    **dict.fromkeys((".sas7bdat", ".xpt"), "SAS"),
}


def read_statistical(path: Path, columns: Collection[str], options: ReadOptions) -> Iterator[Table]:
    kind = PACKAGES[extension(path)]
    pyreadstat = import_extra("pyreadstat", "stats", f"Reading {kind} files")
    read = {
        ".por": pyreadstat.read_por,
        ".dta": pyreadstat.read_dta,
        ".sas7bdat": pyreadstat.read_sas7bdat,
        ".xpt": pyreadstat.read_xport,
    }.get(extension(path), pyreadstat.read_sav)
    settings: dict[str, Any] = {"output_format": "polars"}
    if extension(path) != ".por":
        settings["encoding"] = options.encoding
    if extension(path) not in (".por", ".xpt"):
        settings["user_missing"] = True
    try:
        frame, meta = read(str(path), **settings)
        # The library takes every time for one of day, so 30 hours would be 6 o'clock.
        clocks = [column.name for column in frame if column.dtype == pl.Time and kind != "Stata"]
        raw = {**settings, "usecols": clocks, "disable_datetime_conversion": True}
        seconds = read(str(path), **raw)[0].cast(pl.Float64, strict=False) if clocks else frame
        labels = meta.variable_value_labels
        # SAS keeps its value labels in a catalogue beside the data.
        catalogues = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
        if kind == "SAS" and (catalogue := next(filter(Path.is_file, catalogues), None)):
            formats = pyreadstat.read_sas7bcat(str(catalogue))[1].value_labels
            labels = {name: formats.get(key, {}) for name, key in meta.variable_to_label.items()}
    except UnicodeError as error:
        raise LectError(
            f"{path} is not in the encoding it states. Name its <<encoding>>."
        ) from error
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError) as error:
        raise LectError(f"{path} can't be read as {kind} data ({error}). Save it again.") from error
    coded = []
    for column in frame:
        name, level, tags = column.name, meta.variable_measure.get(column.name), None
        if name in clocks and not seconds[name].is_between(0, 86_400, "left").all():
            column = (seconds[name] * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))
        elif name in meta.missing_user_values:
            cells = column.to_list()
            tags = pl.Series(
                [cell if isinstance(cell, str) else None for cell in cells], dtype=pl.String
            )
            column = pl.Series(
                name, [None if isinstance(c, str) else c for c in cells], strict=False
            )
        if meta.readstat_variable_types[name] == "float" and column.dtype == pl.Float64:
            # By its shortest spelling, so that 5.1 doesn't become 5.099999904.
            column = column.cast(pl.Float32).cast(pl.String).cast(pl.Float64)
        coded.append(
            CodedVariable(
                column,
                meta.column_names_to_labels.get(name) or "",
                labels.get(name, {}),
                None if level == "unknown" else level,
                [(span["lo"], span["hi"]) for span in meta.missing_ranges.get(name, ())],
                tags,
                print_format=meta.original_variable_types[name] if kind == "SPSS" else None,
            )
        )
    yield _as_export(labelled_table(coded, str(path), {"format": kind}, options))


def _as_export(table: Table) -> Table:
    header = qualtrics.spss_header(table.frame.columns)
    if header is None or header.no_responses is None:
        return table
    own = {n: replace(table.variable(n), role=v.role) for n, v in header.variables.items()}
    rows = unless_all(header.no_responses(table), table.source)
    if rows.any():
        lines = line_ranges(table.lines[rows.to_numpy()].tolist())
        note(f"{table.source} has {counted(rows.sum(), 'preview or spam row')} ({lines}).")
    details = {**table.details, "export": header.export}
    return replace(table.setting_aside(rows), details=details, variables={**table.variables, **own})
