"""The two plots of a penalised path. Penalties fall from left to right, so models grow."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from lect.core.arrays import Floats, Integers
from lect.report.figures import INK, MUTED, PALETTE, drawing, shortened

_NAMED = 16


def path_figure(
    penalties: Floats, kept: Integers, traces: Floats, names: Sequence[str], chosen: int
) -> Figure:
    """Coefficients along the path, from penalties by coefficients. The first few are named."""
    with drawing(7.0, 4.4) as figure:
        axes = _penalty_axes(figure, penalties, kept)
        axes.set_ylabel("Coefficient")
        axes.axhline(0, color=MUTED, linewidth=0.8)
        axes.axvline(penalties[chosen], color=INK, linestyle="--", linewidth=1)
        axes.plot(penalties, traces[:, _NAMED:], color=MUTED, linewidth=0.6, alpha=0.35)
        ends = traces[-1, :_NAMED]
        low, high = min(traces.min(initial=0), -1e-9), traces.max(initial=0)
        heights = _spread(ends, (high - low) / 22)
        margin = (high - low) / 25
        axes.set_ylim(heights.min(initial=low) - margin, heights.max(initial=high) + margin)
        for position, (end, height) in enumerate(zip(ends, heights, strict=True)):
            colour = PALETTE[position % len(PALETTE)]
            axes.plot(penalties, traces[:, position], color=colour, linewidth=1.3)
            axes.annotate(
                shortened(names[position], 28),
                (penalties[-1], end),
                (1.04, height),
                textcoords=axes.get_yaxis_transform(),
                va="center",
                color=colour,
                fontsize=9,
                annotation_clip=False,
                arrowprops={"arrowstyle": "-", "color": colour, "lw": 0.5, "relpos": (0, 0.5)},
            )
    return figure


def error_figure(
    penalties: Floats,
    kept: Integers,
    errors: Floats,
    standard_errors: Floats,
    minimum: int,
    one_se: int,
    measure: str = "Deviance",
) -> Figure:
    """The held-out error at each penalty, with a standard error either side and the two choices."""
    with drawing() as figure:
        axes = _penalty_axes(figure, penalties, kept)
        axes.set_ylabel(f"{measure}, held out")
        low, high = errors - standard_errors, errors + standard_errors
        axes.fill_between(penalties, low, high, alpha=0.2, linewidth=0)
        axes.plot(penalties, errors, marker="o", markersize=2.5)
        for at, name, style in ((minimum, "Least error", "--"), (one_se, "Within one SE", ":")):
            label = f"{name}: {kept[at]:,} features"
            axes.axvline(penalties[at], color=INK, linestyle=style, linewidth=1, label=label)
        figure.legend(loc="outside lower center", ncols=2)
    return figure


def _penalty_axes(figure: Figure, penalties: Floats, kept: Integers) -> Any:
    axes = figure.subplots()
    axes.set_xscale("log")
    axes.set_xlim(penalties[0] * 1.05, penalties[-1])
    axes.xaxis.set_major_formatter(
        FuncFormatter(lambda value, _: np.format_float_positional(value, 12, trim="-"))
    )
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_xlabel("Penalty")
    if kept[0] != kept[-1]:
        top = axes.secondary_xaxis("top")
        marks = np.unique(np.linspace(0, len(penalties) - 1, 7).round().astype(int))
        top.set_xticks(penalties[marks], [f"{count:,}" for count in kept[marks]])
        top.minorticks_off()
        top.set_xlabel("Features kept")
    return axes


def _spread(heights: Floats, gap: float) -> Floats:
    """The nearest heights, in the same order, that are a gap apart."""
    from scipy.optimize import isotonic_regression

    order, steps = np.argsort(heights), gap * np.arange(len(heights))
    spread = np.empty(len(heights))
    if len(heights):
        spread[order] = isotonic_regression(heights[order] - steps).x + steps
    return spread
