"""Drawing a layer as PNG, SVG or PDF, or writing it as GeoJSON."""

import json
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path
from matplotlib.patheffects import withStroke

from lect.core.errors import LectError
from lect.dialect import DialectModel, Location
from lect.geo import CREDIT
from lect.geo.grid import Grid
from lect.io.paths import PathLike, atomic_path, extension
from lect.report.dialect import layers
from lect.report.dialect.layers import Layer
from lect.report.figures import INK, MUTED, drawing, save_figure, shortened

_WIDTH, _TALLEST, _MARGIN = 9.0, 8.0, 0.3  # inches
_LABELLED_CITIES = 24


def write_map(
    model: DialectModel,
    path: PathLike,
    question: str,
    answer: Any = None,
    *,
    age: Any = None,
    gender: Any = None,
) -> None:
    """Write the map of one answer, or of all of a question's.

    Args:
        model: A fitted `DialectModel`.
        path: A .png, .svg, .pdf or .geojson file.
        question: A question's id or wording.
        answer: An answer's code or wording; by default all.
        age: An age or age group, for a model that knows of ages.
        gender: A gender, likewise.

    Example::

        lect.write_map(model, "pop.png", "drink", "pop")
    """
    if extension(path) not in (".png", ".svg", ".pdf", ".geojson"):
        raise LectError(
            f"Can't tell which format {path} is. End it in .png, .svg, .pdf or .geojson."
        )
    layer = _layer(model, question, answer, age, gender)
    if extension(path) != ".geojson":
        save_figure(draw_layer(model.grid, layer, model.source), path)
        return
    with atomic_path(path) as partial:
        collection = _features(model.grid, layer, model.opacity(question), model.source)
        partial.write_text(json.dumps(collection, separators=(",", ":")), encoding="utf-8")


def draw_map(
    model: DialectModel, question: str, answer: Any = None, *, age: Any = None, gender: Any = None
) -> Figure:
    """The map of one answer, or of all of a question's, as a matplotlib figure."""
    return draw_layer(model.grid, _layer(model, question, answer, age, gender), model.source)


def draw_location(location: Location) -> Figure:
    """A speaker's posterior, best guess and 80% region."""
    return draw_layer(location.grid, layers.location_layer(location), location.source, location)


def _layer(model: DialectModel, question: str, answer: Any, age: Any, gender: Any) -> Layer:
    if answer is None:
        return layers.question_layer(model, question, age=age, gender=gender)
    return layers.answer_layer(model, question, answer, age=age, gender=gender)


def draw_layer(grid: Grid, layer: Layer, source: str, location: Location | None = None) -> Figure:
    scale = min((_WIDTH - 2 * _MARGIN) / grid.width, _TALLEST / grid.height)
    across, down = grid.width * scale, grid.height * scale
    width = max(across + 2 * _MARGIN, 6.2)
    inner = width - 2 * _MARGIN
    title = textwrap.wrap(layer.title, int(inner * 7.4), max_lines=4, placeholder="…") or [""]
    subtitle = textwrap.wrap(layer.subtitle, int(inner * 12.3), max_lines=3, placeholder="…")
    notes = ["Colours fade where respondents are few."] * layer.faded
    notes += [f"Data: {source.rstrip('.')}."] if source else []
    footer = textwrap.wrap(" ".join([*notes, CREDIT]), int(inner * 18))
    rows = _legend_rows(layer.swatches, inner)
    legend_top = _MARGIN + 0.29 * len(title) + 0.19 * len(subtitle) + 0.2
    map_top = legend_top + (0.45 if layer.scale else 0.25 * len(rows)) + 0.08
    height = map_top + down + 0.14 * len(footer) + 0.3

    with drawing(width, height) as figure:
        figure.set_layout_engine(None)
        page = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
        page.axis("off")
        heading: dict[str, Any] = {"size": 15, "weight": "bold", "family": "serif"}
        page.text(_MARGIN, _MARGIN, "\n".join(title), va="top", linespacing=1.25, **heading)
        below = _MARGIN + 0.29 * len(title) + 0.04
        page.text(_MARGIN, below, "\n".join(subtitle), va="top", size=10, color=MUTED)
        page.text(_MARGIN, map_top + down + 0.12, "\n".join(footer), va="top", size=7, color=MUTED)
        _draw_legend(page, layer, rows, legend_top)
        box = (
            (width - across) / 2 / width,
            1 - (map_top + down) / height,
            across / width,
            down / height,
        )
        axes = figure.add_axes(box)
        _draw_cells(axes, grid, layer)
        _draw_cities(axes, grid, scale)
        if location is not None:
            _draw_guess(axes, location)
        axes.set(xlim=(0, grid.width), ylim=(grid.height, 0))
        axes.axis("off")
    return figure


def _legend_rows(
    swatches: list[tuple[str, str]], width: float
) -> list[list[tuple[float, str, str]]]:
    """Each swatch's left edge, label and colour, in rows that fit."""
    rows: list[list[tuple[float, str, str]]] = []
    left = width
    for label, colour in swatches:
        text = shortened(label, int(width * 11))
        room = 0.42 + sum(0.14 if ord(letter) > 0x2E7F else 0.077 for letter in text)
        if left + room > width:
            rows.append([])
            left = 0
        rows[-1].append((_MARGIN + left, text, colour))
        left += room
    return rows


