"""What a map shows: a colour for each cell, with the legend that explains it."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.colors import to_rgb

from lect.core.arrays import Floats
from lect.core.errors import LectError
from lect.dialect import DialectModel, Location, SiteAnswers
from lect.dialect.evaluation import km
from lect.dialect.fitted import LEAST_OPACITY
from lect.dialect.sites import cell_distances, classical_scaling
from lect.dialect.surfaces.legend import LegendEntry
from lect.dialect.surfaces.regions import DialectRegions, find_regions
from lect.dialect.survey.ratings import mean_rating, step_values
from lect.geo.sphere import unit_vectors
from lect.report.dialect.colours import (
    COOL,
    REGION_COLOURS,
    USUAL,
    WARM,
    ZERO,
    Palette,
    fade,
    ramp,
    shades,
)

_SHARPNESS = 4
_SHARE_TOPS = (0.02, 0.04, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0)


@dataclass(frozen=True)
class ColourScale:
    stops: list[str]
    ticks: dict[float, str]
    """Labels by position along the ramp, from 0 to 1."""


@dataclass(frozen=True)
class Pies:
    """Sites with their raw answers."""

    sites: SiteAnswers
    counts: Floats
    """A row per site and a column per slice."""
    colours: Floats
    """Red, green and blue by site and slice."""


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
    pies: Pies | None = None


def scale_top(shares: Floats) -> float:
    """The round share at which one answer's colour scale ends."""
    return next(top for top in _SHARE_TOPS if top >= min(shares.max(), 1))


def overall_shares(model: DialectModel, question: str) -> Floats:
    counts = model.fitted.counts[model.questions.span(model.questions.position(question))]
    return np.asarray(counts / max(counts.sum(), 1))


def legend(
    model: DialectModel, name: str, palette: Palette = USUAL
) -> list[tuple[LegendEntry, str]]:
    """A question's entries with their colours."""
    entries = model.fitted.legends[model.questions.position(name)]
    return list(zip(entries, palette.for_entries(entries, model.questions[name]), strict=True))


def answer_stops(
    model: DialectModel, name: str, answer: int, palette: Palette = USUAL
) -> list[str]:
    """One answer's scale runs through the colour that it has among the others."""
    named = Palette(by_answer=palette.by_answer)
    own = (
        shades(colour) for entry, colour in legend(model, name, named) if answer in entry.answers
    )
    return palette.stops(next(own, WARM))


def _among(group: dict[str, Any], model: DialectModel) -> str:
    traits = {effect.trait.name: effect.trait for effect in model.fitted.effects}
    names = [
        f"{name}: {traits[name].groups[traits[name].code(value)]}"
        for name, value in group.items()
        if value is not None
    ]
    return f" ({', '.join(names)})" if names else ""


def _dots(sites: SiteAnswers, sizes: Floats, levels: Floats, stops: list[str]) -> Pies:
    return Pies(sites, sizes[:, None], ramp(stops)(np.clip(levels, 0.0, 1.0))[:, None, :3])


def answer_layer(
    model: DialectModel,
    name: str,
    answer: Any,
    palette: Palette = USUAL,
    sites: SiteAnswers | None = None,
    **group: Any,
) -> Layer:
    question, shares = model.questions[name], model.surface(name, answer, **group)
    index, top, pies = question.index(answer), scale_top(shares), None
    wording, stops = question.answers[index], answer_stops(model, name, index, palette)
    if sites is not None:
        counts = sites.counts(question.id)
        colours = np.broadcast_to([to_rgb(stops[-2]), (1, 1, 1)], (len(sites), 2, 3))
        pies = Pies(sites, np.c_[counts[:, index], counts.sum(axis=1) - counts[:, index]], colours)
    what = (
        "give any of the rarer answers, pooled"
        if index == question.other
        else f"answer “{wording}”"
    )
    return Layer(
        plain(question.text),
        f"The share of people who {what}{_among(group, model)}",
        fade(ramp(stops)(shares / top), model.opacity(name)),
        scale=ColourScale(stops, {at: f"{at * top:.0%}" for at in (0, 0.5, 1)}),
        values={f"share: {wording}": shares},
        pies=pies,
    )


def question_layer(
    model: DialectModel,
    name: str,
    palette: Palette = USUAL,
    sites: SiteAnswers | None = None,
    **group: Any,
) -> Layer:
    """Each place takes the colours of its commonest answers, deeper where one of them dominates.

    Answers outside the legend, such as the pooled rest, only leave a place paler.
    """
    question, shares = model.questions[name], model.shares(name, **group)
    values = {f"share: {a}": row for a, row in zip(question.answers, shares, strict=True)}
    if question.ordered and len(question.answers) > 2:
        return _rating_layer(model, name, palette, sites, values, **group)
    shown = legend(model, name, palette)
    members = np.zeros((len(shown), len(shares)))
    for row, (entry, _) in enumerate(shown):
        members[row, entry.answers] = 1
    inks = np.array([to_rgb(colour) for _, colour in shown]).reshape(-1, 3)
    weights = (members @ shares) ** _SHARPNESS
    blend = weights.T @ inks / np.maximum(weights.sum(axis=0), 1e-300)[:, None]
    lead = (members @ shares).max(axis=0, initial=0)
    depth = np.minimum(np.clip(0.1 + 1.05 * lead, 0.35, 0.95), 2 * lead)
    # Opposite colours mix to grey, which would read as no data, so such places are paler.
    vivid = weights.T @ np.ptp(inks, axis=1) / np.maximum(weights.sum(axis=0), 1e-300)
    depth = (depth * np.clip((np.ptp(blend, axis=1) + 0.05) / (0.7 * vivid + 0.05), 0, 1))[:, None]
    pies = None
    if sites is not None:
        counts = sites.counts(question.id)
        slices = np.c_[counts @ members.T, counts @ (1 - members.sum(axis=0))]
        pies = Pies(sites, slices, np.broadcast_to([*inks, (1, 1, 1)], (*slices.shape, 3)))
    has_families = any(len(entry.answers) > 1 for entry, _ in shown)
    what = "forms, each with those like it" if has_families else "answers"
    return Layer(
        plain(question.text),
        f"The commonest {what}, deeper where more people agree{_among(group, model)}",
        fade(to_rgb(ZERO) + (blend - to_rgb(ZERO)) * depth, model.opacity(name)),
        [(entry.name, colour) for entry, colour in shown],
        values=values,
        pies=pies,
    )


