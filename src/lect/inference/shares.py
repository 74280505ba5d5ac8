"""Each label's share of a corpus, from predictions for all rows and labels for a sample."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from lect.core.arrays import Ints
from lect.core.errors import listed
from lect.core.messages import note
from lect.core.results import Result
from lect.inference.labelled_sample import SEVERAL, LabelledSample, not_random
from lect.inference.precision import labels_for, more_labels
from lect.inference.predictions import CorpusPredictions
from lect.inference.prevalence import corrected_shares, population_interval, power_tuning
from lect.io.columns.cells import Categories
from lect.stats.intervals import Z95

_FEW_LABELS = 10
_MOST_GROUPS_PAIRED = 8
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
    """label, estimate, low, high, se; the `naive` share of predictions; and the share in the sample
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
    differences: pl.DataFrame
    """label, group, other, and the first's share less the other's: estimate, se, low, high."""
    agreement: dict[str, Any]
    """How well the predictions agree with the labels."""
    agreement_sentence: str
    predicted: str | None
    """The user's column of predictions, unless lect made them."""
    labels_needed: dict[str, Any]
    """A `margin`, and the `labels` that it would take for every share."""

    @property
    def is_binary(self) -> bool:
        """Whether there are two labels, of which the commoner mirrors the rarer."""
        return self.overall.height == 2 and abs(float(self.overall["estimate"].sum()) - 1) < 1e-9

    def main_table(self) -> pl.DataFrame:
        return self.groups if self.by else self.overall

    def to_dict(self) -> dict[str, Any]:
        return {
            "shares": self.overall,
            "groups": self.groups,
            "differences": self.differences,
            "agreement": self.agreement,
            "labels_needed": self.labels_needed,
            "rows": self.rows,
            "labelled": self.labelled,
            "effective_labels": self.effective_labels,
            "random_sample": self.difference is None,
            "difference": self.difference,
        }

    def summary(self) -> list[str]:
        opening = f"Shares of {self.rows:,} texts, {self.labelled:,} of them labelled"
        if self.difference:
            return [f"{opening}.", not_random(self.difference), self.agreement_sentence]
        sentences = [f"{opening}, with 95% intervals."]
        if self.labelled < self.rows:
            needed = self.labels_needed
            sentences += [
                self.agreement_sentence,
                f"With their help, the labels are worth about {self.effective_labels:,.0f}. The "
                "naive count of predictions is biased: don't publish it.",
                more_labels(
                    f"±{100 * needed['margin']:.2g} points" + " in every group" * bool(self.by),
                    needed["labels"],
                    self.labelled,
                ),
            ]
        if "population_low" in self.overall.columns:
            sentences.append(
                "Shares are weighted. The interval for the population adds the survey's own "
                "sampling error, and is the one to publish about it."
            )
        return sentences

    def tables(self) -> dict[str, pl.DataFrame]:
        groups, gaps = self.groups, self.differences
        if self.by and self.is_binary:
            rarer = pl.col("label") == self.overall.sort("estimate")["label"][0]
            groups, gaps = groups.filter(rarer), gaps.filter(rarer)
        points = [
            ""
            if row[0] is None
            else f"{100 * row[0]:+.1f}"
            + (
                " ({:+.1f} to {:+.1f})".format(*(100 * np.array(row[1:])))
                if row[1] is not None
                else ""
            )
            for row in gaps.select("estimate", "low", "high").iter_rows()
        ]
        gaps = gaps.select(
            "label",
            "group",
            pl.col("other").alias("less"),
            points=pl.Series(points, dtype=pl.String),
        )
        return {
            "": _readable(self.overall),
            f"By {self.by}": _readable(groups),
            "Differences between groups": gaps,
        }


