"""How far coders agree."""

import math
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from lect.coders.agreement import disagreement, interpretation
from lect.coders.agreement.alpha import alpha_draws
from lect.coders.agreement.bootstrap import ItemBootstrap, ratio
from lect.coders.agreement.coefficients import closest_pairs, group_coefficients, pair_coefficients
from lect.coders.codes import Codes
from lect.coders.levels import ASKED_FOR, SETS
from lect.core.arrays import Floats
from lect.core.messages import progress
from lect.core.results import Estimate, Result

_MOST_CODERS_IN_PANEL = 10
_ROWS_SHOWN = 8


class Agreement(Result):
    """How far coders agree, and where they don't. An undefined coefficient is None."""

    def __init__(self, codes: Codes) -> None:
        self.codes, self.level = codes, codes.scale.level

    @cached_property
    def _draws(self) -> ItemBootstrap:
        return ItemBootstrap(self.codes)

    def _estimate(self, draws: Floats, unit: float | None = None) -> Estimate | None:
        return None if math.isnan(draws[0]) else self._draws.interval(draws, unit)

    @cached_property
    @progress("Resampling the items")
    def alpha(self) -> Estimate | None:
        """Krippendorff's alpha at the level in use."""
        return self._estimate(alpha_draws(self.codes, self.level, self._draws))

    @cached_property
    def _pairs(self) -> list[tuple[tuple[int, int], int, dict[str, Floats]]]:
        pairs, found = [] if self.codes.table.anonymous else closest_pairs(self.codes), []
        with progress("Comparing pairs of coders", len(pairs)) as advance:
            for pair in pairs:
                draws = pair_coefficients(pair, self.codes.scale, self._draws)
                found.append((pair.coders, len(pair.items), draws))
                advance()
        return found

    @cached_property
    @progress("Resampling the items")
    def coefficients(self) -> dict[str, Estimate | None]:
        """Every coefficient that suits the level and the design, by name."""
        codes, scale = self.codes, self.codes.scale
        draws = group_coefficients(codes, self._draws)
        if self._pairs and len(codes.coders) <= _MOST_CODERS_IN_PANEL:
            sizes = np.array([size for _, size, _ in self._pairs])
            for name in [name for name in self._pairs[0][2] if name not in draws]:
                values = np.array([found[name] for _, _, found in self._pairs])
                draws[name] = ratio(sizes @ np.nan_to_num(values), sizes @ ~np.isnan(values))
        if len(scale.names) > 2 and scale.numeric and scale.reason != ASKED_FOR:
            for level in scale.levels():
                if level not in (self.level, "ratio"):
                    draws[f"krippendorff_alpha_{level}"] = alpha_draws(codes, level, self._draws)
        units = {"percent_agreement": 1.0, "gwet_ac1": 0.5}
        found = {name: self._estimate(values, units.get(name)) for name, values in draws.items()}
        if self.alpha is None:
            found = dict.fromkeys(found) | {"percent_agreement": found["percent_agreement"]}
        return {"krippendorff_alpha": self.alpha, **found}

    def __getitem__(self, name: str) -> Estimate | None:
        return self.coefficients[name]

    @cached_property
    @progress("Comparing the labels")
    def by_category(self) -> pl.DataFrame:
        """Each label against the rest. Quantities have no categories."""
        if self.codes.scale.measured:
            return pl.DataFrame()
        return disagreement.category_table(self.codes, self._draws)

    @cached_property
    @progress("Leaving out each coder")
    def by_coder(self) -> pl.DataFrame:
        """Each coder's agreement with the others, alpha without them, and their gold score."""
        return (
            pl.DataFrame() if self.codes.table.anonymous else disagreement.coder_table(self.codes)
        )

    @cached_property
    def by_pair(self) -> pl.DataFrame:
        """The 100 pairs that share most items, the least agreed first, by the last coefficient."""
        key = {"nominal": "cohen_kappa", "ordinal": "cohen_kappa_quadratic"}.get(self.level)
        key = key or ("percent_agreement" if self.level == SETS else "pearson_r")
        rows = []
        for (one, other), size, found in self._pairs:
            values = {name: float(draws[0]) for name, draws in found.items() if name != key}
            interval = self._draws.interval(found[key], items=size)
            rows.append(
                {"coder": self.codes.coders[one], "other": self.codes.coders[other], "items": size}
                | values
                | {key: interval.value, "low": interval.low, "high": interval.high}
            )
        if not rows:
            return pl.DataFrame()
        return pl.DataFrame(rows).fill_nan(None).sort(key, nulls_last=True, maintain_order=True)

    @cached_property
    def disputed(self) -> pl.DataFrame:
        """The 50 items that coders disagree on most."""
        return disagreement.disputed_table(self.codes)

    @cached_property
    def heavy_items(self) -> disagreement.HeavilyCodedItems | None:
        """Items coded far more often than the rest, if there are any."""
        return disagreement.heavy_items(self.codes)

    @cached_property
    def gold_accuracy(self) -> Estimate | None:
        """The share of codes on gold questions that are right."""
        codes = self.codes
        if codes.gold is None or codes.scale.measured:
            return None
        right = codes.by_item(codes.label == codes.gold[codes.item])
        asked = codes.per_item * ~np.isnan(codes.gold)
        return self._estimate(ratio(self._draws.sums(right), self._draws.sums(asked)), 1.0)

    @property
    def sentence(self) -> str:
        """A sentence for a paper's methods section."""
        return interpretation.for_paper(self.codes, self.coefficients)

    def findings(self) -> list[str]:
        """What the figures mean, in plain words."""
        return [
            *interpretation.verdict(self.codes, self.coefficients),
            *interpretation.weak_spots(
                self.alpha, self.by_category, self.by_coder, self.gold_accuracy
            ),
        ]

    def cautions(self) -> list[str]:
        """What was assumed, and what could mislead."""
        return interpretation.design(self.codes, self.alpha, self.heavy_items)

    def summary(self) -> list[str]:
        return [*self.findings(), *self.cautions(), "", f"For a paper: {self.sentence}"]

    def main_table(self) -> pl.DataFrame:
        rows = [
            (
                interpretation.title(name, self.codes),
                *(asdict(found).values() if found else [None] * 3),
            )
            for name, found in self.coefficients.items()
        ]
        schema = {"coefficient": pl.String, **dict.fromkeys(("value", "low", "high"), pl.Float64)}
        frame = pl.DataFrame(rows, schema, orient="row")
        if frame["value"].has_nulls():
            return frame.with_columns(
                note=pl.when(pl.col("value").is_null()).then(pl.lit("undefined"))
            )
        return frame

    def tables(self) -> dict[str, pl.DataFrame]:
        pairs = self.by_pair if len(self.codes.coders) > 2 else pl.DataFrame()
        if pairs.width > 7:
            pairs = pairs.select(*pairs.columns[:4], *pairs.columns[-3:])
        longer = {"Coders": self.by_coder, "Pairs": pairs}
        return {
            "": self.main_table(),
            "Categories": self.by_category,
            **{
                name
                + (
                    f" (the {_ROWS_SHOWN} weakest)" if frame.height > _ROWS_SHOWN else ""
                ): frame.head(_ROWS_SHOWN)
                for name, frame in longer.items()
            },
            "Most disputed items": self.disputed.head(5),
        }

    def to_dict(self) -> dict[str, Any]:
        codes = self.codes
        undefined = dict.fromkeys(("value", "low", "high")) | {
            "undefined": interpretation.why_undefined(codes, self.alpha)
        }
        return {
            **{name: asdict(e) if e else undefined for name, e in self.coefficients.items()},
            "level": self.level,
            "level_reason": codes.scale.reason,
            "items": int((codes.per_item > 0).sum()),
            "items_coded_twice": int((codes.per_item > 1).sum()),
            "coders": int((codes.by_coder(None) > 0).sum()),
            "codes": len(codes.item),
            "repeats": {
                "rule": codes.repeat_rule,
                "count": codes.repeats,
                "conflicts": codes.conflicts,
            },
            "heavy_items": self.heavy_items and asdict(self.heavy_items),
            "gold_accuracy": self.gold_accuracy and asdict(self.gold_accuracy),
            "reading": [*self.findings(), *self.cautions()],
            "sentence": self.sentence,
            "by_category": self.by_category.to_dicts(),
            "by_coder": self.by_coder.to_dicts(),
            "by_pair": self.by_pair.to_dicts(),
            "disputed": self.disputed.to_dicts(),
        }
