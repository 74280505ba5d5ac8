"""A table to write, beside the source whose format and other rows it keeps."""

from dataclasses import dataclass, replace

import polars as pl

from lect.io.columns.cells import as_text
from lect.io.table import Origin, Table, unchanged


@dataclass(frozen=True)
class Output:
    frame: pl.DataFrame
    source: Table
    """With an `origin` only if `frame` has a row for each of its observations."""

    @classmethod
    def of(cls, frame: pl.DataFrame, like: Table | None = None, verbatim: bool = False) -> "Output":
        source = Table(pl.DataFrame()) if like is None else like
        if len(source) != frame.height or not set(source.frame.columns) <= set(frame.columns):
            source = source.detached()
        if verbatim:
            source = replace(source, conventions=replace(source.conventions, verbatim=True))
        return cls(frame, source)

    @property
    def origin(self) -> Origin:
        return self.source.origin or Origin()

    def unchanged(self, name: str) -> pl.Series:
        return unchanged(self.frame[name], self.source.frame[name])

    def missing_codes(self) -> list[pl.Series]:
        """A statistics package's codes for missing values, in the cells that are still missing."""
        codes = self.origin.missing_codes
        return [
            c.set(self.frame[c.name].is_not_null(), None) for c in ([] if codes is None else codes)
        ]

    def for_people(self) -> pl.DataFrame:
        """All rows, with the reason in each missing cell that has one, such as 'Refused'."""
        columns = []
        for codes in self.missing_codes():
            if codes.count():
                labels = self.source.variable(codes.name).value_labels
                reasons = codes.replace(
                    {str(c): text for c, text in labels.items() if text.strip()}
                )
                columns.append(as_text(self.frame[codes.name]).fill_null(reasons))
        return self.source.with_rows_set_aside(self.frame.with_columns(columns))

    def with_extension_types(self) -> pl.DataFrame:
        """All rows, with Parquet's own types for the columns that were only shown as text."""
        stored = [] if self.origin.extensions is None else self.origin.extensions.get_columns()
        kept = [column for column in stored if self.unchanged(column.name).all()]
        return self.source.with_rows_set_aside(self.frame.with_columns(kept))
