"""What a text model predicts: one label, several, or a number."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lect.core.arrays import Bools
from lect.io import Table
from lect.io.columns.cells import as_series, categories, codes_among
from lect.io.columns.label_sets import label_matrix
from lect.io.columns.missing import check_missing_codes
from lect.io.columns.numbers import LARGEST_WEIGHT, numbers


class Encoded(NamedTuple):
    values: NDArray[Any]
    known: Bools
    """Which rows have a value that a model can use."""
    classes: list[str]


class Target(Protocol):
    def read(self, table: Table, labels: pl.Series) -> pl.Series:
        """A table's labels, in the light of what its file declares."""

    def encode(self, labels: Any, classes: Sequence[str] | None = None) -> Encoded:
        """Labels as an array. A fitted model gives its `classes`."""


class OneLabel:
    def read(self, table: Table, labels: pl.Series) -> pl.Series:
        return labels

    def encode(self, labels: Any, classes: Sequence[str] | None = None) -> Encoded:
        """Class codes: -1 for a blank, and -2 for a label outside `classes`."""
        if classes is None:
            coded = categories(labels)
            return Encoded(coded.codes, coded.codes >= 0, coded.names)
        codes = codes_among(labels, list(classes)).astype(np.int64)
        return Encoded(codes, codes >= 0, list(classes))


class SeveralLabels:
    def read(self, table: Table, labels: pl.Series) -> pl.Series:
        return labels

    def encode(self, labels: Any, classes: Sequence[str] | None = None) -> Encoded:
        """Rows by labels. Those outside `classes` come last."""
        return Encoded(*label_matrix(as_series(labels), classes))


class Quantity:
    def read(self, table: Table, labels: pl.Series) -> pl.Series:
        values = numbers(labels, table.conventions)
        check_missing_codes(values, labels.name, table.conventions.keep)
        return pl.Series(labels.name, values, nan_to_null=True)

    def encode(self, labels: Any, classes: Sequence[str] | None = None) -> Encoded:
        values = numbers(labels, largest=LARGEST_WEIGHT)
        return Encoded(values, ~np.isnan(values), [])
