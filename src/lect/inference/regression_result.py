"""A corrected regression, beside the naive one and that of the labelled rows alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from lect.core.errors import quoted
from lect.core.results import Estimate, Result
from lect.inference.labelled_sample import not_random
from lect.inference.precision import labels_for, more_labels
from lect.inference.regression import Fits
from lect.stats.regression.formula import INTERCEPT
from lect.stats.regression.glm import Coefficients
from lect.stats.regression.summary import (
    NO_TERM,
    estimates_of,
    readable_coefficients,
    reference_sentence,
    slopes_are_chance,
)


@dataclass(frozen=True, repr=False)
class CorrectedRegression(Result):
    """A regression on a variable that is predicted for all rows, and labelled for a sample."""

    formula: str
    fits: Fits
    agreement: dict[str, Any]
    """How well the predictions agree with the labels."""
    agreement_sentence: str
    difference: str | None
    """How the labelled rows differ from the rest, if they plainly do."""
    margin: float | None
    notes: list[str]

    def _frame(self, found: Coefficients | None, is_sampled: bool = True) -> pl.DataFrame:
        unknown = np.full(len(self.fits.terms), np.nan)
        if found is None or (self.difference and is_sampled):
            found = Coefficients(unknown if found is None else found.estimates, unknown, unknown)
        return found.to_frame(self.fits.terms)

    def _frames(self) -> dict[str, pl.DataFrame]:
        fits = self.fits
        corrected = self._frame(fits.corrected.coefficients).with_columns(
            power=fits.corrected.powers
        )
        return {
            "coefficients": corrected,
            "labelled_only": self._frame(fits.labelled_only),
            "naive": self._frame(fits.naive, is_sampled=False),
        }

    @property
    def coefficients(self) -> dict[str, Estimate]:
        """By term, the corrected estimate with its 95% confidence interval."""
        return estimates_of(self._frames()["coefficients"])

    @property
    def is_noise(self) -> bool:
        return slopes_are_chance(self._frames()["coefficients"])

    @property
    def _slopes(self) -> Any:
        return np.array(self.fits.terms) != INTERCEPT

    def _labels_needed(self) -> tuple[str, float, int | None]:
        """The term that is asked about, the margin wanted for it, and the labels that it takes."""
        fit, slopes = self.fits.corrected, self._slopes
        margins = fit.coefficients.margins()
        first = int(slopes.argmax())
        at = (
            first
            if self.margin is None
            else int(np.where(slopes | ~slopes.any(), np.nan_to_num(margins), -1).argmax())
        )
        wanted = self.margin or float(margins[at]) / 2
        share = fit.labelling_variances[at] / max(fit.coefficients.variances[at], 1e-300)
        return (
            self.fits.terms[at],
            wanted,
            labels_for(margins[at], wanted, share, self.fits.labelled, self.fits.rows),
        )

    def main_table(self) -> pl.DataFrame:
        ours, *others = self._frames().items()
        figures = ("estimate", "se", "low", "high")
        beside = [frame.select(pl.col(*figures).name.prefix(f"{name}_")) for name, frame in others]
        return pl.concat([ours[1], *beside], how="horizontal")

    def to_dict(self) -> dict[str, Any]:
        names = ("family", "event", "rows", "labelled", "clusters", "references")
        term, margin, labels = self._labels_needed()
        return {
            "formula": self.formula,
            **{name: frame.to_dicts() for name, frame in self._frames().items()},
            **{name: getattr(self.fits, name) for name in names},
            "agreement": self.agreement,
            "random_sample": self.difference is None,
            "difference": self.difference,
            "is_noise": self.is_noise,
            "labels_needed": {"term": term, "margin": margin, "labels": labels},
        }

    def opening(self) -> str:
        fits, outcome = self.fits, self.formula.partition("~")[0].strip()
        if fits.event is not None:
            scale = "log odds" if fits.family == "logistic" else "probability"
            outcome = f"the {scale} that {outcome} is {quoted(fits.event)}"
        clustered = f", in {fits.clusters:,} clusters" if fits.clusters else ""
        return (
            f"{fits.family.title()} regression of {outcome} in {fits.rows:,} rows{clustered}, "
            f"{fits.labelled:,} of them labelled."
        )

    def summary(self) -> list[str]:
        lines = [NO_TERM] * self.is_noise
        lines += [self.opening(), self.agreement_sentence]
        lines += reference_sentence(self.fits.references)
        if self.difference:
            return [*lines, not_random(self.difference)]
        lines.append(
            "The naive fit takes the predictions as true, and is biased: don't publish it."
        )
        term, margin, labels = self._labels_needed()
        if np.isfinite(margin):
            lines.append(more_labels(f"±{margin:.2g} on {term}", labels, self.fits.labelled))
        return lines

    def tables(self) -> dict[str, pl.DataFrame]:
        ours, alone, naive = self._frames().values()
        return {"": readable_coefficients(ours, {"labelled rows alone": alone, "naive": naive})}

    def paper_tables(self) -> dict[str, pl.DataFrame]:
        caption = f"{self.opening()} The first estimate is corrected for the predictions' errors."
        return {caption: self.tables()[""].drop("naive")}

    def all_fits(self) -> dict[str, dict[str, Estimate]]:
        """The corrected, labelled-only and naive estimates."""
        titles = ("corrected", "labelled rows alone", "naive")
        return dict(zip(titles, map(estimates_of, self._frames().values()), strict=True))
