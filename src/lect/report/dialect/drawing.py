"""Drawing a layer as a figure."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path
from matplotlib.patheffects import withStroke

from lect.core.errors import LectError
from lect.dialect import Location
from lect.geo import CREDIT
from lect.geo.grid import Grid
from lect.report.dialect.colours import LEFT_OUT, NO_DATA, WATER, ramp
from lect.report.dialect.layers import Layer, Pies
from lect.report.dialect.view import Label, View, data_view, labels_for
from lect.report.figures import INK, MUTED, drawing, shortened

_WIDTH, _TALLEST, _NARROWEST, _MARGIN = 9.0, 8.0, 6.2, 0.3  # inches
_SCALE_LENGTH = 2.8
_NO_DATA_LABEL = "few or no respondents"


def draw_layer(
    grid: Grid,
    layer: Layer,
    source: str,
    location: Location | None = None,
    *,
    view: View | None = None,
    width: float | None = None,
    height: float | None = None,
    labels: Any = None,
) -> Figure:
    """`width` and `height` are the whole figure's, in inches."""
    view = view or data_view(grid)
    if not all(3 <= size <= 40 for size in (width, height) if size is not None):
        raise LectError("<<width>> and <<height>> are in inches, from 3 to 40.")
    tallest = np.inf if width or height else _TALLEST
    scale = min(((width or _WIDTH) - 2 * _MARGIN) / view.width, tallest / view.height)
    width = width or max(view.width * scale + 2 * _MARGIN, _NARROWEST)
    inner = width - 2 * _MARGIN
    title = textwrap.wrap(layer.title, int(inner * 7.4), max_lines=4, placeholder="…")
    subtitle = textwrap.wrap(layer.subtitle, int(inner * 12.3), max_lines=4, placeholder="…")
    notes = [
        "Circles are the sites, with their raw answers: white for any other, and + for none."
    ] * (layer.pies is not None)
    notes += [f"Data: {source.rstrip('.')}."] if source else []
    footer = textwrap.wrap(" ".join([*notes, CREDIT]), int(inner * 18))
    swatches = layer.swatches + [(_NO_DATA_LABEL, NO_DATA)] * layer.faded
    rows = _legend_rows(swatches, inner, _SCALE_LENGTH + 0.3 if layer.scale else 0)
    legend_top = _MARGIN + 0.29 * len(title) + 0.19 * len(subtitle) + 0.2
    map_top = legend_top + 0.25 * len(rows) + (0.28 if layer.scale else 0.08)
    below_map = 0.14 * len(footer) + 0.3
    if height:
        if height - map_top - below_map < 1:
            raise LectError("The map has no room below its title. Give a larger <<height>>.")
        scale = min(scale, (height - map_top - below_map) / view.height)
    across, down = view.width * scale, view.height * scale
    height = height or map_top + down + below_map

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
        corner = (width - across) / 2 / width, 1 - (map_top + down) / height
        axes = figure.add_axes((*corner, across / width, down / height))
        _draw_cells(axes, grid, layer, view)
        if layer.pies is not None:
            _draw_pies(axes, grid, layer.pies, view, scale)
        _draw_cities(axes, labels_for(grid, view, scale, labels))
        if location is not None:
            _draw_guess(axes, location)
        axes.set(xlim=view.box[::2], ylim=view.box[:0:-2], aspect="auto")
        axes.axis("off")
    return figure


def draw_bare(grid: Grid, layer: Layer, view: View, width: float, height: float) -> Figure:
    """The map without a word, so that it suits any language."""
    with drawing(width, height) as figure:
        figure.set_layout_engine(None)
        axes = figure.add_axes((0, 0, 1, 1))
        _draw_cells(axes, grid, layer, view)
        axes.set(xlim=view.box[::2], ylim=view.box[:0:-2], aspect="equal")
        axes.axis("off")
    return figure


