"""A pooled regression, beside its complete-case fit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from lect.core.arrays import Floats
from lect.core.errors import counted, listed, quoted
from lect.core.results import Estimate, Result
from lect.stats.evaluation import CHANCE
from lect.stats.regression.formula import INTERCEPT
from lect.stats.regression.glm import Coefficients

_FEW_DEGREES, _MOSTLY_MISSING = 4, 0.7


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Regression(Result):
    """A regression pooled over multiple imputations.

    Attributes:
        formula: The formula, as given.
        family: 'linear' or 'logistic'.
        rows: The rows that were analysed.
        complete_rows: Those of them that have all of the formula's variables.
        draw_count: How many imputations were pooled; 0 if no value was missing.
        auxiliaries: The columns outside the formula that helped to impute.
    """

    formula: str
    family: str
    outcome: str
    event: str | None
    terms: tuple[str, ...]
    references: dict[str, str]
    pooled: Coefficients
    complete: Coefficients | None
    missing_information: Floats
    rows: int
    complete_rows: int
    missing: dict[str, int]
    draw_count: int
    auxiliaries: list[str]
    group: str | None
    clusters: int | None
    survey_weight: str | None
    penalized: bool
    aliases: dict[int, list[int]]
    notes: list[str]

    @property
    def coefficients(self) -> dict[str, Estimate]:
        """By term, the pooled estimate with its 95% confidence interval."""
        return self._estimates(self.pooled)

    @property
    def complete_case(self) -> dict[str, Estimate]:
        """The same from the complete rows alone; empty if they are too few."""
        return {} if self.complete is None else self._estimates(self.complete)

    def _estimates(self, found: Coefficients) -> dict[str, Estimate]:
        figures = zip(self.terms, found.estimates.tolist(), found.margins().tolist(), strict=True)
        return {term: Estimate(value, value - by, value + by) for term, value, by in figures}

    def _pooled_frame(self) -> pl.DataFrame:
        lost = pl.Series("fmi", self.missing_information, nan_to_null=True)
        return self.pooled.to_frame(self.terms).with_columns(lost)

    def main_table(self) -> pl.DataFrame:
        unknown = Coefficients(*np.full((3, len(self.terms)), np.nan))
        complete = (self.complete or unknown).to_frame(self.terms)
        shown = complete.select(pl.col("estimate", "se", "low", "high").name.prefix("complete_"))
        return self._pooled_frame().hstack(shown)

    def to_dict(self) -> dict[str, Any]:
        names = ["formula", "family", "event", "rows", "complete_rows", "missing", "draw_count"]
        names += ["references"]
        names += ["auxiliaries", "group", "clusters", "survey_weight", "is_noise", "warnings"]
        complete = [] if self.complete is None else self.complete.to_frame(self.terms).to_dicts()
        found = {"coefficients": self._pooled_frame().to_dicts(), "complete_case": complete}
        return found | {name: getattr(self, name) for name in names}

    @property
    def is_noise(self) -> bool:
        """Whether no slope differs from 0 at the 5% level, allowing for how many there are."""
        slopes = self.pooled.to_frame(self.terms).filter(pl.col("term") != INTERCEPT)
        p = slopes["p"].drop_nulls().sort().to_numpy()
        # Simes's test that all of them are 0.
        return bool(len(p)) and not (p <= 0.05 * np.arange(1, len(p) + 1) / len(p)).any()

    def _where(self, chosen: Any) -> str:
        return listed([self.terms[at] for at in np.flatnonzero(chosen)], 5)

    @property
    def warnings(self) -> list[str]:
        """Reasons for care, in sentences."""
        found, pooled = [], self.pooled
        if self.is_noise:
            found.append(f"{CHANCE} No term differs from 0 by more than noise would make it.")
        for at, others in sorted(self.aliases.items())[:5]:
            names = listed([self.terms[other] for other in others], 5)
            reason = f"follows exactly from {names} (collinearity)" if others else "is always 0"
            found.append(f"{quoted(self.terms[at])} {reason}, so it has no estimate of its own.")
        if len(self.aliases) > 5:
            found.append(f"The same holds for {counted(len(self.aliases) - 5, 'more term')}.")
        if self.penalized:
            found.append(
                "Some terms predict the outcome perfectly (separation), so their usual estimates "
                "would be infinite. These are Firth's penalised estimates. For a large one, rely "
                "on its sign and not its size."
            )
        if (is_alone := np.isfinite(pooled.estimates) & np.isnan(pooled.variances)).any():
            unit = "cluster" if self.group else "row"
            found.append(
                f"There is no standard error for {self._where(is_alone)}, which a single {unit} "
                "decides. Merge rare categories, if you need one."
            )
        if (is_thin := (pooled.freedom < _FEW_DEGREES) & np.isfinite(pooled.variances)).any():
            found.append(
                f"Few {'clusters' if self.group else 'rows'} inform {self._where(is_thin)}: under "
                f"{_FEW_DEGREES} degrees of freedom make a wide and rough interval."
            )
        if (is_lost := self.missing_information > _MOSTLY_MISSING).any():
            found.append(
                f"Most of the information on {self._where(is_lost)} is missing, so the result "
                "rests largely on the imputation model."
            )
        return found

    def method(self) -> list[str]:
        """How the figures came about, in sentences."""
        subject = self.outcome
        if self.event is not None:
            scale = "log odds" if self.family == "logistic" else "probability"
            is_test = self.outcome.startswith("I(") and self.event == "1"
            subject = f"the {scale} that {subject}{'' if is_test else f' is {quoted(self.event)}'}"
        weighted = f", weighted by {quoted(self.survey_weight)}" if self.survey_weight else ""
        rows = counted(self.rows, "row")
        found = [f"{self.family.title()} regression of {subject} in {rows}{weighted}."]
        if self.references:
            pairs = (f"{quoted(level)} for {name}" for name, level in self.references.items())
            found.append(f"Reference categories: {', '.join(pairs)}.")
        if self.draw_count:
            helped = f", with the help of {listed(self.auxiliaries, 12)}" * bool(self.auxiliaries)
            found.append(
                f"{counted(self.complete_rows, 'row is', 'rows are')} complete. Missing values "
                f"were assumed missing at random, and imputed {self.draw_count} times by chained "
                f"equations compatible with the formula{helped}. The fits were pooled by Rubin's "
                "rules."
            )
        if self.group is not None:
            found.append(
                f"Standard errors are cluster-robust (CR2), for {self.clusters:,} clusters of "
                f"{quoted(self.group)}."
            )
        elif self.family == "linear" or self.survey_weight:
            found.append("Standard errors are robust to unequal variances (HC2).")
        return found

    def summary(self) -> list[str]:
        first = int(self.is_noise)
        warnings = self.warnings
        return [*warnings[:first], *self.method(), *warnings[first:]]

    def tables(self) -> dict[str, pl.DataFrame]:
        decimals = {
            term: _decimals(se if se > 0 else abs(estimate) / 10)
            for term, estimate, se in zip(
                self.terms, self.pooled.estimates, np.sqrt(self.pooled.variances), strict=True
            )
        }

        def shown(found: dict[str, Estimate]) -> list[str]:
            return [_written(found.get(term), decimals[term]) for term in self.terms]

        frame = self._pooled_frame()
        p = [None if p is None else "<0.001" if p < 0.001 else f"{p:.3f}" for p in frame["p"]]
        errors = [
            f"{se:,.{decimals[term]}f}" if se else None for term, se in frame["term", "se"].rows()
        ]
        columns: dict[str, Any] = {"term": self.terms}
        columns["estimate (95% interval)"] = shown(self.coefficients)
        columns |= {"se": pl.Series(errors, dtype=pl.String), "p": pl.Series(p, dtype=pl.String)}
        if self.draw_count:
            lost = [None if f is None else f"{f:.0%}" for f in frame["fmi"]]
            columns["missing information"] = pl.Series(lost, dtype=pl.String)
            columns["complete rows only"] = shown(self.complete_case)
        return {"": pl.DataFrame(columns)}


def _decimals(error: float) -> int:
    """Enough for three digits of a standard error, whatever the term's units."""
    return int(np.clip(2 - np.floor(np.log10(error)), 0, 12)) if error > 0 else 3


def _written(found: Estimate | None, decimals: int) -> str:
    if found is None or np.isnan(found.value):
        return ""
    return format(found.value if np.isnan(found.low) else found, f",.{decimals}f")
