"""One set of labels from many coders."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from lect.coders.aggregation import dawid_skene
from lect.coders.aggregation.item_columns import item_columns
from lect.coders.aggregation.ratings import corrected_means
from lect.coders.aggregation.reliability import crowd_curve, crowd_sentence
from lect.coders.aggregation.winners import winners
from lect.coders.agreement import interpretation
from lect.coders.agreement.alpha import alpha_draws
from lect.coders.agreement.bootstrap import ItemBootstrap, ratio
from lect.coders.agreement.disagreement import gold_columns
from lect.coders.codes import Codes
from lect.core.arrays import Floats
from lect.core.errors import LectError, counted, listed
from lect.core.messages import note
from lect.core.results import Estimate, Result
from lect.io.roles import ruling_rows, usual_column
from lect.io.table import unique_names
from lect.stats.evaluation import CHANCE
from lect.stats.intervals import wilson

METHODS = {
    "blend": "a blend of Dawid-Skene and the vote",
    "majority": "majority vote",
    "dawid-skene": "Dawid-Skene with priors",
    "mean": "means corrected for each coder's bias",
}
_DOUBTFUL, _SOME_AGREEMENT = 0.7, 0.2
_CODERS_SHOWN = 10


def merged_codes(
    codes: Codes, method: str | None, min_quality: float | None, trusted: bool = False
) -> "MergedCodes":
    """A `trusted` merge is one label of a set, too rare perhaps to show agreement by itself."""
    usual = "majority" if codes.table.anonymous else "blend"
    method = method or ("mean" if codes.scale.measured else usual)
    if (method == "mean") != codes.scale.measured:
        needed = "interval" if method == "mean" else "nominal"
        raise LectError(
            f"<<method={method}>> doesn't suit the {codes.scale.level} level. Leave it out, or "
            f"give <<level={needed}>>."
        )
    is_noise = _is_noise(codes)
    # With a rare label, fair agreement can be too uncertain to tell from chance.
    if is_noise and method != "mean" and (trusted or _alpha(codes) > _SOME_AGREEMENT):
        method = "majority"
    merged = _merge(codes, method, is_noise and min_quality is None)
    coders = pl.DataFrame(
        {"coder": codes.coders, "codes": codes.by_coder(None).astype(int)}
        | merged.coders
        | gold_columns(codes)
    ).fill_nan(None)
    if min_quality is not None:
        weak = merged.coders["quality"] < min_quality
        coders = coders.with_columns(left_out=weak)
        if weak.any():
            codes = codes.only(~weak[codes.coder])
            if not codes.paired.any():
                raise LectError(
                    f"<<min_quality={min_quality}>> leaves no item with two coders. Lower it; the "
                    f"best coder's quality is {np.nanmax(merged.coders['quality']):.2f}."
                )
            is_noise = _is_noise(codes)
        if weak.any() or is_noise:
            merged = _merge(codes, method, is_noise)
    coders = coders.sort(pl.col("quality").round(12), nulls_last=True, maintain_order=True)
    return MergedCodes(
        codes,
        method,
        _item_table(codes, _with_rulings(codes, merged)),
        coders,
        is_noise,
        merged.fit,
    )


@dataclass(frozen=True)
class _Merged:
    label: Floats
    """Per item, the label's position or the mean; NaN with neither a code nor gold."""
    items: dict[str, Any]
    coders: dict[str, Floats]
    fit: dawid_skene.DawidSkeneFit | None = None
    probabilities: Floats | None = None


def _merge(codes: Codes, method: str, is_noise: bool) -> _Merged:
    if method == "mean":
        means = corrected_means(codes)
        columns = {"confidence": means.reliability, "tied": np.zeros(len(codes.items), bool)}
        coders = {"quality": means.quality, "bias": means.bias, "noise": means.noise}
        return _Merged(means.value, columns | {"se": means.error}, coders)
    fit = None
    if method != "majority":
        fit = dawid_skene.blend(codes) if method == "blend" else dawid_skene.dawid_skene(codes)
    found = winners(codes, None if is_noise else fit, even_ties=method == "blend")
    if is_noise and fit is not None:
        found = found.uninformed(codes)
    if fit is None:
        matches = codes.by_coder((codes.label == found.label[codes.item]) & codes.paired)
        coders = {"quality": ratio(matches, codes.by_coder(codes.paired))}
    elif is_noise:
        coders = {"quality": 0 * fit.quality + 1 / len(codes.scale.names), "skill": 0 * fit.skill}
    else:
        coders = {"quality": fit.quality, "skill": fit.skill}
    columns = {"confidence": found.confidence, "tied": found.tied}
    kept = fit if method == "blend" else None
    return _Merged(found.label, columns, coders, kept, found.probabilities)


