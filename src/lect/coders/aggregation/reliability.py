"""The wisdom of the crowd: how reliable a merged label is, by the number of coders per item."""

from dataclasses import replace

import numpy as np
import polars as pl

from lect.coders.aggregation import dawid_skene
from lect.coders.agreement.alpha import alpha
from lect.coders.codes import Codes
from lect.core.arrays import Floats, Integers
from lect.core.hashing import mix

PANEL_SIZES = (1, 3, 5, 7, 9, 11, 15)
_PANELS = 20_000
_FEWEST_ITEMS = 30
_MOST_LABELS = 100


def crowd_curve(codes: Codes, fit: dawid_skene.DawidSkeneFit | None = None) -> pl.DataFrame:
    """Alpha between the labels of two separate panels of coders, by the panels' size.

    `observed` splits the real coders of items that have enough; `projected` goes further.
    A panel's label is its majority, or its mean for quantities.
    """
    random = np.random.default_rng(codes.seed)
    if codes.scale.measured:
        single, sizes = max(alpha(codes, "interval"), 0), np.array(PANEL_SIZES)
        projected = list(sizes * single / (1 + (sizes - 1) * single))  # Spearman and Brown
    elif len(codes.scale.names) <= _MOST_LABELS and dawid_skene.fits_in_memory(codes):
        drawn = _simulated_codes(fit or dawid_skene.blend(replace(codes, gold=None)), random)
        projected = [_between_panels(codes, drawn[:, : 2 * size], random) for size in PANEL_SIZES]
    else:
        return pl.DataFrame()
    observed = np.array([_observed(codes, size, random) for size in PANEL_SIZES])
    curve = {
        "coders_per_item": PANEL_SIZES,
        "observed": observed,
        "projected": _anchored(np.array(projected), observed),
        "items_per_1000_codes": [1000 // size for size in PANEL_SIZES],
    }
    return pl.DataFrame(curve).fill_nan(None)


def _anchored(projected: Floats, observed: Floats) -> Floats:
    """Scale the projection's odds to meet each observed point, and go on as from the last."""
    usable = np.flatnonzero(
        (np.minimum(observed, projected) > 0.02) & (np.maximum(observed, projected) < 0.99)
    )
    if not len(usable):
        return projected
    seen, expected = observed[usable], projected[usable]
    factor = np.interp(
        np.arange(len(projected)), usable, seen * (1 - expected) / (expected * (1 - seen))
    )
    return np.asarray(factor * projected / (1 - projected + factor * projected))


def _simulated_codes(fit: dawid_skene.DawidSkeneFit, random: np.random.Generator) -> Integers:
    """From a Pólya urn, so that the codes of an item are as alike as the real ones."""
    truth = random.choice(len(fit.shares), _PANELS, p=fit.shares)
    thresholds = fit.confusion.cumsum(axis=0)[:-1, truth]
    drawn = np.zeros((_PANELS, 2 * max(PANEL_SIZES)), np.int64)
    for count in range(drawn.shape[1]):
        fresh = (random.random(_PANELS) > thresholds).sum(axis=0)
        echo = drawn[np.arange(_PANELS), random.integers(max(count, 1), size=_PANELS)]
        echoing = count * fit.correlation / (1 + (count - 1) * fit.correlation)
        drawn[:, count] = np.where(random.random(_PANELS) < echoing, echo, fresh)
    return drawn


def _observed(codes: Codes, size: int, random: np.random.Generator) -> float:
    enough = np.flatnonzero(codes.per_item >= 2 * size)
    # The few items that have many coders, such as test questions, are not like the rest.
    if len(enough) < max(_FEWEST_ITEMS, (codes.per_item > 1).sum() / 2):
        return np.nan
    enough = enough[np.argsort(mix(codes.item_keys[enough], codes.seed))]
    items = np.resize(enough, _PANELS)
    counts, starts = codes.per_item[items], (np.cumsum(codes.per_item) - codes.per_item)[items]
    picked = np.zeros((_PANELS, 0), np.int64)
    for taken in range(2 * size):
        place = random.integers(counts - taken)
        for earlier in np.sort(picked, axis=1).T:
            place += place >= earlier
        picked = np.column_stack([picked, place])
    return _between_panels(codes, codes.label[starts[:, None] + picked], random)


def _between_panels(codes: Codes, labels: Integers, random: np.random.Generator) -> float:
    panels = labels.reshape(2 * len(labels), -1)
    scale = codes.scale
    if scale.measured:
        assert scale.values is not None
        means: Floats = scale.values[panels].mean(axis=1)
        values, merged = np.unique(means, return_inverse=True)
        scale = replace(scale, names=[""] * len(values), values=values, level="interval")
    else:
        votes = (panels[:, :, None] == panels[:, None, :]).sum(axis=2)
        merged = panels[np.arange(len(panels)), (votes + random.random(votes.shape)).argmax(axis=1)]
    item, coder = np.divmod(np.arange(len(panels)), 2)
    both = replace(
        codes, item=item, coder=coder, label=merged, items=[""] * len(labels), scale=scale
    )
    return alpha(both, scale.level)


def crowd_sentence(curve: pl.DataFrame, target: float) -> str:
    """How many coders per item it takes to reach a reliability."""
    best = curve.select("coders_per_item", value=pl.coalesce("observed", "projected")).drop_nulls()
    if best.is_empty():
        return "The reliability of merged labels is undefined, as only one label was used."
    enough = best.filter(pl.col("value") >= target)
    if enough.is_empty():
        size, value = best.row(-1)
        return (
            f"Even {size} coders per item would give a reliability of only about {value:.2f}. "
            "A clearer codebook would help more than more coders."
        )
    size, value = enough.row(0)
    if size == 1:
        return f"One coder per item is reliable already ({value:.2f}), so code more items."
    return (
        f"About {size} coders per item give merged labels a reliability of {target} "
        f"({value:.2f}, against {best['value'][0]:.2f} for one); beyond that, code more items."
    )
