"""Scaling: Wordfish beside quanteda's published positions."""

import numpy as np
import polars as pl
from timing import parser

import lect


def accuracy(data):
    speeches = lect.read_table(data / "text/irish_budget.csv.gz", ["text"]).frame
    published = speeches.select(
        pl.col("theta_published", "se_published").cast(float), text=pl.col("item")
    )
    direction = {"name": "item", "low": speeches["item"][5], "high": speeches["item"][4]}
    counts = data / "text/irish_budget_counts.csv.gz"
    for title, result in (
        ("counts", lect.scale_texts(counts, word="feature", count="count", **direction)),
        ("raw text", lect.scale_texts(speeches, **direction)),
    ):
        both = result.texts().join(published, "text")
        gap = (both["position"] - both["theta_published"]).abs().max()
        ratio = (both["se"] / both["se_published"] - 1).abs().max()
        correlation = np.corrcoef(both["position"], both["theta_published"])[0, 1]
        print(
            f"Wordfish from {title}: largest gap {gap:.4f}, correlation {correlation:.4f}, "
            f"standard errors within {ratio:.1%}"
        )


if __name__ == "__main__":
    accuracy(parser(__doc__).parse_args().data)