def _with_rulings(codes: Codes, merged: _Merged) -> _Merged:
    """An adjudicator's ruling stands. It has no part in rating the coders."""
    if codes.rulings is None:
        return merged
    ruled, columns = ~np.isnan(codes.rulings), dict(merged.items)
    for name, value in (("confidence", 1.0), ("tied", False), ("se", 0.0)):
        if name in columns:
            columns[name] = np.where(ruled, value, columns[name])
    probabilities = merged.probabilities
    if probabilities is not None:
        certain = codes.rulings[:, None] == np.arange(probabilities.shape[1])
        probabilities = np.where(ruled[:, None], certain, probabilities)
    label = np.where(ruled, codes.rulings, merged.label)
    return replace(
        merged, label=label, items=columns | {"ruled": ruled}, probabilities=probabilities
    )


def _alpha(codes: Codes) -> float:
    return float(alpha_draws(codes, codes.scale.level, ItemBootstrap(codes))[0])


def _is_noise(codes: Codes) -> bool:
    """Whether coders agree no more than chance would have them, with each other or with gold."""
    draws = ItemBootstrap(codes)
    if codes.gold is not None and not codes.scale.measured:
        gold, usual = codes.gold[codes.item], np.bincount(codes.label) / len(codes.label)
        asked = np.flatnonzero(~np.isnan(gold))
        chance = np.append(usual, 0)[gold[asked].astype(int).clip(max=len(usual))].sum()
        if wilson((codes.label == gold).sum(), len(asked)).low > chance / max(len(asked), 1):
            return False
    if codes.scale.measured:
        # A coder's bias lowers alpha, but leaves the items' order intact.
        values = (
            codes.values - ratio(codes.by_coder(codes.values), codes.by_coder(None))[codes.coder]
        )
        products = codes.by_item(values) ** 2 - codes.by_item(values**2)
        together = draws.sums(products / np.maximum(codes.per_item - 1, 1))
        correlation = ratio(together, draws.sums(codes.by_item(values**2 * codes.paired)))
        return draws.interval(correlation).low <= 0
    return draws.interval(alpha_draws(codes, codes.scale.level, draws)).low <= 0


def _item_table(codes: Codes, merged: _Merged) -> pl.DataFrame:
    item, label = pl.Series(codes.items), pl.Series(merged.label).fill_nan(None)
    if not codes.scale.measured:
        label = _typed_like(pl.Series(codes.scale.names).gather(label.cast(int)), codes.table.label)
    columns = {"item": _typed_like(item, codes.table.item), "label": label, **merged.items}
    columns["codes"] = codes.per_item
    if merged.probabilities is not None:
        columns |= {
            f"p_{n}": p for n, p in zip(codes.scale.names, merged.probabilities.T, strict=True)
        }
    frame = pl.DataFrame(columns).fill_nan(None)
    others = codes.table.others
    of_codes = ("coded_at", ruling_rows(others) is not None and usual_column(others, "ruling"))
    carried = item_columns(codes, [name for name in others.frame.columns if name not in of_codes])
    if codes.table.item.name.casefold() == "text":
        carried.insert(0, item.alias("text"))
    own = [column.name for column in carried]
    names = unique_names([*frame.columns, *own])[frame.width :]
    if moved := {old: new for old, new in zip(own, names, strict=True) if old in frame.columns}:
        note(
            f"The merge writes its results in {listed(moved)}, so your own values are in "
            f"{listed(moved.values())}."
        )
    return frame.hstack([column.alias(name) for column, name in zip(carried, names, strict=True)])


def _typed_like(names: pl.Series, source: pl.Series) -> pl.Series:
    if source.dtype == pl.Boolean:
        return names == "true"
    return names.cast(source.dtype, strict=False) if source.dtype.is_numeric() else names


