"""Tables in and out with pandas and polars."""

from pathlib import Path


def read(path):
    import pandas as pd

    if Path(path).suffix == ".xlsx":
        return pd.read_excel(path, dtype=str)
    if Path(path).suffix == ".jsonl":
        return pd.read_json(path, lines=True, dtype=False)
    return pd.read_csv(path, dtype=str)


def read_with_polars(path):
    import polars as pl

    if path.suffix == ".xlsx":
        return pl.read_excel(path, infer_schema_length=0)
    return (
        pl.read_ndjson(path) if path.suffix == ".jsonl" else pl.read_csv(path, infer_schema=False)
    )
