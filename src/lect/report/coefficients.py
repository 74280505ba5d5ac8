"""A plot of several fits of one formula."""

from collections.abc import Mapping
from dataclasses import astuple

import numpy as np
import polars as pl

from lect.core.results import Estimate, format_cell
from lect.report.figures import MUTED, PALETTE, drawing, shortened
from lect.report.page import Report
from lect.stats.regression.formula import INTERCEPT

_MOST_DRAWN, _WIDEST_RANGE = 24, 20


def add_coefficients(report: Report, fits: Mapping[str, Mapping[str, Estimate]]) -> None:
    """Where terms differ too much in size for one axis, each row is scaled to its own interval."""
    main = next(iter(fits.values()))
    terms = [t for t, found in main.items() if np.isfinite(found.value) and t != INTERCEPT][
        :_MOST_DRAWN
    ]
    if not terms:
        return
    ends = np.array([[astuple(fit[term]) for term in terms] for fit in fits.values()])
    sizes = np.nanmax(np.abs(ends), axis=(0, 2), keepdims=True).clip(1e-300)
    is_shared = sizes.max() < _WIDEST_RANGE * sizes.min()
    ends /= 1 if is_shared else sizes
    reach = float(np.nanmax(np.abs(ends))) or 1
    with drawing(7.5, 0.7 + 0.24 * (len(fits) + 0.6) * len(terms)) as figure:
        axes = figure.add_subplot()
        axes.axvline(0, color=MUTED, linewidth=0.8)
        for at, (name, found) in enumerate(fits.items()):
            rows = np.arange(len(terms)) + (at - (len(fits) - 1) / 2) / (len(fits) + 0.7)
            colour = (PALETTE[0], MUTED, PALETTE[1])[at]
            axes.hlines(rows, ends[at, :, 1], ends[at, :, 2], color=colour)
            axes.plot(ends[at, :, 0], rows, "osx"[at], color=colour, ms=4, label=name)
            for row, term in zip(rows, terms, strict=True):
                axes.text(
                    1.08 * reach, row, format_cell(found[term].value), c=colour, size=8, va="center"
                )
        axes.set_yticks(range(len(terms)), [shortened(term, 44) for term in terms])
        axes.set(xlim=(-1.05 * reach, 1.3 * reach), ylim=(len(terms) - 0.5, -0.5))
        if not is_shared:
            axes.set(xticks=[0], xlabel="Each term has a scale of its own")
        axes.grid(False)
        if len(fits) > 1:
            figure.legend(loc="outside lower right", ncols=3)
    rows_drawn = [(name, term, *astuple(fit[term])) for name, fit in fits.items() for term in terms]
    report.figure(
        figure,
        "Estimates with their 95% confidence intervals.",
        pl.DataFrame(rows_drawn, ["fit", "term", "estimate", "low", "high"], orient="row"),
    )
