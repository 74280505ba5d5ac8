"""Agreement in plain words."""

import math
from collections.abc import Mapping

import numpy as np
import polars as pl

from lect.coders.agreement.disagreement import HeavilyCodedItems
from lect.coders.codes import REPEAT_RULES, Codes
from lect.coders.levels import ASKED_FOR
from lect.core.errors import counted, quoted
from lect.core.parameters import worded
from lect.core.results import Estimate
from lect.stats.evaluation import CHANCE
from lect.stats.intervals import BOOTSTRAP_DRAWS

Coefficients = Mapping[str, Estimate | None]

TENTATIVE, RELIABLE = 0.667, 0.8
_GROUP_TITLES = {
    "percent_agreement": "Percent agreement",
    "fleiss_kappa": "Fleiss' kappa",
    "gwet_ac1": "Gwet's AC1",
}
_PAIR_TITLES = {
    "cohen_kappa": "Cohen's kappa",
    "cohen_kappa_linear": "Cohen's kappa, linear weights",
    "cohen_kappa_quadratic": "Cohen's kappa, quadratic weights",
    "pearson_r": "Pearson's r",
    "spearman_rho": "Spearman's rho",
    "kendall_tau_b": "Kendall's tau-b",
}


def title(name: str, codes: Codes) -> str:
    if name == "krippendorff_alpha":
        return f"Krippendorff's alpha ({_level(codes)})"
    if name in _PAIR_TITLES:
        return _PAIR_TITLES[name] + (" (mean of pairs)" if len(codes.coders) > 2 else "")
    return _GROUP_TITLES.get(name) or f"Alpha, if the labels were {name.rpartition('_')[2]}"


def _level(codes: Codes) -> str:
    return codes.scale.level + ", by MASI distance" * (codes.scale.sets is not None)


def why_undefined(codes: Codes, alpha: Estimate | None) -> str:
    if alpha is not None:
        return "a coder gave all shared items the same label"
    only = quoted(codes.scale.names[codes.label[codes.paired][0]])
    return f"the only label on items coded twice is {only}, so agreement can't be told from chance"


def verdict(codes: Codes, found: Coefficients) -> list[str]:
    alpha, percent = found["krippendorff_alpha"], found["percent_agreement"]
    assert percent is not None
    if alpha is None:
        return [f"Agreement is undefined: {why_undefined(codes, alpha)}."]
    if alpha.low <= 0 and alpha.high >= TENTATIVE:
        meaning = "too few items to tell good agreement from chance"
    elif alpha.value >= RELIABLE:
        meaning = f"reliable by Krippendorff's rule of thumb ({RELIABLE} or more)"
    elif alpha.value >= TENTATIVE:
        meaning = f"enough for tentative conclusions ({TENTATIVE}), but short of {RELIABLE}"
    elif alpha.low > 0:
        meaning = (
            f"better than chance, but below the {TENTATIVE} that is usually asked of one coder's "
            "labels. Merging several coders' labels gives more reliable ones"
        )
    else:
        meaning = "no better than chance, as far as these items show"
    lines = [CHANCE] if alpha.low <= 0 else []
    lines.append(f"Krippendorff's alpha is {alpha}: {meaning}.")
    if crossed := [bar for bar in (TENTATIVE, RELIABLE) if alpha.low < bar < alpha.high]:
        lines.append(
            f"The interval includes {' and '.join(map(str, crossed))}, so more items coded twice "
            "could change that verdict."
        )
    name = "cohen_kappa" if len(codes.coders) == 2 else "fleiss_kappa"
    kappa, ac1 = found.get(name), found.get("gwet_ac1")
    totals = np.bincount(codes.label)
    if kappa and ac1 and ac1.value - kappa.value > 0.15:
        lines.append(
            f"Kappa ({kappa.value:.2f}) and AC1 ({ac1.value:.2f}) differ because "
            f"{totals.max() / totals.sum():.0%} of codes are "
            f"{quoted(codes.scale.names[totals.argmax()])}. Coders match {percent.value:.0%} of "
            "the time; kappa and alpha put matches on so common a label down to chance, and AC1 "
            "mostly doesn't. If the rarer labels matter, go by kappa and alpha."
        )
    if None in found.values():
        lines.append(f"Some coefficients are undefined: {why_undefined(codes, alpha)}.")
    return lines