def _draw_legend(
    page: Axes, layer: Layer, rows: list[list[tuple[float, str, str]]], top: float
) -> None:
    for index, row in enumerate(rows):
        for left, label, colour in row:
            page.add_patch(Rectangle((left, top + 0.25 * index), 0.16, 0.16, color=colour, lw=0))
            page.text(left + 0.23, top + 0.25 * index + 0.085, label, va="center", size=10)
    if layer.scale is not None:
        strip = layer.scale.ramp(np.linspace(0, 1, 128))[None]
        extent = (_MARGIN, _MARGIN + 2.8, top + 0.14, top)
        page.imshow(strip, extent=extent, aspect="auto", interpolation="bilinear")
        for at, label in layer.scale.ticks.items():
            side = {0: "left", 1: "right"}.get(at, "center")  # type: ignore[call-overload]
            page.text(_MARGIN + 2.8 * at, top + 0.19, label, ha=side, va="top", size=9)


def _add_paths(axes: Axes, paths: Sequence[Any], closed: bool, **style: Any) -> PathPatch:
    """One patch for all. Unlike `add_patch`, this doesn't measure each segment for the limits."""
    joined = Path.make_compound_path(*(Path(path, closed=closed) for path in paths))
    axes.add_artist(patch := PathPatch(joined, joinstyle="round", **style))
    return patch


def _draw_cells(axes: Axes, grid: Grid, layer: Layer) -> None:
    outlines = grid.outlines
    _add_paths(axes, outlines["land"], True, facecolor=layers.BEYOND, lw=0, zorder=0)
    extent = (0, grid.width, grid.height, 0)
    image = axes.imshow(
        grid.raster(layer.colours.clip(0, 1)), extent=extent, interpolation="bicubic"
    )
    area = _add_paths(axes, outlines["area"], True, fill=False, ec="#6b7280", lw=0.4, zorder=3)
    image.set_clip_path(area)
    strokes = {
        "states": ("#6b728055" if layer.scale else "#ffffffb0", 0.5),
        "borders": ("#6b728070", 0.45),
        "frames": ("#c9cdd3", 0.6),
    }
    for name, (colour, weight) in strokes.items():
        _add_paths(axes, outlines[name], False, fill=False, ec=colour, lw=weight, zorder=2)


def labelled_cities(grid: Grid, scale: float) -> list[tuple[str, float, float, bool]]:
    """Large cities whose names fit at `scale` inches a cell, and whether each name goes left."""
    boxes: list[tuple[float, float, float]] = []
    labels: list[tuple[str, float, float, bool]] = []
    for name, (x, y), cell in zip(grid.cities, grid.city_xy, grid.city_cell, strict=True):
        name = name.partition(",")[0]
        length = (0.06 * len(name) + 0.08) / scale
        leftward = bool(x + length > grid.width)
        left = x - length * leftward
        clear = all(
            abs(y - other) > 0.3 / scale
            or left > stop + 0.3 / scale
            or left + length < start - 0.3 / scale
            for start, stop, other in boxes
        )
        if clear and not grid.panel[cell] and len(labels) < _LABELLED_CITIES:
            boxes.append((left, left + length, y))
            labels.append((name, float(x), float(y), leftward))
    return labels


def _draw_cities(axes: Axes, grid: Grid, scale: float) -> None:
    for name, x, y, leftward in labelled_cities(grid, scale):
        axes.plot(x, y, "o", ms=3, mfc=INK, mec="white", mew=0.5, zorder=5)
        label = axes.annotate(
            name,
            (x, y),
            (-3.5 if leftward else 3.5, 0),
            textcoords="offset points",
            ha="right" if leftward else "left",
            va="center",
            size=7,
            zorder=5,
        )
        label.set_path_effects([withStroke(linewidth=2.2, foreground="#ffffffd8")])


def _draw_guess(axes: Axes, location: Location) -> None:
    from scipy.ndimage import gaussian_filter

    grid = location.grid
    inside = np.where(grid.index >= 0, location.region[grid.index], False).astype(float)
    # Drawn on a finer raster and blurred, the line has round corners.
    fine = gaussian_filter(np.kron(np.pad(inside, 1), np.ones((4, 4))), 1.6)
    extent = (-1, grid.width + 1, -1, grid.height + 1)
    axes.contour(fine, [0.4], origin="lower", extent=extent, colors=INK, linewidths=0.7, zorder=4)
    axes.plot(location.x, location.y, "*", ms=13, mfc="white", mec=INK, mew=0.9, zorder=6)


def _features(grid: Grid, layer: Layer, opacity: Any, source: str) -> dict[str, Any]:
    """A square per cell, where it really is, with its shares."""
    from lect.geo.projection import cell_corners

    corners = cell_corners(grid).round(4).tolist()
    values = {f"share: {name}": shares.round(4).tolist() for name, shares in layer.values.items()}
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Polygon", "coordinates": [corners[cell]]},
            "properties": {
                "place": grid.places[cell],
                **{name: shares[cell] for name, shares in values.items()},
                "support": round(float(opacity[cell]), 2),
                "fill": to_hex(layer.colours[cell].clip(0, 1)),
            },
        }
        for cell in range(len(grid))
    ]
    about = {"name": layer.title, "description": layer.subtitle, "source": source, "credit": CREDIT}
    return {"type": "FeatureCollection", **about, "features": features}
