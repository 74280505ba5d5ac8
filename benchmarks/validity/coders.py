"""Agreement and merging, on simulated coders."""

from functools import cache

import numpy as np

import lect
from benchmarks.validity import CI95, NOISE, SIGNAL, Aim, design, holds


def coded(random, items, shares, coders, care):
    """Each coder gives the true label with chance `care`, and otherwise guesses by the shares."""
    truth, *guesses = random.choice(len(shares), (coders + 1, items), p=shares)
    codes = np.where(random.random((coders, items)) < care, truth, guesses)
    return {f"coder{at}": column for at, column in enumerate(codes)}, truth


def rated(random, items, coders):
    values = random.normal(size=items) + random.normal(0, 0.6, (coders, items))
    return {f"coder{at}": column.round(1) for at, column in enumerate(values)}


def agreement(title, items, draw, short_runs=0, **settings):
    @cache
    def population():
        return lect.coder_agreement(draw(np.random.default_rng(0), 100_000), **settings)

    @design("coders agree", title, {"alpha": CI95, "other coefficients": CI95}, short_runs)
    def run(random):
        found = lect.coder_agreement(draw(random, items), **settings).coefficients
        true = population().coefficients
        covered = [holds(e, true[n].value) if e else np.nan for n, e in found.items() if n in true]
        return {"alpha": covered[0], "other coefficients": np.nanmean(covered[1:])}


THREE = [0.5, 0.3, 0.2]
agreement(
    "Two coders, 30 items", 30, lambda r, n: coded(r, n, THREE, 2, 0.85)[0], 40, level="nominal"
)
agreement(
    "Two coders, 150 items, a label of 6%",
    150,
    lambda r, n: coded(r, n, [0.94, 0.06], 2, 0.85)[0],
    level="nominal",
)
agreement("Four coders, 50 items", 50, lambda r, n: coded(r, n, THREE, 4, 0.75)[0], level="nominal")
agreement("Three raters, 40 items, interval", 40, lambda r, n: rated(r, n, 3), level="interval")


@design("coders merge", "Three coders who guess", {"called noise": NOISE}, short_runs=30)
def guessing(random):
    return {"called noise": lect.merge_codes(coded(random, 100, THREE, 3, 0)[0]).is_noise}


@design(
    "coders merge",
    "Three coders, each 70% right",
    {"called noise": SIGNAL, "right, over mean confidence": Aim(None, 0.95, 1.05)},
)
def careless(random):
    codes, truth = coded(random, 100, THREE, 3, 0.52)
    found = lect.merge_codes(codes)
    ratio = (found.items["label"] == truth).mean() / found.items["confidence"].mean()
    return {"called noise": found.is_noise, "right, over mean confidence": ratio}
