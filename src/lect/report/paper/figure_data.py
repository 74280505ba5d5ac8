"""The numbers that a plot shows, read back from its marks."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from matplotlib.collections import (
    FillBetweenPolyCollection,
    LineCollection,
    PathCollection,
    QuadMesh,
)
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator

_SCHEMA = {"panel": pl.String, "series": pl.String, "mark": pl.String}


def _marks(axes: Any) -> Iterator[tuple[Any, str, dict[str, Any]]]:
    for line in axes.lines:
        if line.get_transform() == axes.transData:  # the others are guides, such as a zero line
            yield line, "point", dict(zip("xy", line.get_xydata().T, strict=True))
    for bars in axes.containers:
        if hasattr(bars, "datavalues"):
            centres, is_lying = (
                np.array([bar.get_center() for bar in bars]).reshape(-1, 2),
                bars.orientation == "horizontal",
            )
            x, y = (
                (bars.datavalues, centres[:, 1]) if is_lying else (centres[:, 0], bars.datavalues)
            )
            yield bars, "bar", {"x": x, "y": y}
    for marks in axes.collections:
        if isinstance(marks, PathCollection):
            yield marks, "point", dict(zip("xy", np.asarray(marks.get_offsets()).T, strict=True))
        elif isinstance(marks, LineCollection):
            ends = np.array([part.ravel() for part in marks.get_segments() if len(part) == 2])
            yield (
                marks,
                "interval",
                dict(zip(("x", "y", "x_end", "y_end"), ends.reshape(-1, 4).T, strict=True)),
            )
        elif isinstance(marks, FillBetweenPolyCollection):
            for outline in marks.get_paths():
                yield marks, "band", dict(zip("xy", np.asarray(outline.vertices).T, strict=True))
        elif isinstance(marks, QuadMesh) and np.asarray(marks.get_array()).ndim == 2:
            values: Any = np.ma.asarray(marks.get_array(), float).filled(np.nan)
            corners = np.asarray(marks.get_coordinates())
            x, y = ((corners[:-1, :-1] + corners[1:, 1:]) / 2).reshape(-1, 2).T
            yield marks, "cell", {"x": x, "y": y, "value": values.ravel()}


def _names(axis: Any, places: Any) -> pl.Series | None:
    """The categories at these places, if the axis has any."""
    if not isinstance(axis.get_major_locator(), FixedLocator):
        return None
    ticks = axis.get_majorticklocs()
    names = dict(zip(ticks.tolist(), axis.get_major_formatter().format_ticks(ticks), strict=True))
    return pl.Series([names.get(place) for place in np.round(places).tolist()], dtype=pl.String)


def figure_data(figure: Figure) -> pl.DataFrame:
    """A row for each point, bar, interval or cell. It is empty for a picture, such as a map."""
    parts = [pl.DataFrame(schema=_SCHEMA)]
    for number, axes in enumerate(figure.axes, 1):
        for artist, mark, values in _marks(axes):
            label = str(artist.get_label())
            series = "" if label.startswith("_") else label
            names = {
                f"{side}_label": _names(axis, values[side])
                for side, axis in (("x", axes.xaxis), ("y", axes.yaxis))
            }
            frame = pl.DataFrame(
                {name: np.asarray(column, float) for name, column in values.items()}
            )
            titles = pl.lit(axes.get_title("left") or str(number)), pl.lit(series), pl.lit(mark)
            frame = frame.with_columns(
                **dict(zip(_SCHEMA, titles, strict=True)),
                **{n: c for n, c in names.items() if c is not None},
            )
            parts.append(
                frame.with_columns(
                    x_axis=pl.lit(axes.get_xlabel()), y_axis=pl.lit(axes.get_ylabel())
                )
            )
    return pl.concat(parts, how="diagonal").fill_nan(None)