@dataclass(frozen=True, repr=False)
class MergedCodes(Result):
    codes: Codes
    method: str
    items: pl.DataFrame
    """A row per item: item, label, confidence, tied, codes, p_<label>, and its own columns."""
    by_coder: pl.DataFrame
    """Each coder's estimated quality, the weakest first."""
    is_noise: bool
    """Whether the coders agree no more than chance would have them."""
    _fit: dawid_skene.DawidSkeneFit | None

    @cached_property
    def crowd(self) -> pl.DataFrame:
        """The reliability of a merged label by the number of coders per item."""
        return crowd_curve(self.codes, self._fit)

    @cached_property
    def gold_accuracy(self) -> Estimate | None:
        """How often the method finds the gold answers when they are hidden from it."""
        gold = self.codes.gold
        if gold is None or self.method == "mean":
            return None
        blind = _merge(replace(self.codes, gold=None), self.method, False).label
        asked = ~np.isnan(gold + blind)
        return wilson((gold == blind).sum(), asked.sum())

    def main_table(self) -> pl.DataFrame:
        return self.items

    def to_dict(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "level": self.codes.scale.level,
            "items": self.items.height,
            "codes": len(self.codes.item),
            "coders": self.by_coder.height,
            "tied": self.items["tied"].sum(),
            "mean_confidence": self.items["confidence"].mean(),
            "is_noise": self.is_noise,
            "error_correlation": self._fit and self._fit.correlation,
            "gold_accuracy": self.gold_accuracy,
            "labels": self.label_counts().to_dicts(),
            "by_coder": self.by_coder.to_dicts(),
            "crowd": self.crowd.to_dicts(),
            "reading": self.summary(),
        }

    def label_counts(self) -> pl.DataFrame:
        """Per merged label, its items and their mean confidence."""
        if self.method == "mean":
            return pl.DataFrame()
        groups = self.items.drop_nulls("label").group_by("label")
        counts = groups.agg(items=pl.len(), confidence=pl.col("confidence").mean().round(9))
        return counts.sort("items", "label", descending=[True, False])

    def summary(self) -> list[str]:
        confidence = self.items["confidence"]
        lines = [
            f"Merged {counted(len(self.codes.item), 'code')} into "
            f"{counted(confidence.count(), 'label')}, by {METHODS[self.method]}."
        ]
        if self.is_noise:
            lines.insert(
                0,
                f"{CHANCE} The coders agree no more than guessing would, so don't rely "
                "on the merged labels.",
            )
        mean = np.nanmean(confidence.to_numpy())
        if self.method == "mean":
            lines.append(
                f"Their mean reliability, given as confidence, is {mean:.2f}, and the typical "
                f"standard error is {np.nanmedian(self.items['se'].to_numpy()):.3g}."
            )
        else:
            doubtful = int((confidence < _DOUBTFUL).sum())
            meaning = {
                "majority": ", which here is the winner's share of the vote",
                "dawid-skene": ", which this method overstates where coders err together",
            }
            lines.append(
                f"Mean confidence is {mean:.2f}{meaning.get(self.method, '')}. It is below "
                f"{_DOUBTFUL} for {counted(doubtful, 'item')}, and the vote "
                f"is tied for {self.items['tied'].sum():,}."
            )
        if self.codes.rulings is not None:
            lines.append(f"A ruling decides {counted(self.items['ruled'].sum(), 'item')}.")
        if self.gold_accuracy:
            lines.append(
                "Items with a gold answer keep it. With the answers hidden, the merge gets "
                f"{self.gold_accuracy:.1%} of them right."
            )
        if "left_out" in self.by_coder.columns:
            weak = self.by_coder.filter("left_out")["coder"].to_list()
            lines.append(f"Left out for low quality: {listed(weak) or 'nobody'}.")
        if blank := confidence.null_count():
            lines.append(f"The label is blank for {counted(blank, 'item')} with no code.")
        if not self.crowd.is_empty():
            lines.append(crowd_sentence(self.crowd, interpretation.RELIABLE))
        return [*lines, *interpretation.assumptions(self.codes)]

    def tables(self) -> dict[str, pl.DataFrame]:
        some = f" (the {_CODERS_SHOWN} weakest)" if self.by_coder.height > _CODERS_SHOWN else ""
        return {
            "Labels": self.label_counts(),
            f"Coders{some}": self.by_coder.head(_CODERS_SHOWN),
            "Reliability of the merged label": self.crowd,
        }
