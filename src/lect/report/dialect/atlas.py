"""The atlas: every question's map and more, in one HTML file."""

import base64
import zlib
from dataclasses import asdict
from typing import Any

import numpy as np
from matplotlib.colors import to_hex
from numpy.typing import NDArray

from lect.core.errors import LectError
from lect.core.messages import progress
from lect.dialect import DialectModel
from lect.dialect.surfaces.regions import DialectRegions, dialect_space, find_regions
from lect.geo import CREDIT
from lect.io.paths import PathLike
from lect.report.dialect import layers
from lect.report.dialect.layers import Layer
from lect.report.dialect.maps import labelled_cities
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
) -> None:
    """Write one offline page: all questions, dialect regions, similar places and weak spots.

    Args:
        model: A fitted `DialectModel`.
        path: The .html file.
        title: The page's title.
        regions: How many dialect regions to draw.
        age: An age or age group, for a model that knows of ages.
        gender: A gender, likewise.

    Example::

        lect.write_atlas(model, "atlas.html")
    """
    fitted, grid, store = model.fitted, model.grid, _Bytes()
    if regions is not None and not 2 <= regions <= len(layers.REGION_COLOURS):
        raise LectError(
            f"<<regions>> must be from 2 to {len(layers.REGION_COLOURS)}, not {regions}."
        )
    surfaces = fitted.locator.surfaces
    found = fitted.regions if regions is None else find_regions(grid, surfaces, regions, model.seed)
    questions = []
    with progress("Drawing the atlas", len(model.questions)) as advance:
        for name in fitted.ranking.kept:
            questions.append(_question(model, name, store, age=age, gender=gender))
            advance()
    space = dialect_space(surfaces)
    low, high = space.min(axis=0), space.max(axis=0)
    weakness = layers.weakness_layer(model)
    scale = _MAP_INCHES / max(grid.width, grid.height)
    data = {
        "grid": grid.to_dict(),
        "places": grid.places,
        "labels": labelled_cities(grid, scale),
        "cityCells": grid.city_cell.tolist(),
        "colours": {"land": layers.LAND, "beyond": layers.BEYOND},
        "ramps": {"warm": _stops(layers.WARM), "cool": _stops(layers.COOL)},
        "questions": questions,
        "opacity": store.add(model.opacity()),
        "regions": _layer(layers.regions_layer(model, found), store),
        "regionOf": found.of_cell.tolist(),
        "space": store.add(((space - low) / (high - low + 1e-12)).T),
        "spaceRanges": (high - low).tolist(),
        "weakness": _layer(weakness, store),
        "errors": [float(f"{error:.2g}") for error in weakness.values["error_km"]],
        "bytes": store.encoded(),
    }
    about = f"{model.account_.respondents:,} respondents, {len(questions):,} questions"
    Report(title, f"{about}. {model.source}" if model.source else about).template(
        "dialect_atlas.html",
        data=data,
        regions=_region_rows(model, found),
        accuracy=model.evaluation_.summary(),
        credit=CREDIT,
    ).save(path)


def _stops(ramp: Any) -> list[str]:
    return [to_hex(colour) for colour in ramp(np.arange(256))]


def _layer(layer: Layer, store: _Bytes) -> dict[str, Any]:
    return {
        "subtitle": layer.subtitle,
        "colours": store.add(layer.colours.T),
        "swatches": layer.swatches,
        "ticks": list(layer.scale.ticks.values()) if layer.scale else [],
    }


def _question(model: DialectModel, name: str, store: _Bytes, **group: Any) -> dict[str, Any]:
    question, shares = model.questions[name], model.shares(name, **group)
    overall, shown = (
        layers.overall_shares(model, name),
        layers.coloured_answers(model, name, shares),
    )
    colours = dict(zip(shown, layers.ANSWER_COLOURS, strict=False))
    answers = [
        {
            "text": question.answers[answer],
            "overall": round(float(overall[answer]), 4),
            "colour": colours.get(int(answer)),
            "top": (top := layers.scale_top(shares[answer])),
            "shares": store.add(shares[answer] / top),
        }
        for answer in np.argsort(-overall, kind="stable")
        if overall[answer] > 0
    ]
    return {
        **_layer(layers.question_layer(model, name, **group), store),
        "text": question.text,
        "opacity": store.add(model.opacity(name)),
        "answers": answers,
    }


def _region_rows(model: DialectModel, regions: DialectRegions) -> list[dict[str, Any]]:
    """Each region with the answers that most set it apart."""
    surfaces, rows = model.fitted.locator.surfaces, []
    for index, name in enumerate(regions.names):
        here = np.flatnonzero(regions.of_cell == index)
        shares = np.average(np.exp(surfaces.log_shares[:, here]), 1, surfaces.density[here])
        typical = np.argsort(surfaces.overall - shares, kind="stable")[:_TYPICAL_ANSWERS]
        clues = [asdict(surfaces.clue(answer, shares[answer])) for answer in typical]
        share = float(surfaces.density[here].sum())
        rows.append(
            {"name": name, "colour": layers.REGION_COLOURS[index], "share": share, "clues": clues}
        )
    return rows
