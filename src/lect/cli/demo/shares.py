"""Shares: how much of the addresses is about taxes, from 600 simulated labels?"""

from pathlib import Path

import polars as pl

from lect.core.results import Result
from lect.datasets.state_of_the_union import load_state_of_the_union
from lect.inference.sampling import draw_sample
from lect.io import write_table
from lect.report import write_report
from lect.workflows.shares import estimate_shares


def run(folder: Path, seed: int) -> tuple[Result, list[Path]]:
    paragraphs = (
        load_state_of_the_union(since=1980)
        .select(
            decade=(pl.col("year") // 10 * 10).cast(str) + "s", text=pl.col("text").str.split("\n")
        )
        .explode("text")
        .filter(pl.col("text").str.len_chars() >= 200)
    )
    # The labels are simulated: a keyword rule stands in for a coder.
    fiscal = pl.col("text").str.contains(r"(?i)\b(tax|revenue|deduction)")
    label = pl.when(fiscal).then(pl.lit("taxes")).otherwise(pl.lit("other"))
    sample = draw_sample(paragraphs, 600, seed=seed).with_columns(label=label)
    files = [folder / name for name in ("paragraphs.csv", "simulated_labels.csv", "shares.html")]
    write_table(paragraphs, files[0])
    write_table(sample, files[1])
    result = estimate_shares(paragraphs, labels=sample, by="decade", seed=seed)
    write_report(result, files[2])
    return result, files
