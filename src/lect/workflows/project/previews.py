"""What was understood of a file, kept so that pages never read the file itself."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import polars as pl

from lect.core.messages import collect_notes, muted
from lect.core.results import jsonable
from lect.io import ReadOptions, read_table
from lect.io.columns.cells import as_text, categories
from lect.io.columns.dates import looks_like_dates
from lect.io.columns.label_sets import are_joined, label_matrix
from lect.io.columns.numbers import looks_numeric
from lect.io.paths import atomic_path
from lect.io.roles import usual_column
from lect.workflows.describing import describe_table
from lect.workflows.project.folder import CACHE, Project, read_json, slug, write_json

PAGE_ROWS = 20
_MOST_LABELS, _MOST_SETS, _PROSE_CHARS = 200, 4000, 200


def _base(project: Project, file: str) -> Path:
    return project.path(f"{CACHE}/tables/{slug(file)}.json")


def version(project: Project, file: str) -> dict[str, Any]:
    return {"stamp": project.stamp(file), "reading": project.settings["reading"].get(file, {})}


def make_preview(project: Project, file: str, stamp: str, reading: Mapping[str, Any]) -> None:
    with collect_notes() as notes:
        table = read_table(project.readable(file), (), ReadOptions(**reading))
    cells = pl.DataFrame([as_text(column) for column in table.frame])
    lengths = {column.name: column.str.len_chars().sum() / len(column) for column in cells}
    text = table.text_column or usual_column(table, "text") or max(lengths, key=lengths.__getitem__)
    described = describe_table(table).to_dict()
    with muted():
        for row in described["columns"]:
            column = cells[row["column"]]
            distinct = column.drop_nulls().unique().sort().head(_MOST_SETS)
            is_short = lengths[column.name] < _PROSE_CHARS and len(distinct) > 1
            row["is_number"] = is_short and bool(looks_numeric(distinct).all())
            row["is_multilabel"] = is_short and not row["is_number"] and are_joined(distinct)
            names = (
                label_matrix(distinct)[2] if row["is_multilabel"] else categories(distinct).names
            )
            row["labels"] = names if is_short and len(names) <= _MOST_LABELS else []
            row["is_date"] = is_short and looks_like_dates(distinct)
            row["is_group"] = bool(row["labels"]) or row["is_date"]
    (base := _base(project, file)).parent.mkdir(exist_ok=True)
    with atomic_path(base.with_suffix(".parquet"), is_table=True) as partial:
        cells.write_parquet(partial)
    facts = {"text": text, "lengths": lengths, "notes": notes}
    write_json(
        base, jsonable(described | facts | {"version": {"stamp": stamp, "reading": reading}})
    )


def preview(project: Project, file: str) -> dict[str, Any] | None:
    """None unless the file, as it now is, has been read."""
    found = read_json(_base(project, file))
    return found if found and found["version"] == version(project, file) else None


def forget(project: Project, file: str) -> None:
    for ending in (".json", ".parquet"):
        _base(project, file).with_suffix(ending).unlink(missing_ok=True)


def search(
    project: Project, file: str, text: str, words: str, page: int
) -> tuple[int, pl.DataFrame]:
    """How many rows' texts have all of these words in any case, and one page of those rows."""
    path = _base(project, file).with_suffix(".parquet")
    rows = _loaded(path, path.stat().st_mtime_ns)
    wanted = (pl.col(text).str.contains("(?i)" + pl.escape_regex(word)) for word in words.split())
    found = rows.select(pl.all_horizontal(pl.col(text).is_not_null(), *wanted).arg_true())
    return found.height, rows[found.to_series().slice(page * PAGE_ROWS, PAGE_ROWS)]


@lru_cache(1)
def _loaded(path: Path, modified: int) -> pl.DataFrame:
    return pl.read_parquet(path, glob=False)
