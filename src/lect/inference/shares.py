"""Each label's share of a corpus, from predictions for all rows and labels for a sample."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from lect.core.arrays import Floats, Ints
from lect.core.errors import listed
from lect.core.messages import note
from lect.core.parameters import worded
from lect.core.results import Result
from lect.inference.labelled_sample import LabelledSample
from lect.inference.prevalence import corrected_shares, population_interval, power_tuning
from lect.io.columns.cells import Categories

_FEW_LABELS = 10
_PRINTED = {
    "share": ("estimate", "low", "high"),
    "in the population": ("estimate", "population_low", "population_high"),
    "labelled rows alone": ("labelled_only", "labelled_low", "labelled_high"),
    "naive count": ("naive",),
}


@dataclass(frozen=True, repr=False)
class Shares(Result):
    """Each label's share of the corpus, with a 95% interval unless the sample isn't random."""

    source: str
    overall: pl.DataFrame
    """label, estimate, low, high; the `naive` share of predictions; and the share in the sample
    alone, as labelled_only, labelled_low and labelled_high. With survey weights, population_low and
    population_high also allow for the survey's own sampling."""
    groups: pl.DataFrame
    """The same for each group, with its rows and labelled rows. Empty without `by`."""
    by: str | None
    rows: int
    labelled: int
    effective_labels: float
    """How many labels alone would be as precise."""
    difference: str | None
    """How the labelled rows differ from the rest, if they plainly do."""
    notes: list[str]

    def main_table(self) -> pl.DataFrame:
        return self.groups if self.by else self.overall

    def to_dict(self) -> dict[str, Any]:
        return {
            "shares": self.overall,
            "groups": self.groups,
            "rows": self.rows,
            "labelled": self.labelled,
            "effective_labels": self.effective_labels,
            "random_sample": self.difference is None,
            "difference": self.difference,
        }

    def summary(self) -> list[str]:
        opening = f"Shares of {self.rows:,} texts, {self.labelled:,} of them labelled"
        if self.difference:
            return [
                f"{opening}.",
                f"The labelled rows are no random sample: {self.difference}. So there is no "
                "interval, and the estimates may be far off. Draw rows to label with "
                + worded(
                    "`lect classify sample`, give their sampling weights with <<weight>> or, if "
                    "whole documents were drawn, name those with <<group>>."
                ),
            ]
        sentences = [f"{opening}, with 95% intervals."]
        if self.labelled < self.rows:
            sentences.append(
                f"With the classifier's help, they are worth about {self.effective_labels:,.0f} "
                "labels. The naive count of its predictions is biased: don't publish it."
            )
        if "population_low" in self.overall.columns:
            sentences.append(
                "Shares are weighted. The interval for the population adds the survey's own "
                "sampling error, and is the one to publish about it."
            )
        return sentences

    def tables(self) -> dict[str, pl.DataFrame]:
        groups = self.groups
        if self.by and self.overall.height == 2:  # the commoner label mirrors the rarer
            groups = groups.filter(pl.col("label") == self.overall.sort("estimate")["label"][0])
        return {"": _readable(self.overall), f"By {self.by}": _readable(groups)}


class ShareEstimator:
    """Prediction-powered shares, of all rows or of groups.

    Args:
        probabilities: Rows by labels, from models that didn't see the row's own label.
        predicted: The label that they give each row.
        is_random: Whether the sample is, without which there is no interval.
    """

    def __init__(
        self, sample: LabelledSample, probabilities: Floats, predicted: Ints, is_random: bool
    ) -> None:
        self._sample, self._probabilities, self._predicted = sample, probabilities, predicted
        self._is_random, self._truth = is_random, sample.truth
        given = sample.survey_weights
        self._survey = np.ones(len(predicted)) if given is None else given
        self._weights = sample.weights * self._survey[sample.rows]
        self._power = power_tuning(self._truth, probabilities[sample.rows], self._weights)

    def overall(self) -> pl.DataFrame:
        return self._among(np.arange(len(self._predicted)), np.arange(len(self._truth)))

    def by_group(self, groups: Categories) -> pl.DataFrame:
        parts, members = [], (_members(groups), _members(groups, self._sample.rows))
        for name, rows, inside in zip(groups.names, *members, strict=True):
            sizes = {"rows": pl.lit(len(rows)), "labelled": pl.lit(len(inside))}
            shares = self._among(rows, inside)
            parts.append(shares.select(pl.lit(name).alias("group"), pl.all(), **sizes))
        if few := [part["group"][0] for part in parts if part["labelled"][0] < _FEW_LABELS]:
            note(
                f"{listed(few)} has under {_FEW_LABELS} labelled rows, so its shares are vague "
                "or missing. A sample drawn with <<by>> comes from all groups alike."
            )
        return pl.concat(parts)

    def effective_labels(self) -> float:
        guessed = self._probabilities[self._sample.rows]
        alone, assisted = (
            np.cov((self._truth - factor * guessed).T, aweights=self._weights**2).trace()
            for factor in (0.0, self._power)
        )
        left = assisted / alone
        # A sample's variance goes with 1 / labelled - 1 / rows.
        return float(1 / (left / len(self._truth) + (1 - left) / len(self._predicted)))

    def _among(self, rows: Ints, inside: Ints) -> pl.DataFrame:
        """The shares of some rows, of which the sample's rows `inside` are labelled."""
        sample, labels = self._sample, len(self._sample.names)
        total = self._survey[rows].sum()
        inside = inside[self._survey[sample.rows[inside]] > 0]
        truth, weights, places = self._truth[inside], sample.weights[inside], sample.rows[inside]
        found = np.full((3, 3, labels), np.nan)
        if len(inside):
            size = int(np.count_nonzero(self._survey[rows]))
            mean = self._survey[rows] @ self._probabilities[rows] / total
            survey = self._survey[places] * size / total
            clusters = None if sample.clusters is None else sample.clusters[places]
            for position, factor in enumerate((self._power, 0.0)):
                guessed = factor * self._probabilities[places]
                found[position] = corrected_shares(
                    truth, guessed, weights, factor * mean, size, survey, clusters
                )
            found[2] = population_interval(found[0], truth, weights, size, survey, clusters)
        if not self._is_random:
            found[:, 1:] = np.nan
        naive = np.bincount(self._predicted[rows], self._survey[rows], labels) / (total or np.nan)
        columns = {
            "label": sample.names,
            **dict(zip(_PRINTED["share"], found[0], strict=True)),
            "naive": naive,
            **dict(zip(_PRINTED["labelled rows alone"], found[1], strict=True)),
        }
        if sample.survey_weights is not None:
            columns |= {"population_low": found[2, 1], "population_high": found[2, 2]}
        return pl.DataFrame(columns).fill_nan(None)


def _members(groups: Categories, rows: Any = slice(None)) -> list[Ints]:
    """For each group, the positions among `rows` that belong to it."""
    codes = groups.codes[rows]
    sizes = np.bincount(codes, minlength=len(groups.names))
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(sizes)[:-1])


def _readable(shares: pl.DataFrame) -> pl.DataFrame:
    def percent(value: float | None, low: float | None = None, high: float | None = None) -> str:
        shown = "" if value is None else f"{value:.1%}"
        return shown if low is None else f"{shown} ({low:.1%} to {high:.1%})"

    if shares.is_empty():
        return shares
    return shares.select(pl.col("^(group|label|rows|labelled)$")).with_columns(
        pl.Series(title, [percent(*row) for row in shares.select(names).iter_rows()])
        for title, names in _PRINTED.items()
        if names[-1] in shares.columns
    )
