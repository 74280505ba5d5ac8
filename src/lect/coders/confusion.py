"""Dawid and Skene's model, in which each coder has a table of what they say for each truth."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import gammaln

from lect.coders.codes import Codes, tabulate
from lect.coders.levels import Floats
from lect.errors import LectError
from lect.messages import progress

MOST_CELLS = 50_000_000
_MOST_STEPS, _TOLERANCE = 100, 1e-5
_MOST_PRIOR_CODES_PER_LABEL = 100
_CELLS_FOR_PRIOR = 200_000
_USUAL_CODES = 4


@dataclass(frozen=True)
class Fit:
    probabilities: Floats
    """Labels by items."""
    quality: Floats
    """Per coder, the share of their labels that are right."""
    skill: Floats
    """Per coder, the mean recall over labels, from 0 for guessing to 1."""
    shares: Floats
    confusion: Floats
    """What is said by what is true, over all codes."""
    correlation: float = 0.0
    """How alike coders' mistakes on one item are."""


def fits_in_memory(codes: Codes) -> bool:
    labels = len(codes.scale.names)
    rows = min(len(codes.item), len(codes.coders) * labels)
    return (len(codes.items) + rows + labels) * labels <= MOST_CELLS


class _Model:
    """The steps of expectation-maximisation. A row is a coder with a label that they used."""

    def __init__(self, codes: Codes) -> None:
        self.labels = labels = len(codes.scale.names)
        if not fits_in_memory(codes):
            raise LectError(
                f"{labels:,} labels on {len(codes.items):,} items are too many for a model of "
                "each coder. Use --method majority, or --level interval if they are quantities."
            )
        cell = codes.coder * np.int64(labels) + codes.label
        occurs = np.bincount(cell) > 0
        used, row = np.flatnonzero(occurs), (np.cumsum(occurs, dtype=np.int32) - 1)[cell]
        self.coder, self.said = np.divmod(used, labels)
        self.given = tabulate(codes.item, row, (len(codes.items), len(used)))
        self.rows = rows = np.arange(len(used))
        self.of_coder = tabulate(self.coder, rows, (len(codes.coders), len(used)))
        self.of_label = tabulate(self.said, rows, (labels, len(used)))
        self.sizes = np.maximum(codes.per_item, 1)
        self.votes = np.ascontiguousarray(codes.counts.toarray().T) / self.sizes
        gold = np.full(len(codes.items), np.nan) if codes.gold is None else codes.gold
        self.known = np.flatnonzero(~np.isnan(gold))
        self.answers = np.eye(labels)[:, gold[self.known].astype(int)]
        # A code that nothing can be compared with would make its coder look perfect.
        self.telling = ((codes.per_item > 1) | ~np.isnan(gold)).astype(float)
        self.evidence = self.given.multiply(self.telling[:, None]).tocsr().T
        self.prior_codes = 2.0 * labels

    def with_gold(self, probabilities: Floats) -> Floats:
        probabilities[:, self.known] = self.answers
        return probabilities

    def learn(self, probabilities: Floats, pooled: bool) -> None:
        """Estimate each coder's table, leaning on the typical coder's if `pooled`."""
        counts = self.evidence @ probabilities.T
        totals = self.of_coder @ counts
        lean = (1 + np.eye(self.labels)) / (self.labels + 1)
        if pooled:
            lean = self._typical(counts / (totals + 1)[self.coder])
            self._adjust_prior(counts, totals, lean)
        strength = self.prior_codes if pooled else 1.0
        right = np.zeros_like(totals)
        right[self.coder, self.said] = counts[self.rows, self.said]
        self.right, self.totals = right, totals
        self.recall = (right + strength * lean.diagonal()) / (totals + strength)
        self.shares = (probabilities @ self.telling + 1) / (self.telling.sum() + self.labels)
        self.confusion = self.of_label @ counts + lean
        counts += (strength * lean)[self.said]
        counts /= (totals + strength)[self.coder]
        self.log_says = np.log(counts, out=counts)

    def _typical(self, shares: Floats) -> Floats:
        """The mean of the coders' tables, leaning on one whose mistakes are spread evenly."""
        summed = self.of_label @ shares
        right = (summed.trace() + 2) / (summed.sum() + self.labels + 1)
        even = np.where(np.eye(self.labels), right, (1 - right) / max(self.labels - 1, 1))
        # About half an imagined code per cell, or one item's mistake would seem the rule.
        summed += self.labels / 2 * even
        return np.asarray(summed / summed.sum(axis=0))

    def _adjust_prior(self, counts: Floats, totals: Floats, lean: Floats) -> None:
        """One step towards the weight of the typical coder that makes the counts likeliest."""
        # One number needs only a sample of the coders, however many labels there are.
        every = 1 + counts.size // _CELLS_FOR_PRIOR
        sampled = self.coder % every == 0
        counts, totals, typical = counts[sampled], totals[::every], lean[self.said[sampled]]

        def evidence(weight: float) -> float:
            cells = gammaln(counts + weight * typical) - gammaln(weight * typical)
            return float(cells.sum() - (gammaln(totals + weight) - gammaln(weight)).sum())

        most = _MOST_PRIOR_CODES_PER_LABEL * self.labels
        nearby = np.clip(self.prior_codes * 2 ** np.array([0, -0.5, 0.5]), 1, most)
        self.prior_codes = max(nearby.tolist(), key=evidence)

    def posterior(self, redundancy: Any = 1.0) -> Floats:
        scores = np.ascontiguousarray((self.given @ self.log_says).T)
        scores /= redundancy
        scores += np.log(self.shares)[:, None]
        scores -= scores.max(axis=0)
        np.exp(scores, out=scores)
        scores /= scores.sum(axis=0)
        return self.with_gold(scores)

    def error_correlation(self, probabilities: Floats) -> float:
        """Between two coders of one item, of being right, given the truth and who they are."""
        residuals = (-self.recall)[self.coder]
        residuals[self.rows, self.said] += 1
        sums, squares = (self.given @ residuals).T, (self.given @ residuals**2).T
        own = np.einsum("ki,ki->i", probabilities, squares) / self.sizes
        shared = np.einsum("ki,ki,ki->i", probabilities, sums, sums) / self.sizes - own
        return float(np.clip(shared.sum() / max(own @ (self.sizes - 1), 1e-12), 0, 0.99))

    def converge(self, step: Callable[[Floats], Floats]) -> Floats:
        probabilities = self.with_gold(self.votes.copy())
        with progress("Weighing the coders") as advance:
            for _ in range(_MOST_STEPS):
                previous, probabilities = probabilities, step(probabilities)
                advance()
                if abs(probabilities - previous).sum() < _TOLERANCE * probabilities.shape[1]:
                    break
        return probabilities

    def independent(self, pooled: bool) -> Fit:
        """The fit in which coders err independently."""

        def step(probabilities: Floats) -> Floats:
            self.learn(probabilities, pooled)
            return self.posterior()

        probabilities = self.converge(step)
        confusion = self.confusion / self.confusion.sum(axis=0)
        return Fit(probabilities, *self._ratings(), self.shares, confusion)

    def _ratings(self) -> tuple[Floats, Floats]:
        """Quality and skill lean on a few usual codes only, so that a weak coder stands out."""
        usual = (self.right.sum(axis=0) + 1) / (self.totals.sum(axis=0) + 2)
        imagined = _USUAL_CODES * self.shares
        right, totals = self.right + imagined * usual, self.totals + imagined
        # With one label, guessing is always right and skill is undefined.
        above_guessing = ((right / totals).sum(axis=1) - 1) / (self.labels - 1 or np.nan)
        return right.sum(axis=1) / totals.sum(axis=1), above_guessing


def dawid_skene(codes: Codes) -> Fit:
    """The classic model, with one imagined code per coder and true label as its prior."""
    return _Model(codes).independent(pooled=False)


def blend(codes: Codes) -> Fit:
    """Dawid-Skene as far as coders err independently, and the vote as far as they err together.

    With errors correlated by r, n codes are worth n / (1 + (n - 1) r) independent ones. The rest
    of their weight goes to the vote, because such a split belongs to the item, not to chance.
    """
    model = _Model(codes)
    first = model.independent(pooled=True)
    # Estimated once, from the unblended fit: softer labels would inflate it, and it them.
    correlation = model.error_correlation(first.probabilities)
    redundancy = 1 + (model.sizes - 1) * correlation
    from_vote = (1 - 1 / redundancy) * model.votes

    def blended(probabilities: Floats) -> Floats:
        model.learn(probabilities, pooled=True)
        return model.with_gold(model.posterior(redundancy) / redundancy + from_vote)

    probabilities = model.converge(blended)
    return replace(first, probabilities=probabilities, correlation=correlation)
