"""Dawid and Skene's model, in which each coder has a table of what they say for each truth."""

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
_PRIOR_CODES = (1.0, 200.0)


@dataclass(frozen=True)
class Fit:
    probabilities: Floats
    """Labels by items."""
    recall: Floats
    """Coders by labels: how often a coder gives the label when it is true."""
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
        used, row = np.unique(codes.coder * np.int64(labels) + codes.label, return_inverse=True)
        self.coder, self.said = np.divmod(used, labels)
        self.given = tabulate(codes.item, row, (len(codes.items), len(used)))
        rows = np.arange(len(used))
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
        self.prior_codes = 4.0

    def with_gold(self, probabilities: Floats) -> Floats:
        probabilities[:, self.known] = self.answers
        return probabilities

    def learn(self, probabilities: Floats, pooled: bool) -> None:
        """Estimate each coder's table, leaning on the typical coder's if `pooled`."""
        counts = self.evidence @ probabilities.T
        totals = self.of_coder @ counts
        lean = (1 + np.eye(self.labels)) / (self.labels + 1)
        if pooled:
            typical = self.of_label @ (counts / (totals + 1)[self.coder]) + lean
            lean = typical / typical.sum(axis=0)
            self._adjust_prior(counts, totals, lean[self.said])
        strength = self.prior_codes if pooled else 1.0
        self.says = (counts + strength * lean[self.said]) / (totals + strength)[self.coder]
        right = self.of_coder @ (counts * (self.said[:, None] == np.arange(self.labels)))
        self.recall = (right + strength * lean.diagonal()) / (totals + strength)
        self.shares = (probabilities @ self.telling + 1) / (self.telling.sum() + self.labels)
        self.confusion = self.of_label @ counts + lean

    def _adjust_prior(self, counts: Floats, totals: Floats, typical: Floats) -> None:
        """One step towards the weight of the typical coder that makes the counts likeliest."""

        def evidence(weight: float) -> float:
            cells = gammaln(counts + weight * typical) - gammaln(weight * typical)
            return float(cells.sum() - (gammaln(totals + weight) - gammaln(weight)).sum())

        nearby = np.clip(self.prior_codes * 2 ** np.array([0, -0.5, 0.5]), *_PRIOR_CODES)
        self.prior_codes = max(nearby.tolist(), key=evidence)

    def posterior(self, redundancy: Any = 1.0) -> Floats:
        scores = np.ascontiguousarray((self.given @ np.log(self.says)).T)
        scores /= redundancy
        scores += np.log(self.shares)[:, None]
        scores -= scores.max(axis=0)
        np.exp(scores, out=scores)
        scores /= scores.sum(axis=0)
        return self.with_gold(scores)

    def error_correlation(self, probabilities: Floats) -> float:
        """Between two coders of one item, of being right, given the truth and who they are."""
        residuals = (self.said[:, None] == np.arange(self.labels)) - self.recall[self.coder]
        sums, squares = (self.given @ residuals).T, (self.given @ residuals**2).T
        own = np.einsum("ki,ki->i", probabilities, squares) / self.sizes
        shared = np.einsum("ki,ki,ki->i", probabilities, sums, sums) / self.sizes - own
        return float(np.clip(shared.sum() / max(own @ (self.sizes - 1), 1e-12), 0, 0.99))

    def converge(self, step: Any, probabilities: Floats) -> Floats:
        with progress("Weighing the coders") as advance:
            for _ in range(_MOST_STEPS):
                previous, probabilities = probabilities, step(probabilities)
                advance()
                if abs(probabilities - previous).sum() < _TOLERANCE * probabilities.shape[1]:
                    break
        return probabilities

    def fit(self, probabilities: Floats) -> Fit:
        return Fit(probabilities, self.recall, self.shares, self.confusion / self.confusion.sum(0))


def dawid_skene(codes: Codes) -> Fit:
    """The classic model, with one imagined code per coder and true label as its prior."""
    model = _Model(codes)

    def step(probabilities: Floats) -> Floats:
        model.learn(probabilities, pooled=False)
        return model.posterior()

    return model.fit(model.converge(step, model.with_gold(model.votes.copy())))


def blend(codes: Codes) -> Fit:
    """Dawid-Skene as far as coders err independently, and the vote as far as they err together.

    With errors correlated by r, n codes are worth n / (1 + (n - 1) r) independent ones. The rest
    of their weight goes to the vote, because such a split belongs to the item, not to chance.
    """
    model = _Model(codes)
    correlation = 0.0

    def discounted(probabilities: Floats) -> Floats:
        nonlocal correlation
        model.learn(probabilities, pooled=True)
        correlation = model.error_correlation(probabilities)
        return model.posterior(1 + (model.sizes - 1) * correlation)

    first = model.fit(model.converge(discounted, model.with_gold(model.votes.copy())))
    # The correlation stays fixed from here on: blended labels would inflate it without end.
    redundancy = 1 + (model.sizes - 1) * correlation
    from_vote = (1 - 1 / redundancy) * model.votes

    def blended(probabilities: Floats) -> Floats:
        model.learn(probabilities, pooled=True)
        return model.with_gold(model.posterior(redundancy) / redundancy + from_vote)

    probabilities = model.converge(blended, first.probabilities)
    return replace(first, probabilities=probabilities, correlation=correlation)
