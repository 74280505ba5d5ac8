"""The page of a text classifier or regressor: one text explained, or a table labelled."""

from typing import Any

import polars as pl
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from lect.core.errors import LectError
from lect.io.table import DefaultName, Table
from lect.web.api import Body, checked_text, post
from lect.web.site import Page, Site, render
from lect.web.upload import upload_form, upload_route

_LONGEST_TEXT = 100_000
_MOST_TEXTS = 1000
_EXAMPLES = 4
_QUICK_BYTES = 2000


def build(model: Any, site: Site) -> Page:
    examples = _EXAMPLES * site.settings.shows_training_data
    labels = sorted(model.labels_)
    if labels:
        title = f"Classify a text: {site.name}"
        choice = f"{', '.join(labels[:-1])} or {labels[-1]}?"
        choice = f"Any of {choice}" if model.kind == "text-multilabel" else choice
        blurb = choice if len(choice) < 90 else f"Which of {len(labels)} labels?"
        blurb = f"{blurb[0].upper()}{blurb[1:]} Paste a text, and see which words decide it."
    else:
        title = f"Score a text: {site.name}"
        blurb = f"Paste a text to get its {model.columns_['label']}, and see which words move it."

    thresholds = {}
    if model.kind == "text-classifier" and (positive := model.decision_.positive) is not None:
        thresholds = {"thresholds": {model.labels_[positive]: model.decision_.threshold}}

    def page(request: Request) -> Response:
        return render(
            "classifier.html",
            data={},
            title=title,
            blurb=blurb,
            longest=_LONGEST_TEXT,
            column=model.columns_["text"],
            upload=upload_form(request),
        )

    def explain(request: Request, body: Body) -> Any:
        found = model.explain(body.text("text", _LONGEST_TEXT), examples=examples)
        return {**thresholds, **found.facts, "pieces": found.pieces, "examples": found.examples}

    def is_quick(request: Request) -> bool:
        searches = model.examples_ is not None or model.fitted_.embedding is not None
        return not searches and int(request.headers.get("content-length", 1e9)) <= _QUICK_BYTES

    def predict(request: Request, body: Body) -> Any:
        texts = body.get("texts", list)
        if not 0 < len(texts) <= _MOST_TEXTS or set(map(type, texts)) != {str}:
            raise LectError(f"The field 'texts' must be a list of 1 to {_MOST_TEXTS:,} texts.")
        texts = [checked_text("text", text, _LONGEST_TEXT) for text in texts]
        return {"rows": model.predict_frame(texts)}

    def column(request: Request) -> list[str]:
        return [request.query_params.get("text") or DefaultName(model.columns_["text"])]

    def label(request: Request, table: Table) -> pl.DataFrame:
        return model.predict_table(table, *column(request))  # type: ignore[no-any-return]

    model.explain("A first text, so that no visitor waits for compiling.", examples=examples)
    model.predict_frame(["One more.", ""])
    routes = [
        Route("/", page),
        post("/api/explain", explain, quick=is_quick),
        post("/api/predict", predict),
        upload_route("/api/table", column, label),
    ]
    return Page(title, blurb, routes)
