"""Scaling: Wordfish beside quanteda's published positions, and speed."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from timing import parser, print_ratio, run_python, timed

import lect
from lect.scale import wordfish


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


def speed(addresses):
    """R is no peer that pip installs. The baseline sums over every text and word, as R's do."""
    ours, result = timed(lambda: lect.scale_texts(addresses), 2)
    few_cells, wordfish._FEW_CELLS = wordfish._FEW_CELLS, np.inf
    dense, exact = timed(lambda: lect.scale_texts(addresses))
    wordfish._FEW_CELLS = few_cells
    print_ratio(f"Wordfish, {len(addresses)} addresses", ours, "dense NumPy", dense)
    print(f"    the positions differ by {np.abs(result.positions - exact.positions).max():.1e}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "texts.csv")
        for times in (1, 10):
            texts = pl.concat([addresses] * times)
            texts.write_csv(path)
            for method in ("wordfish", "wordscores"):
                seconds = timed(lambda t=texts, m=method: lect.scale_texts(t, "text", m, "year"))[0]
                run = run_python("-m", "lect", "scale", path, "--method", method, "--score", "year")
                print(
                    f"{method}, {len(texts)} addresses: Python {seconds:.2f} s; "
                    f"command {run[0]:.2f} s, {run[1]:.0f} MB"
                )


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--only", choices=["accuracy", "speed"])
    arguments = options.parse_args()
    if arguments.only != "speed":
        accuracy(arguments.data)
    if arguments.only != "accuracy":
        speed(lect.datasets.load_state_of_the_union())