def shares_of(
    source: str, sample: LabelledSample, predictions: CorpusPredictions, difference: str | None,
    groups: Categories | None, by: str | None, margin: float | None, notes: list[str],
) -> Shares:  # fmt: skip
    parts = [(sample, predictions)]
    if sample.kind == SEVERAL:
        parts = [
            (sample.for_label(at, ["", name]), predictions.for_label(at))
            for at, name in enumerate(sample.names)
        ]
    estimators = [ShareEstimator(*part, difference is None) for part in parts]
    overall = pl.concat(estimator.overall() for estimator in estimators).filter(
        pl.col("label") != ""
    )
    by_group, rows, labelled = pl.DataFrame(), len(predictions.labels), len(sample.rows)
    if groups is not None:
        by_group = pl.concat(estimator.by_group(groups) for estimator in estimators).filter(
            pl.col("label") != ""
        )
        sizes = np.bincount(groups.codes[sample.rows], minlength=len(groups.names))
        if few := [
            name for name, size in zip(groups.names, sizes, strict=True) if size < _FEW_LABELS
        ]:
            note(
                f"{listed(few)} has under {_FEW_LABELS} labelled rows, so its shares are vague "
                "or missing. A sample drawn with <<by>> comes from all groups alike."
            )
    widest = (
        float(np.nan_to_num((overall if groups is None else by_group)["se"].to_numpy()).max()) * Z95
    )
    wanted = margin or widest / 2
    needed = {
        "margin": wanted,
        "labels": None if difference else labels_for(widest, wanted, 1, labelled, rows),
    }
    return Shares(
        source, overall, by_group, by, rows, labelled,
        float(np.median([estimator.effective_labels() for estimator in estimators])), difference,
        notes, _differences(by_group), predictions.agreement(sample), predictions.sentence(sample),
        predictions.source, needed,
    )  # fmt: skip


def _differences(groups: pl.DataFrame) -> pl.DataFrame:
    """Newcombe's intervals, for every two groups or, of many, for each against the first."""
    schema = dict.fromkeys(("label", "group", "other"), pl.String) | dict.fromkeys(
        ("estimate", "se", "low", "high"), pl.Float64
    )
    if groups.is_empty():
        return pl.DataFrame(schema=schema)
    prefix = "population_" * ("population_low" in groups.columns)
    arms = groups.select(
        "label", "group", "estimate", place=pl.int_range(pl.len()).over("label"),
        down=pl.col("estimate") - pl.col(f"{prefix}low"),
        up=pl.col(f"{prefix}high") - pl.col("estimate"),
    )  # fmt: skip
    others = arms if arms["group"].n_unique() <= _MOST_GROUPS_PAIRED else arms.filter(place=0)
    pairs = arms.join(others, "label", suffix="_", maintain_order="left_right").filter(
        pl.col("place") > pl.col("place_")
    )
    gap = pl.col("estimate") - pl.col("estimate_")
    down, up = (
        (pl.col(a) ** 2 + pl.col(b) ** 2).sqrt() for a, b in (("down", "up_"), ("up", "down_"))
    )
    return pairs.select(
        "label",
        "group",
        other="group_",
        estimate=gap,
        se=(down + up) / 2 / Z95,
        low=gap - down,
        high=gap + up,
    )


class ShareEstimator:
    """Prediction-powered shares, of all rows or of groups. Only a random sample has intervals."""

    def __init__(
        self, sample: LabelledSample, predictions: CorpusPredictions, is_random: bool
    ) -> None:
        probabilities, predicted = predictions.probabilities, predictions.labels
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
        return pl.concat(parts)

    def effective_labels(self) -> float:
        guessed = self._probabilities[self._sample.rows]
        alone, assisted = (
            np.cov((self._truth - factor * guessed).T, aweights=self._weights**2).trace()
            for factor in (0.0, self._power)
        )
        left = assisted / alone if alone else 1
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
        naive = self._survey[rows] @ self._predicted[rows] / (total or np.nan)
        columns = {
            "label": sample.names,
            **dict(zip(_PRINTED["share"], found[0], strict=True)),
            "naive": naive,
            **dict(zip(_PRINTED["labelled rows alone"], found[1], strict=True)),
        }
        if sample.survey_weights is not None:
            columns |= {"population_low": found[2, 1], "population_high": found[2, 2]}
        return pl.DataFrame(columns | {"se": (found[0, 2] - found[0, 1]) / 2 / Z95}).fill_nan(None)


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
