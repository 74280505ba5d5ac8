"""What a map shows: a colour for each cell, with the legend that explains it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, to_hex, to_rgb

from lect.core.arrays import Floats
from lect.dialect import DialectModel, Location
from lect.dialect.evaluation import km
from lect.dialect.surfaces.regions import DialectRegions

LAND, BEYOND, REST = "#f1efea", "#f6f5f2", "#8d939c"
# Okabe and Ito's colours, in an order that keeps the first few furthest apart.
ANSWER_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#f0d030", "#cc79a7", "#56b4e9")
# Paul Tol's muted colours and one more, which stay distinct side by side.
REGION_COLOURS = (
    *("#88ccee", "#cc6677", "#ddcc77", "#44aa99", "#332288", "#aa4499", "#117733", "#ee8866"),
    *("#882255", "#999933", "#6699cc", "#bbbbbb"),
)
# Each ramp darkens steadily, so that it reads without colour too.
WARM = LinearSegmentedColormap.from_list(
    "warm", ["#fdf8ec", "#fbd99a", "#f59b52", "#d9502f", "#9c1c3a", "#4d0a36"]
)
COOL = LinearSegmentedColormap.from_list(
    "cool", ["#f7faf3", "#cbe8d0", "#7cc7c0", "#3692ba", "#205ba0", "#16265f"]
)
_LEAST_PEAK = 0.12
"""An answer gets a colour of its own if it reaches this share somewhere."""
_SHARPNESS = 3


@dataclass(frozen=True)
class ColourScale:
    ramp: Any
    ticks: dict[float, str]
    """Labels by position along the ramp, from 0 to 1."""


@dataclass(frozen=True)
class Layer:
    title: str
    subtitle: str
    colours: Floats
    """Red, green and blue for each cell."""
    swatches: list[tuple[str, str]] = field(default_factory=list)
    """Labels with their colours."""
    scale: ColourScale | None = None
    values: dict[str, Floats] = field(default_factory=dict)
    """The numbers behind the colours, by name."""
    faded: bool = True


def fade(colours: Floats, opacity: Floats) -> Floats:
    return np.asarray(to_rgb(LAND) + (colours[:, :3] - to_rgb(LAND)) * opacity[:, None])


def scale_top(shares: Floats) -> float:
    """The round share at which one answer's colour scale ends."""
    return next(
        top for top in (0.02, 0.04, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0) if top >= min(shares.max(), 1)
    )


def overall_shares(model: DialectModel, question: str) -> Floats:
    counts = model.fitted.counts[model.questions.span(model.questions.position(question))]
    return np.asarray(counts / max(counts.sum(), 1))


def _among(group: dict[str, Any], model: DialectModel) -> str:
    traits = {effect.trait.name: effect.trait for effect in model.fitted.effects}
    names = [
        f"{name}: {traits[name].groups[traits[name].code(value)]}"
        for name, value in group.items()
        if value is not None
    ]
    return f" ({', '.join(names)})" if names else ""


def answer_layer(model: DialectModel, name: str, answer: Any, **group: Any) -> Layer:
    question, shares = model.questions[name], model.surface(name, answer, **group)
    wording, top = question.answers[question.index(answer)], scale_top(shares)
    return Layer(
        question.text,
        f"The share of people who answer “{wording}”{_among(group, model)}",
        fade(WARM(shares / top), model.opacity(name)),
        scale=ColourScale(WARM, {at: f"{at * top:.0%}" for at in (0, 0.5, 1)}),
        values={wording: shares},
    )


def coloured_answers(model: DialectModel, name: str, shares: Floats) -> list[int]:
    """The answers that get a colour: those that peak highest, from the commonest down."""
    peaks = (shares * model.opacity(name)).max(axis=1)
    highest = np.argsort(-peaks, kind="stable")[: len(ANSWER_COLOURS)]
    shown = [int(a) for rank, a in enumerate(highest) if rank < 2 or peaks[a] >= _LEAST_PEAK]
    overall = overall_shares(model, name)
    return sorted(shown, key=lambda answer: -overall[answer])


def question_layer(model: DialectModel, name: str, **group: Any) -> Layer:
    """Each place takes the colours of its commonest answers, deeper where one of them dominates."""
    question, shares = model.questions[name], model.shares(name, **group)
    shown = coloured_answers(model, name, shares)
    palette = np.tile(to_rgb(REST), (len(shares), 1))
    palette[shown] = [to_rgb(colour) for colour in ANSWER_COLOURS[: len(shown)]]
    weights = shares**_SHARPNESS
    blend = weights.T @ palette / weights.sum(axis=0)[:, None]
    depth = np.clip(0.1 + 1.05 * shares.max(axis=0), 0.35, 0.95)[:, None]
    swatches = [(question.answers[answer], to_hex(palette[answer])) for answer in shown]
    if not np.isin(shares.argmax(axis=0), shown).all():
        swatches.append(("another answer", REST))
    return Layer(
        question.text,
        f"The commonest answers, deeper where more people agree{_among(group, model)}",
        fade(1 - (1 - blend) * depth, model.opacity(name)),
        swatches,
        values=dict(zip(question.answers, shares, strict=True)),
    )


def regions_layer(model: DialectModel, regions: DialectRegions) -> Layer:
    colours = REGION_COLOURS[: len(regions.names)]
    # A slight blur takes the cells' steps out of the borders.
    members = model.grid.blur(np.eye(len(colours))[:, regions.of_cell], 0.9) ** 2
    blend = members.T @ np.array([to_rgb(c) for c in colours]) / members.sum(axis=0)[:, None]
    return Layer(
        "Dialect regions",
        "Places whose answers are alike, each named after its largest town",
        fade(blend, 0.85 * model.opacity()),
        list(zip(regions.names, colours, strict=True)),
    )


def weakness_layer(model: DialectModel) -> Layer:
    errors = np.maximum(model.fitted.error_km, model.grid.cell_km / 4)
    low, high = np.quantile(errors, [0.005, 0.98]) * (0.95, 1.05)
    return Layer(
        "Where the locator is weak",
        "The typical error for held-out respondents from each place, from all their answers",
        WARM(np.log(errors / low) / np.log(high / low))[:, :3],
        scale=ColourScale(
            WARM, {at: km(float(f"{low * (high / low) ** at:.2g}")) for at in (0, 0.5, 1)}
        ),
        values={"error_km": errors},
        faded=False,
    )


def location_layer(location: Location) -> Layer:
    grid = location.grid
    height = grid.blur((location.posterior / grid.area_km2)[None], 0.8)[0]
    return Layer(
        f"Probably from near {location.place}",
        f"From {location.answered} answers. The line surrounds the 80% region",
        WARM((height / height.max()) ** 0.4)[:, :3],
        scale=ColourScale(WARM, {0: "less likely", 1: "more likely"}),
        faded=False,
    )
