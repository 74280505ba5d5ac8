"""Flags and output that all commands share."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any

import polars as pl
from cyclopts import Parameter

from lect.cli.interrupts import stopping_promptly
from lect.core.errors import LectError, quoted
from lect.core.estimator import DEFAULT_SEED
from lect.core.messages import collect_notes, logger, muted, note, printable, working
from lect.core.provenance import record_inputs
from lect.core.results import Result, jsonable
from lect.io import ReadOptions, Table, read_batches, write_table
from lect.io.columns.cells import comma_list
from lect.io.paths import check_output, check_page_output, extension, read_text
from lect.io.tables.read import DELIMITED_EXTENSIONS
from lect.io.writing.write import check_table_output
from lect.report.paper import check_figures_output, check_tables_output, write_tables
from lect.runtime.cluster import connect
from lect.runtime.parallel import using

OutputPath = Annotated[Path, Parameter(name=["--output", "-o"])]
Repeated = Annotated[list[str], Parameter(allow_leading_hyphen=True)]
OptionalOutputPath = Annotated[Path | None, Parameter(name=["--output", "-o"])]
receiver: ContextVar[Callable[[Result, list[str]], None] | None] = ContextVar(
    "receiver", default=None
)
"""Takes a command's result and notes, in place of the terminal."""


@Parameter(name="*", group="Common options")
@dataclass(frozen=True, kw_only=True)
class CommonOptions:
    json: bool = False
    """Print one JSON object."""
    seed: int = DEFAULT_SEED
    """The seed of every random choice."""
    tables: Path | None = None
    """Also write the printed tables for a paper, as .tex, .docx or .md."""
    figures: Path | None = None
    """A folder in which to write the report's figures, each with its data."""
    figure_format: str = "svg"
    """svg, pdf or png."""
    jobs: int | None = None
    """How many threads to use; all cores by default. It never changes a result."""
    cluster: str | None = None
    """The address of a Dask scheduler to share the work with."""
    sep: str | None = None
    """The separator between cells, such as ';' or 'tab'."""
    encoding: str | None = None
    """The text encoding, such as utf-8 or cp1252."""
    header_row: int | None = None
    """The line that holds the column names, counting from 1; 0 if there is none."""
    sheet: str | None = None
    """The sheet of a workbook, or all; or the data frame in an R file."""
    decimal: str | None = None
    """The decimal mark, '.' or ',', of columns whose cells would fit both."""
    footer_rows: int | None = None
    """How many of the last rows are totals or notes; 0 if there are none."""
    keep: Repeated = field(default_factory=list)
    """A value such as NA or 999 that is real, and no code for a missing one. Repeat for more."""
    verbatim: bool = False
    """Write CSV cells as they are, with no apostrophe before what a spreadsheet would calculate."""

    @property
    def reading(self) -> ReadOptions:
        return ReadOptions(
            **{option.name: getattr(self, option.name) for option in fields(ReadOptions)}
        )

    @contextmanager
    def run(
        self,
        inputs: Iterable[Path | None] = (),
        outputs: Iterable[Path | None] = (),
        tables: Iterable[Path | None] = (),
        report: Path | None = None,
    ) -> Iterator["Run"]:
        """Wrap a command's work. Outputs that can't or mustn't be written are refused first.

        `tables` are the outputs whose extension must name a table's format, and `report` is a page.
        """
        if self.seed < 0:
            raise LectError(f"--seed must be 0 or more, not {self.seed}.")
        sources = [path for path in inputs if path is not None]
        targets: list[Path] = []
        for paths, check in (
            (tables, check_table_output),
            (outputs, check_output),
            ([report], check_page_output),
        ):
            for target in filter(None, paths):
                check(target, [*sources, *targets])
                targets.append(target)
        if self.tables is not None:
            check_tables_output(self.tables, [*sources, *targets])
            targets.append(self.tables)
        if self.figures is not None:
            check_figures_output(self.figures, self.figure_format)
        record_inputs(sources, self.seed)
        with ExitStack() as stack:
            stack.enter_context(stopping_promptly())
            client = stack.enter_context(connect(self.cluster)) if self.cluster else None
            stack.enter_context(using(self.jobs, client))
            run = Run(self, sources, stack.enter_context(collect_notes()))
            stack.enter_context(run.spinner).enter_context(working("Working"))
            yield run
        for target in (*targets, *run.drawn):
            logger.info("Wrote %s", printable(str(target)))


COMMON = CommonOptions()


@dataclass(frozen=True)
class Run:
    common: CommonOptions
    inputs: list[Path]
    notes: list[str] = field(default_factory=list)
    spinner: ExitStack = field(default_factory=ExitStack)
    """To close before printing."""
    drawn: list[Path] = field(default_factory=list)
    exported: list[Path] = field(default_factory=list)

    def export(self, result: Result) -> None:
        """Write the tables for a paper: before other outputs, where they may be too long."""
        if self.common.tables is not None and not self.exported:
            write_tables(result, self.common.tables)
            self.exported.append(self.common.tables)

    def show(self, result: Result) -> None:
        """Print a command's one result."""
        if self.common.figures is not None and not self.drawn:
            note("This result has no figures.")
        self.export(result)
        self.spinner.close()
        if (receive := receiver.get()) is not None:
            receive(result, self.notes)
        elif self.common.json:
            print(json.dumps(jsonable({**result.to_dict(), "notes": self.notes}), indent=2))
        else:
            result.print(sys.stdout)

    def report(self, subject: Any, path: Path | None) -> None:
        """Write the report and its figures, if they were asked for."""
        if path is None and self.common.figures is None:
            return
        from lect.report.catalogue import build

        with working("Drawing the report"):
            notes = self.notes
            for source in self.inputs:  # a full path would show who wrote the report
                notes = [text.replace(str(source), source.name) for text in notes]
            built = build(subject, notes)
            if self.common.figures is not None:
                self.drawn.extend(
                    built.save_figures(self.common.figures, self.common.figure_format)
                )
            if path is not None:
                built.save(path)

    def table(self, frame: pl.DataFrame, path: Path | None) -> None:
        """Write a table of results, if one was asked for, with the first input's separator."""
        if path is not None:
            write_table(frame, path, self._first_input(), self.common.reading.verbatim)

    def _first_input(self) -> Table | None:
        if not self.inputs or extension(self.inputs[0]) not in DELIMITED_EXTENSIONS:
            return None
        # Its header may have been found only by the names of its columns.
        with muted(), suppress(LectError):
            return next(read_batches(self.inputs[0], (), self.common.reading)).detached()
        return None


def number_list(flag: str, text: str, kind: type = int) -> list[Any]:
    """The numbers of a flag such as `--orders 2,3,4`."""
    try:
        return list(map(kind, comma_list(text) or ()))
    except ValueError as error:
        raise LectError(f"{flag} takes numbers with commas between, not {quoted(text)}.") from error


def pair(flag: str, text: str, form: str = "a column, = and a value") -> tuple[str, str]:
    """The two sides of a flag such as `--type age=number`."""
    name, equals, value = text.partition("=")
    if not equals:
        raise LectError(f"{flag} takes {form}, not {quoted(text)}.")
    return name.strip(), value.strip()


def stop_word_list(flag: str | None) -> str | list[str] | None:
    """The words in the file that `--stop-words` names; otherwise it names a language."""
    return read_text(flag).split() if flag and Path(flag).is_file() else flag
