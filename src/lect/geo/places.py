"""From what respondents give as their place to coordinates, offline."""

from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from lect.core.arrays import Floats
from lect.core.errors import LectError, quoted
from lect.io.columns.cells import as_text
from lect.io.columns.missing import with_nulls
from lect.io.columns.numbers import numbers
from lect.io.options import PLAIN, Conventions

if TYPE_CHECKING:
    from lect.geo.areal import Extents

_HEMISPHERE = r"(?i)^\s*([\d.,]+)\s*°?\s*([NSEW])\s*$"
_SEXAGESIMAL = (
    r"(?i)^\s*([-NSEW]?)\s*(\d+)\s*[°º]\s*(\d+(?:[.,]\d+)?)\s*['\x{2032}\x{2019}]"
    r"""\s*(?:(\d+(?:[.,]\d+)?)\s*["'\x{2033}\x{201d}]*)?\s*([NSEW]?)\s*$"""
)


@dataclass(frozen=True)
class Places:
    """Coordinates for each row, NaN where it has none."""

    lat: Floats
    lon: Floats
    unresolved: dict[str, int]
    """Places that aren't known, with their numbers of rows, commonest first."""
    ambiguous: dict[str, int] = field(default_factory=dict)
    areas: dict[str, int] = field(default_factory=dict)
    """States, regions and countries that were given where others gave towns."""
    extents: "Extents | None" = None
    """If the coordinates are the centres of areas, those areas."""

    @property
    def found(self) -> np.ndarray:
        return np.asarray(np.isfinite(self.lat))


def from_coordinates(lat: pl.Series, lon: pl.Series, conventions: Conventions = PLAIN) -> Places:
    north, east = (numbers(_signed(column), conventions, (-180, 180)) for column in (lat, lon))
    for values, column, limit in ((north, lat, 90), (east, lon, 180)):
        if len(beyond := np.flatnonzero(np.abs(values) > limit)):
            swapped = limit == 90 and not (np.abs(east) > 90).any() and np.nanmax(abs(north)) <= 180
            remedy = (
                "Latitude and longitude look swapped: exchange <<lat>> and <<lon>>."
                if swapped
                else "Give decimal degrees, or leave the cell blank."
            )
            raise LectError(
                f"Row {beyond[0] + 1:,} has {values[beyond[0]]:g} in {quoted(column.name)}, out of "
                f"the range -{limit} to {limit}. {remedy}"
            )
    # Geocoders write 0, 0 when they fail.
    failed = (north == 0) & (east == 0)
    gaps = np.isnan(north) | np.isnan(east) | failed
    north[gaps] = east[gaps] = np.nan
    return Places(north, east, {"0, 0": int(failed.sum())} if failed.any() else {})


def _signed(column: pl.Series) -> pl.Series:
    """`71.1° W` and `71°6'W` as -71.1."""
    if column.dtype != pl.String or not column.str.contains("[°ºNSEWnsew]").any():
        return column
    before, *parts, after = column.str.extract_groups(_SEXAGESIMAL).struct.unnest()
    whole, minutes, seconds = (part.str.replace(",", ".").cast(pl.Float64) for part in parts)
    decimal = (whole + minutes / 60 + seconds.fill_null(0) / 3600).round(6).cast(pl.String)
    column = (before + decimal + after).fill_null(column).alias(column.name)
    marked = column.str.replace(_HEMISPHERE, "${2}${1}").str.replace(r"(?i)^[SW](\d)", "-${1}")
    return marked.str.replace(r"(?i)^[NE](\d)", "${1}").str.replace(r"\s*°\s*$", "")


@cache
def zip_table() -> pl.DataFrame:
    """zip, name, division, lat and lon of the US ZIP codes that have coordinates."""
    import zipcodes

    fields = {"zip_code": "zip", "city": "name", "state": "division", "lat": "lat", "long": "lon"}
    entries = zipcodes.list_all()
    frame = pl.DataFrame({new: [entry[old] for entry in entries] for old, new in fields.items()})
    frame = frame.with_columns(pl.col("lat", "lon").cast(pl.Float64, strict=False))
    return frame.filter((pl.col("lat") != 0) & (pl.col("lon") != 0))


def from_zip_codes(column: pl.Series) -> Places:
    """ZIP codes with or without their leading zeros and last four digits."""
    cells = as_text(with_nulls(column)).str.strip_chars(" '\u00a0")
    bare = cells.str.replace(r"^(\d{1,2})[,. ](\d{3})$", "${1}${2}").str.replace(r"[.,]0+$", "")
    digits = bare.str.extract(r"^(\d{3,5})(?:[- ]?\d{4})?$").str.zfill(5)
    found = digits.to_frame("zip").join(zip_table(), "zip", "left", maintain_order="left")
    lat, lon = (found[name].fill_null(np.nan).to_numpy(writable=True) for name in ("lat", "lon"))
    return Places(lat, lon, tally(cells.filter(found["lat"].is_null())))


def by_row(cells: pl.Series, outcomes: dict[str, tuple[float, float] | str]) -> Places:
    """From each distinct cell's coordinates, or the field of `Places` that lists it."""
    spots = [(np.nan, np.nan) if isinstance(o, str) else o for o in outcomes.values()]
    numbers = range(len(spots))
    row = cells.replace_strict(list(outcomes), numbers, default=-1, return_dtype=pl.Int64)
    lat, lon = np.array([*spots, (np.nan, np.nan)])[row.fill_null(-1).to_numpy()].T.copy()
    unresolved, ambiguous, areas = (
        tally(cells.filter(cells.is_in([name for name, o in outcomes.items() if o == problem])))
        for problem in ("unresolved", "ambiguous", "areas")
    )
    return Places(lat, lon, unresolved, ambiguous, areas)


def tally(cells: pl.Series) -> dict[str, int]:
    counts = cells.alias("place").drop_nulls().value_counts()
    return dict(counts.sort(["count", "place"], descending=[True, False]).iter_rows())
