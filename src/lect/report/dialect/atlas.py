"""The atlas: every question's map and more, in one HTML file."""

import base64
import zlib
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lect.core.messages import progress
from lect.dialect import DialectModel, SiteAnswers
from lect.dialect.surfaces.regions import DialectRegions, dialect_space
from lect.geo import CREDIT
from lect.io.paths import PathLike
from lect.report.dialect import colours, layers
from lect.report.dialect.layers import Layer
from lect.report.dialect.view import data_view, labels_for
from lect.report.page import Report

_MAP_INCHES = 8.0
_TYPICAL_ANSWERS = 3


class _Bytes:
    """Arrays of bytes, packed end to end for the page."""

    def __init__(self) -> None:
        self.packed = bytearray()

    def add(self, fractions: NDArray[Any]) -> int:
        """Store values from 0 to 1, and give where they start."""
        start = len(self.packed)
        self.packed += np.round(255 * np.clip(fractions, 0, 1)).astype(np.uint8).tobytes()
        return start

    def encoded(self) -> str:
        # Neighbouring cells are alike, so their differences compress well.
        steps = np.diff(np.frombuffer(self.packed, np.uint8), prepend=np.uint8(0))
        return base64.b64encode(zlib.compress(steps.tobytes())).decode()


def write_atlas(
    model: DialectModel,
    path: PathLike,
    *,
    title: str = "Dialect atlas",
    regions: int | None = None,
    age: Any = None,
    gender: Any = None,
    sites: SiteAnswers | None = None,
) -> None:
    """Write one offline page: all questions, regions, the continuum, like places, weak spots.

    Args:
        model: A fitted `DialectModel`.
        path: The .html file.
        title: The page's title.
        regions: How many dialect regions to draw.
        age: An age or age group, for a model that knows of ages.
        gender: A gender, likewise.
        sites: What `model.site_answers` gives. The page then holds and shows each site's commonest
            answers, and scales the sites' own distances.

    Example::

        lect.write_atlas(model, "atlas.html")
    """
    fitted, grid, store = model.fitted, model.grid, _Bytes()
    surfaces, found = fitted.locator.surfaces, layers.chosen_regions(model, regions)
    questions = []
    with progress("Drawing the atlas", len(model.questions)) as advance:
        for name in fitted.ranking.kept:
            questions.append(_question(model, name, store, sites, age=age, gender=gender))
            advance()
    space = dialect_space(surfaces)
    low, high = space.min(axis=0), space.max(axis=0)
    weakness = layers.weakness_layer(model)
    view = data_view(grid, model.opacity())
    scale = _MAP_INCHES / max(view.width, view.height)
    data = {
        "grid": grid.to_dict(),
        "places": grid.places,
        "box": view.box,
        "labels": labels_for(grid, view, scale, None),
        "cityCells": grid.city_cell.tolist(),
        "colours": {"noData": colours.NO_DATA, "water": colours.WATER, "cool": colours.COOL},
        "sites": sites and _positions(model, sites),
        "continuum": _layer(layers.scaling_layer(model, sites), store),
        "questions": questions,
        "opacity": store.add(colours.strength(model.opacity())),
        "regions": _layer(layers.regions_layer(model, found), store),
        "regionOf": found.of_cell.tolist(),
        "space": store.add(((space - low) / (high - low + 1e-12)).T),
        "spaceRanges": (high - low).tolist(),
        "weakness": _layer(weakness, store),
        "errors": [float(f"{error:.2g}") for error in weakness.values["error_km"]],
        "bytes": store.encoded(),
    }
    about = f"{model.account_.respondents:,} respondents, {len(questions):,} questions"
    report = Report(title, f"{about}. {model.source}" if model.source else about)
    report.callouts(model.evaluation_.warnings).template(
        "dialect_atlas.html",
        data=data,
        regions=_region_rows(model, found),
        accuracy=model.evaluation_.findings,
        credit=CREDIT,
    ).save(path)


def _positions(model: DialectModel, sites: SiteAnswers) -> list[Any]:
    """Off the page for a site that is off the map."""
    from lect.geo.projection import points_to_page

    return list(
        np.nan_to_num(points_to_page(model.grid, sites.lat, sites.lon), nan=-99).round(2).tolist()
    )


def _layer(layer: Layer, store: _Bytes) -> dict[str, Any]:
    dots = None
    if pies := layer.pies:
        commonest = pies.colours[np.arange(len(pies.counts)), pies.counts.argmax(axis=1)]
        dots = store.add(np.c_[commonest, pies.counts.any(axis=1)])
    return {
        "subtitle": layer.subtitle,
        "colours": store.add(layer.colours.T),
        "swatches": layer.swatches,
        "scale": layer.scale
        and {"stops": layer.scale.stops, "ticks": [*layer.scale.ticks.values()]},
        "dots": dots,
    }


def _question(
    model: DialectModel, name: str, store: _Bytes, sites: SiteAnswers | None, **group: Any
) -> dict[str, Any]:
    question, shares = model.questions[name], model.shares(name, **group)
    overall = layers.overall_shares(model, name)
    layer = layers.question_layer(model, name, sites=sites, **group)
    shown = [] if layer.scale else layers.legend(model, name)
    inks = {answer: colour for entry, colour in shown for answer in entry.answers}
    order = range(len(overall)) if question.ordered else np.argsort(-overall, kind="stable")
    answers = [
        {
            "text": question.answers[answer],
            "overall": round(float(overall[answer]), 4),
            "colour": inks.get(int(answer)),
            "stops": layers.answer_stops(model, name, int(answer)),
            "pooled": bool(answer == question.other),
            "top": (top := layers.scale_top(shares[answer])),
            "shares": store.add(shares[answer] / top),
        }
        for answer in sorted(order, key=lambda index: index == question.other)
        if overall[answer] > 0
    ]
    return {
        **_layer(layer, store),
        "id": question.id,
        "text": question.text,
        "opacity": store.add(colours.strength(model.opacity(name))),
        "answers": answers,
    }


def _region_rows(model: DialectModel, regions: DialectRegions) -> list[dict[str, Any]]:
    """Each region with the answers that most set it apart."""
    surfaces, rows = model.fitted.locator.surfaces, []
    for index, name in enumerate(regions.names):
        here = np.flatnonzero(regions.of_cell == index)
        shares = np.average(np.exp(surfaces.log_shares[:, here]), 1, surfaces.density[here])
        typical = np.lexsort((surfaces.overall - shares, model.questions.is_other))[
            :_TYPICAL_ANSWERS
        ]
        clues = [asdict(surfaces.clue(answer, shares[answer])) for answer in typical]
        clues = [clue | {"question": layers.plain(clue["question"])} for clue in clues]
        share = float(surfaces.density[here].sum())
        rows.append(
            {"name": name, "colour": colours.REGION_COLOURS[index], "share": share, "clues": clues}
        )
    return rows
