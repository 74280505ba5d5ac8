"""A pooled regression, beside its complete-case fit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from lect.core.arrays import Floats
from lect.core.errors import counted, listed, quoted
from lect.core.results import Estimate, Result
from lect.stats.regression.glm import Coefficients
from lect.stats.regression.summary import (
    NO_TERM,
    estimates_of,
    readable_coefficients,
    reference_sentence,
    slopes_are_chance,
)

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
        return estimates_of(self._pooled_frame())

    @property
    def complete_case(self) -> dict[str, Estimate]:
        """The same from the complete rows alone; empty if they are too few."""
        return {} if self.complete is None else estimates_of(self._complete_frame())

    def _pooled_frame(self) -> pl.DataFrame:
        lost = pl.Series("fmi", self.missing_information, nan_to_null=True)
        return self.pooled.to_frame(self.terms).with_columns(lost)

    def _complete_frame(self) -> pl.DataFrame:
        unknown = Coefficients(*np.full((3, len(self.terms)), np.nan))
        return (self.complete or unknown).to_frame(self.terms)

    def main_table(self) -> pl.DataFrame:
        figures = pl.col("estimate", "se", "low", "high")
        shown = self._complete_frame().select(figures.name.prefix("complete_"))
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
        return slopes_are_chance(self._pooled_frame())

    def _where(self, chosen: Any) -> str:
        return listed([self.terms[at] for at in np.flatnonzero(chosen)], 5)

    @property
    def warnings(self) -> list[str]:
        """Reasons for care, in sentences."""
        found, pooled = [], self.pooled
        if self.is_noise:
            found.append(NO_TERM)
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
            remedy = "Merge rare categories, if you need one."
            if self.group in self.references:
                remedy = "That is as it should be for the clusters' own fixed effects."
            found.append(
                f"There is no standard error for {self._where(is_alone)}, which a single {unit} "
                f"decides. {remedy}"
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
        found += reference_sentence(self.references)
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
        frame = self._pooled_frame()
        if not self.draw_count:
            return {"": readable_coefficients(frame, {})}
        table = readable_coefficients(frame, {"complete rows only": self._complete_frame()})
        lost = [None if share is None else f"{share:.0%}" for share in frame["fmi"]]
        return {"": table.insert_column(4, pl.Series("missing information", lost, pl.String))}