def _legend_rows(
    swatches: list[tuple[str, str]], width: float, left: float
) -> list[list[tuple[float, str, str]]]:
    """Each swatch's left edge, label and colour, in rows that fit. A scale takes `left` inches."""
    rows: list[list[tuple[float, str, str]]] = [[]]
    for label, colour in swatches:
        text = shortened(label, int(width * 11))
        room = 0.42 + sum(0.14 if ord(letter) > 0x2E7F else 0.077 for letter in text)
        if left and left + room > width:
            rows += [[]] if rows[-1] else [[], []]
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
        length = min(_SCALE_LENGTH, page.get_xlim()[1] - 2 * _MARGIN)
        strip = ramp(layer.scale.stops)(np.linspace(0, 1, 128))[None]
        extent = (_MARGIN, _MARGIN + length, top + 0.14, top)
        page.imshow(strip, extent=extent, aspect="auto", interpolation="bilinear")
        for at, label in layer.scale.ticks.items():
            side = {0: "left", 1: "right"}.get(at, "center")  # type: ignore[call-overload]
            page.text(
                _MARGIN + length * at, top + 0.19, shortened(label, 20), ha=side, va="top", size=9
            )


def _add_paths(axes: Axes, paths: Sequence[Any], closed: bool, **style: Any) -> PathPatch:
    """One patch for all. Unlike `add_patch`, this doesn't measure each segment for the limits."""
    joined = Path.make_compound_path(*(Path(path, closed=closed) for path in paths))
    axes.add_artist(patch := PathPatch(joined, joinstyle="round", **style))
    return patch


def _draw_cells(axes: Axes, grid: Grid, layer: Layer, view: View) -> None:
    """Only real coasts and borders get a line. Where the data ends, the land goes on in grey."""
    outlines = grid.outlines
    frame = Rectangle(view.box[:2], view.width, view.height, fc=WATER, lw=0, zorder=-1)
    axes.add_artist(frame)
    _add_paths(axes, outlines["land"], True, fc=LEFT_OUT if view.clip else NO_DATA, lw=0, zorder=0)
    _add_paths(axes, view.lines or [], True, fc=NO_DATA, lw=0, zorder=0)
    extent = (0, grid.width, grid.height, 0)
    image = axes.imshow(
        grid.raster(layer.colours.clip(0, 1)), extent=extent, interpolation="bicubic"
    )
    image.set_clip_path(_add_paths(axes, view.clip or outlines["area"], True, fill=False, lw=0))
    inner_lines = "#6b728055" if layer.scale else "#ffffffb0"
    for paths, colour, weight in (
        (view.lines or outlines["states"], "#4b5563a0" if view.lines else inner_lines, 0.5),
        (outlines["borders"], "#6b7280", 0.45),
        (outlines["frames"], "#b4b9c1", 0.6),
    ):
        _add_paths(axes, paths, False, fill=False, ec=colour, lw=weight, zorder=2)


def _draw_pies(axes: Axes, grid: Grid, pies: Pies, view: View, scale: float) -> None:
    """Larger for more respondents. A site without an answer is a small cross."""
    from lect.geo.projection import points_to_page

    xy, sizes = points_to_page(grid, pies.sites.lat, pies.sites.lon), pies.counts.sum(axis=1)
    xy[~view.shows(xy)] = np.nan
    axes.plot(*xy[sizes == 0].T, "+", ms=2.5, mew=0.4, color=MUTED, zorder=3)
    shown = np.flatnonzero((sizes > 0) & np.isfinite(xy[:, 0]))
    if not len(shown):
        return
    inches = np.clip(0.2 * scale * (len(grid) / len(shown)) ** 0.5, 0.012, 0.07)
    radii = inches / scale * np.clip((sizes / np.median(sizes[shown])) ** 0.5, 0.6, 2.5)
    polygons, colours = [], []
    for site in shown[np.argsort(-sizes[shown], kind="stable")]:
        ends = 2 * np.pi * np.r_[0, pies.counts[site].cumsum()] / sizes[site]
        for part in np.flatnonzero(pies.counts[site] > 1e-6):
            angles = np.linspace(ends[part], ends[part + 1], 20)
            arc = xy[site] + radii[site] * np.c_[np.sin(angles), -np.cos(angles)]
            polygons.append(arc if np.ptp(angles) > 6.28 else np.r_[arc, xy[site, None]])
            colours.append(pies.colours[site, part])
    style = {"edgecolors": INK, "linewidths": min(0.35, 8 * inches), "zorder": 4}
    axes.add_collection(PolyCollection(polygons, facecolors=colours, **style), autolim=False)


def _draw_cities(axes: Axes, labels: list[Label]) -> None:
    for name, x, y, leftward in labels:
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
