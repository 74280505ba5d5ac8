"""The page of a table model: a form for one row, its prediction, and the donors behind it."""

import threading
from typing import Any

import polars as pl
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from lect.core.errors import LectError, quoted
from lect.core.messages import muted
from lect.core.results import format_cell
from lect.io import Table
from lect.tabular.schema.columns import Column
from lect.web.api import Body, checked_text, post
from lect.web.site import Page, Site, render
from lect.web.upload import upload_form, upload_route

_DONORS = 8
_MOST_CHOICES = 60
_LONGEST_CELL = 1000


def build(model: Any, site: Site) -> Page:
    fills = model.role == "transformer"
    shows_data = site.settings.shows_training_data
    fields = [_field(column, shows_data) for column in model.columns_]
    scoring = threading.Lock()  # a column's first interval is calibrated when it is asked for
    task = "Fill a missing value" if fills else f"Predict {model.target_.name.replace('_', ' ')}"
    title = task if task.lower().endswith(f" {site.name}") else f"{task}: {site.name}"
    blurb = "Fill in what you know, and the most similar rows of a table supply the rest."

    def page(request: Request) -> Response:
        shown = {"title": title, "blurb": blurb, "fields": fields, "fills": fills}
        return render("table.html", data={}, upload=upload_form(request), **shown)

    def explain(request: Request, body: Body) -> Any:
        row = {name: _cell(name, value) for name, value in body.get("row", dict).items()}
        column = [body.text("column", _LONGEST_CELL)] if fills else []
        with scoring:
            found = model.explain(row, *column, donors=_DONORS * shows_data)
        donors = {"columns": found.donors.columns, "rows": found.donors.rows()}
        return {**found.to_dict(), "donors": donors if shows_data else None}

    def extend(request: Request, table: Table) -> pl.DataFrame:
        predicted: pl.DataFrame = model.predict_table(table)
        return predicted

    with muted():
        row = {
            c.name: c.categories[0] if c.categorical else c.range[0]
            for c in model.columns_
            if c.categories or c.range
        }
        for name in {column.categorical: column.name for column in model.columns_}.values():
            model.explain(row, *[name] * fills)
        if not fills:
            model.predict_frame([row])
    names = model.column_names_
    routes = [
        Route("/", page),
        post("/api/explain", explain),
        upload_route("/api/table", lambda request: names, extend),
    ]
    return Page(title, blurb, routes)


def _field(column: Column, shows_data: bool) -> dict[str, Any]:
    """A column's extremes, and a long list of its values, would give single rows away."""
    choices = list(column.categories) if column.kind == "ordered" else sorted(column.categories)
    hint = "YYYY-MM-DD" if column.kind == "date" else ""
    if shows_data and column.range and not column.categorical:
        hint = " to ".join(
            f"{end:g}" if isinstance(end, float) else format_cell(end) for end in column.range
        )
    return {
        "name": column.name,
        "choices": choices if len(choices) <= _MOST_CHOICES else [],
        "hint": hint,
        "keypad": column.kind == "number" and (column.low or 0) >= 0,
    }


def _cell(name: str, value: Any) -> str | float | None:
    if isinstance(value, dict | list):
        raise LectError(f"The value of {quoted(name)} must be text, a number or null.")
    if value is None or isinstance(value, float):
        return value
    return checked_text(name, str(value), _LONGEST_CELL) or None
