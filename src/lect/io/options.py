"""What a user or a file says about how its cells are written."""

from collections.abc import Sequence
from dataclasses import dataclass

from lect.core.errors import LectError, quoted


@dataclass(frozen=True)
class ReadOptions:
    """Overrides for what the reader otherwise works out.

    Example::

        lect.read_table("survey.csv", options=lect.ReadOptions(sep=";", header_row=3))
    """

    sep: str | None = None
    """The separator between cells, such as ';' or 'tab'."""
    encoding: str | None = None
    """The text encoding, such as utf-8 or cp1252."""
    header_row: int | None = None
    """The line that holds the column names, counting from 1; 0 if there is none."""
    sheet: str | None = None
    """The sheet of a workbook, or 'all'; or the data frame in an R file."""
    decimal: str | None = None
    """The decimal mark, '.' or ',', of columns whose cells would fit both."""
    footer_rows: int | None = None
    """How many of the last rows are totals or notes; 0 if there are none."""
    keep: Sequence[str] = ()
    """Values such as NA or 999 that are real, and no code for a missing value."""
    verbatim: bool = False
    """Neither remove nor add the apostrophe that keeps a CSV cell from being calculated."""

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise LectError(f"<<decimal>> takes '.' or ',', not {quoted(self.decimal)}.")
        if (self.footer_rows or 0) < 0:
            raise LectError(f"<<footer_rows>> must be 0 or more, not {self.footer_rows}.")
        values = [self.keep] if isinstance(self.keep, str) else self.keep
        object.__setattr__(self, "keep", tuple(map(str, values)))


@dataclass(frozen=True)
class Conventions:
    """How a source writes its cells. Outputs follow it."""

    separator: str | None = None
    decimal: str | None = None
    """The decimal mark, if the user named it."""
    keep: tuple[str, ...] = ()
    verbatim: bool = False
    byte_order_mark: bool = False
    untyped: bool = False
    """Whether the format has only text, so that a cell's spelling is its type."""

    @classmethod
    def of(cls, options: ReadOptions) -> "Conventions":
        return cls(decimal=options.decimal, keep=tuple(options.keep), verbatim=options.verbatim)

    @property
    def usual_decimal(self) -> str | None:
        """Spreadsheets separate with semicolons where the comma marks decimals."""
        return self.decimal or {",": ".", ";": ","}.get(self.separator or "")


PLAIN = Conventions()
