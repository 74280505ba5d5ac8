"""CLDF structure datasets and wordlists (Forkel et al. 2018)."""

import json
import re
from pathlib import Path
from typing import Any

import polars as pl

from lect.core.errors import LectError
from lect.dialect.layouts.pivot import widened
from lect.dialect.survey.questions import is_gap
from lect.io import PathLike, ReadOptions, Table, read_table
from lect.io.columns.cells import as_text
from lect.io.paths import read_text
from lect.io.table import Variable

_FILES = {
    "ValueTable": "values.csv",
    "FormTable": "forms.csv",
    "LanguageTable": "languages.csv",
    "ParameterTable": "parameters.csv",
    "CodeTable": "codes.csv",
}
_COLUMNS = {
    "id": "ID",
    "name": "Name",
    "description": "Description",
    "languageReference": "Language_ID",
    "parameterReference": "Parameter_ID",
    "codeReference": "Code_ID",
    "value": "Value",
    "form": "Form",
    "latitude": "Latitude",
    "longitude": "Longitude",
}
_LONGEST_SYMBOL = 2


def read_cldf(path: PathLike) -> Table | None:
    """A dataset, given by its folder, its metadata or its table of values. Else None."""
    given = Path(path)
    folder = given if given.is_dir() else given.parent
    folder = folder / "cldf" if given.is_dir() and (folder / "cldf").is_dir() else folder
    is_metadata = given.name.endswith("-metadata.json")
    described = [given] if is_metadata else sorted(folder.glob("*-metadata.json"))
    if not (given.is_dir() or is_metadata or given.name in ("values.csv", "forms.csv")):
        return None
    dataset = _Dataset(folder, described[0] if described else None)
    forms_first = given.name == "forms.csv" or not dataset.has("ValueTable")
    main = "FormTable" if forms_first else "ValueTable"
    if not dataset.has(main) or not dataset.has("LanguageTable"):
        if is_metadata:
            raise LectError(
                f"{path} needs its tables of languages and of values or forms beside it."
            )
        return None
    return _joined(dataset, main, str(path))


class _Dataset:
    def __init__(self, folder: Path, metadata: Path | None) -> None:
        self.folder, self.files = folder, dict(_FILES)
        self.names: dict[str, dict[str, str]] = {}
        try:
            about = json.loads(read_text(metadata)) if metadata else {}
            for table in about.get("tables", ()):
                kind = (table.get("dc:conformsTo") or "").rpartition("#")[2]
                self.files[kind] = Path(table["url"]).name
                self.names[kind] = {
                    (column.get("propertyUrl") or "").rpartition("#")[2]: column["name"]
                    for column in table["tableSchema"]["columns"]
                }
            citation = about.get("dc:bibliographicCitation") or about.get("dc:title") or ""
            self.credit = " ".join(
                re.sub(r"\(Available online.*", "", citation, flags=re.S).split()
            )
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise LectError(f"{metadata} is not valid CLDF metadata ({error!r}).") from error

    def has(self, kind: str) -> bool:
        return (self.folder / self.files[kind]).is_file()

    def read(
        self, kind: str, needed: tuple[str, ...], optional: tuple[str, ...] = ()
    ) -> pl.DataFrame:
        """Columns by their terms in the CLDF ontology."""
        terms, names = (*needed, *optional), _COLUMNS | self.names.get(kind, {})
        if not self.has(kind):
            return pl.DataFrame(schema=dict.fromkeys(terms, pl.String))
        options = ReadOptions(header_row=1, footer_rows=0, verbatim=True)
        table = read_table(self.folder / self.files[kind], (), options)
        found = {t: table.find(names[t]) if t in needed else table.match(names[t]) for t in terms}
        blank = pl.Series([None] * len(table), dtype=pl.String)
        return pl.DataFrame({t: as_text(table.frame[n]) if n else blank for t, n in found.items()})


def _joined(dataset: _Dataset, main: str, source: str) -> Table:
    term = "form" if main == "FormTable" else "value"
    references = ("languageReference", "parameterReference")
    values = dataset.read(main, (*references, term), ("codeReference",))
    codes = dataset.read("CodeTable", ("id",), ("name", "description"))
    labels = {code: _label(name, description) for code, name, description in codes.iter_rows()}
    answers = [
        None if value is None or is_gap(value) else labels.get(code) or value
        for value, code in values.select(term, "codeReference").iter_rows()
    ]
    values = values.with_columns(answer=pl.Series(answers, dtype=pl.String))
    wide = widened(values, [references[0]], references[1], "answer")
    languages = dataset.read("LanguageTable", ("id", "latitude", "longitude"), ("name",))
    places = wide.select(id=references[0]).join(
        languages.unique("id"), "id", "left", maintain_order="left"
    )
    frame = places.select(place=pl.coalesce("name", "id"), lat="latitude", lon="longitude")
    wordings: dict[str, Any] = dict(dataset.read("ParameterTable", ("id",), ("name",)).iter_rows())
    coded = values.filter(pl.col("codeReference").is_in(list(labels))).drop_nulls("answer")
    listed = dict(coded.group_by(references[1]).agg(pl.col("answer").unique().sort()).iter_rows())
    order = {label: rank for rank, label in enumerate(dict.fromkeys(labels.values()))}
    cells = wide.drop(references[0])
    variables = {
        name: Variable(
            wordings.get(name) or "",
            categories=tuple(sorted(listed.get(name, ()), key=lambda label: order.get(label, 0))),
        )
        for name in cells.columns
    }
    frame = frame.rename({name: f"{name} of language" for name in frame.columns if name in cells})
    details = {"credit": dataset.credit, "questions": cells.columns, "wordlist": term == "form"}
    return Table(frame.hstack(cells), source, details, variables)


def _label(name: str | None, description: str | None) -> str | None:
    """A name such as "A" says nothing on a map."""
    return description if description and len(name or "") <= _LONGEST_SYMBOL else name