def weak_spots(
    alpha: Estimate | None, categories: pl.DataFrame, coders: pl.DataFrame, gold: Estimate | None
) -> list[str]:
    lines = []
    if alpha and categories.height > 2:
        worst = categories.sort("alpha", nulls_last=True, maintain_order=True).row(0, named=True)
        if worst["alpha"] < alpha.value - 0.05 and worst.get("confused_with") is not None:
            lines.append(
                f"The weakest category is {quoted(worst['label'])} (alpha {worst['alpha']:.2f}), "
                f"most often confused with {quoted(worst['confused_with'])}."
            )
    if "change" in coders.columns and (coders["change"][0] or 0) >= 0.02:
        lines.append(
            f"Without coder {quoted(coders['coder'][0])}, alpha would be "
            f"{coders['alpha_without'][0]:.3f}."
        )
    if gold:
        lines.append(f"On gold questions, {gold:.1%} of codes are right.")
    return lines


def assumptions(codes: Codes) -> list[str]:
    """The level, and what became of repeats."""
    scale = codes.scale
    other = worded(
        " <<order>> gives words an order." if scale.values is None else " <<level>> changes that."
    )
    lines = [
        f"The labels were read as {scale.level}, because {scale.reason}."
        + other * (scale.reason != ASKED_FOR and scale.sets is None)
    ]
    if codes.rulings is not None:
        rulings = counted((~np.isnan(codes.rulings)).sum(), "ruling")
        lines.append(f"The figures on coders leave out {rulings}.")
    if codes.repeats:
        lines.append(
            f"Coders coded an item again {counted(codes.repeats, 'time')}, and contradicted "
            f"themselves in {counted(codes.conflicts, 'case')}; {REPEAT_RULES[codes.repeat_rule]}."
        )
    return lines


def design(codes: Codes, alpha: Estimate | None, heavy: HeavilyCodedItems | None) -> list[str]:
    lines = assumptions(codes)
    if heavy and alpha:
        without = "undefined" if math.isnan(heavy.alpha_without) else f"{heavy.alpha_without:.3f}"
        lines.append(
            f"{counted(heavy.items, 'item')} had far more than the usual {heavy.usual_codes} "
            f"coders, as test questions do, and {heavy.share_of_codes:.0%} of all codes. "
            f"Without them alpha is {without}; {heavy.remedy} leaves them out."
        )
    return lines


def for_paper(codes: Codes, found: Coefficients) -> str:
    alpha, percent = found["krippendorff_alpha"], found["percent_agreement"]
    assert percent is not None
    sizes = codes.per_item[codes.per_item > 1]
    coded = (codes.per_item > 0).sum()
    each = f"{sizes.min()} to {sizes.max()}" if sizes.min() < sizes.max() else f"{sizes.min()}"
    which = "each" if len(sizes) == coded else f"{len(sizes):,} of them"
    who = (
        f"{counted(coded, 'item').capitalize()} {'was' if coded == 1 else 'were'} coded by "
        f"{counted((codes.by_coder(None) > 0).sum(), 'coder')}, {which} by {each}"
    )
    if alpha is None:
        return f"{who}; chance-corrected agreement is undefined, as only one label was used."
    matched = "" if codes.scale.measured else f", and pairwise agreement was {percent.value:.0%}"
    return (
        f"{who}; Krippendorff's alpha ({_level(codes)}) was {alpha.value:.2f} (95% CI "
        f"{alpha.low:.2f} to {alpha.high:.2f}, from {BOOTSTRAP_DRAWS:,} bootstrap samples of "
        f"items){matched}."
    )