def _rating_layer(
    model: DialectModel,
    name: str,
    palette: Palette,
    sites: SiteAnswers | None,
    values: dict[str, Floats],
    **group: Any,
) -> Layer:
    question, stops = model.questions[name], palette.stops(COOL)
    means, steps = mean_rating(question, model.shares(name, **group)), step_values(question)
    low, high = np.nanmin(steps), np.nanmax(steps)
    ends = [question.answers[index] for index in (np.nanargmin(steps), np.nanargmax(steps))]
    pies = None
    if sites is not None:
        counts = sites.counts(question.id)
        levels = (mean_rating(question, counts.T) - low) / (high - low)
        pies = _dots(sites, counts.sum(axis=1), levels, stops)
    return Layer(
        plain(question.text),
        f"The mean rating{_among(group, model)}",
        fade(ramp(stops)((means - low) / (high - low)), model.opacity(name)),
        scale=ColourScale(stops, dict(zip((0, 1), ends, strict=True))),
        values={**values, "mean rating": means},
        pies=pies,
    )


def plain(text: str) -> str:
    """A question without the stars that give italics on a page.

    >>> plain("Say *caramel*, or 2*3*4")
    'Say caramel, or 2*3*4'
    """
    return re.sub(r"(?<!\S)\*([^*\s][^*]*)\*(?!\w)", r"\1", text)


def chosen_regions(model: DialectModel, count: int | None) -> DialectRegions:
    if count is None:
        return model.fitted.regions
    if not 2 <= count <= len(REGION_COLOURS):
        raise LectError(f"<<regions>> must be from 2 to {len(REGION_COLOURS)}, not {count}.")
    return find_regions(model.grid, model.fitted.locator.surfaces, count, model.seed)


def regions_layer(model: DialectModel, regions: DialectRegions, palette: Palette = USUAL) -> Layer:
    usual = (colour for colour in REGION_COLOURS if colour not in palette.colours)
    colours = [*palette.colours, *usual][: len(regions.names)]
    # A slight blur takes the cells' steps out of the borders.
    members = model.grid.blur(np.eye(len(colours))[:, regions.of_cell], 0.9) ** 2
    blend = members.T @ np.array([to_rgb(c) for c in colours]) / members.sum(axis=0)[:, None]
    return Layer(
        "Dialect regions",
        "Places whose answers are alike, each named after a city at its core",
        fade(1 - 0.9 * (1 - blend), model.opacity()),
        list(zip(regions.names, colours, strict=True)),
    )


def scaling_layer(model: DialectModel, sites: SiteAnswers | None = None) -> Layer:
    """The first three dimensions of the places' distances, as red, green and blue."""
    from scipy.spatial import cKDTree

    surfaces = model.fitted.locator.surfaces
    apart = (
        cell_distances(model.questions, surfaces.zone_log_shares)
        if sites is None
        else sites.distance_matrix
    )
    points, fit = classical_scaling(apart)
    low, high = np.quantile(points, [0.01, 0.99], axis=0)
    # A dimension that holds little isn't stretched into a full range of colour.
    reach = np.maximum(high - low, (high - low).max() / 2) + 1e-12
    levels = np.clip(0.55 + 0.85 * (points - (low + high) / 2) / reach, 0.05, 1)
    if sites is None:
        colours, pies = surfaces.zones.spread(levels.T).T, None
    else:
        colours = levels[cKDTree(unit_vectors(sites.lat, sites.lon)).query(model.grid.vectors)[1]]
        pies = Pies(sites, np.ones((len(sites), 1)), levels[:, None])
    basis = "the smoothed shares" if sites is None else f"{len(sites):,} sites' answers"
    return Layer(
        "The dialect continuum",
        f"Like colours, like answers. Multidimensional scaling of {basis}; its three dimensions "
        f"correlate with the distances at r = {fit:.2f}",
        fade(colours, model.opacity()),
        pies=pies,
    )


def weakness_layer(model: DialectModel) -> Layer:
    errors = np.maximum(model.fitted.error_km, model.grid.cell_km / 4)
    low, high = np.quantile(errors, [0.005, 0.98]) * (0.95, 1.05)
    colours = ramp(WARM)(np.log(errors / low) / np.log(high / low))
    ticks = {at: km(float(f"{low * (high / low) ** at:.2g}")) for at in (0, 0.5, 1)}
    return Layer(
        "Where the locator is weak",
        "The typical error for held-out respondents from each place, from all their answers",
        fade(colours, np.minimum(1, 3 * model.opacity() - 2 * LEAST_OPACITY)),
        scale=ColourScale(WARM, ticks),
        values={"error_km": errors},
    )


def location_layer(location: Location) -> Layer:
    grid = location.grid
    height = grid.blur((location.posterior / grid.area_km2)[None], 0.8)[0]
    return Layer(
        f"Probably from near {location.place}",
        f"From {location.answered} answers. The line surrounds the 80% region",
        ramp(WARM)((height / height.max()) ** 0.4)[:, :3],
        scale=ColourScale(WARM, {0: "less likely", 1: "more likely"}),
        faded=False,
    )
