"""Tables in and out with pandas."""

from pathlib import Path


def read(path):
    import pandas as pd

    if Path(path).suffix == ".xlsx":
        return pd.read_excel(path, dtype=str)
    if Path(path).suffix == ".jsonl":
        return pd.read_json(path, lines=True, dtype=False)
    return pd.read_csv(path, dtype=str)


def write(frame, path):
    if path.suffix == ".xlsx":
        frame.to_excel(path, index=False)
    else:
        frame.to_csv(path, index=False)


def inspect(path):
    print(read(path).describe().T)
