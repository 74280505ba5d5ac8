"""A frame of coefficients in words and in a readable table."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from lect.core.errors import quoted
from lect.core.results import Estimate
from lect.stats.evaluation import CHANCE
from lect.stats.regression.formula import INTERCEPT

NO_TERM = f"{CHANCE} No term differs from 0 by more than noise would make it."


def slopes_are_chance(frame: pl.DataFrame) -> bool:
    """Whether Simes's test, at the 5% level, leaves it open that all slopes are 0."""
    p = frame.filter(pl.col("term") != INTERCEPT)["p"].drop_nulls().sort().to_numpy()
    return bool(len(p)) and not (p <= 0.05 * np.arange(1, len(p) + 1) / len(p)).any()


def estimates_of(frame: pl.DataFrame) -> dict[str, Estimate]:
    rows = frame.select("term", "estimate", "low", "high").fill_null(np.nan).iter_rows()
    return {term: Estimate(*figures) for term, *figures in rows}


def reference_sentence(references: Mapping[str, str]) -> list[str]:
    pairs = ", ".join(f"{quoted(level)} for {name}" for name, level in references.items())
    return [f"Reference categories: {pairs}."] * bool(references)


def readable_coefficients(frame: pl.DataFrame, beside: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """Each term to three digits of its standard error, whatever its units, and other fits of it."""
    sizes = (se or abs(estimate or 0) / 10 for estimate, se in frame["estimate", "se"].rows())
    decimals = [int(np.clip(2 - np.floor(np.log10(size)), 0, 12)) if size else 3 for size in sizes]

    def written(fit: pl.DataFrame) -> list[str]:
        return [
            ""
            if np.isnan(found.value)
            else format(found.value if np.isnan(found.low) else found, f",.{places}f")
            for found, places in zip(estimates_of(fit).values(), decimals, strict=True)
        ]

    errors = [
        f"{se:,.{places}f}" if se else None
        for se, places in zip(frame["se"], decimals, strict=True)
    ]
    p = [None if p is None else "<0.001" if p < 0.001 else f"{p:.3f}" for p in frame["p"]]
    columns = {
        "term": frame["term"].to_list(),
        "estimate (95% interval)": written(frame),
        "se": errors,
        "p": p,
    }
    columns |= {title: written(fit) for title, fit in beside.items()}
    return pl.DataFrame(columns, dict.fromkeys(columns, pl.String))
