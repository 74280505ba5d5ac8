"""Dawid and Skene's model, in which each coder has a table of what they say for each truth."""

from dataclasses import dataclass, replace
from itertools import starmap
from typing import Any

import numpy as np

from lect.coders.codes import Codes, tabulate
from lect.core.arrays import Floats
from lect.core.errors import LectError
from lect.core.messages import progress
from lect.runtime.blas import single_blas
from lect.runtime.parallel import imap_threads, map_threads, spans
from lect.stats.calibration import softmax

MOST_CELLS = 50_000_000
_MOST_STEPS, _TOLERANCE = 100, 1e-5
_MOST_PRIOR_CODES_PER_LABEL = 100
_CELLS_FOR_PRIOR = 200_000
_USUAL_CODES, _SETTLED_STEPS = 4, 7
_BLOCK_CELLS = 200_000


@dataclass(frozen=True)
class DawidSkeneFit:
    probabilities: Floats
    """Items by labels."""
    quality: Floats
    """Per coder, the share of their labels that are right."""
    skill: Floats
    """Per coder, the mean recall over labels, from 0 for guessing to 1."""
    shares: Floats
    confusion: Floats
    """What is said by what is true, over all codes."""
    correlation: float = 0.0
    """How alike coders' mistakes on one item are."""

    def from_typical_coders(self, votes: Any) -> Floats:
        """The probabilities that these counts, items by labels, would get whoever gave them."""
        sizes = votes.sum(axis=1)[:, None]
        worth = 1 / (1 + (sizes - 1) * self.correlation)
        posterior = softmax(worth * (votes @ np.log(self.confusion)) + np.log(self.shares), axis=1)
        return np.asarray(worth * posterior + (1 - worth) * votes.toarray() / sizes)


def fits_in_memory(codes: Codes) -> bool:
    labels = len(codes.scale.names)
    rows = min(len(codes.item), len(codes.coders) * labels)
    return (len(codes.items) + rows + labels) * labels <= MOST_CELLS


class _DawidSkene:
    """The steps of expectation-maximisation. A row is a coder with a label that they used."""

    def __init__(self, codes: Codes) -> None:
        self.labels = labels = len(codes.scale.names)
        if not fits_in_memory(codes):
            raise LectError(
                f"{labels:,} labels on {len(codes.items):,} items are too many for a model of "
                f"each coder, which holds {MOST_CELLS:,} numbers at most. Use <<method=majority>>, "
                "or <<level=interval>> if they are quantities."
            )
        cell = codes.coder * np.int64(labels) + codes.label
        occurs = np.bincount(cell) > 0
        used, row = np.flatnonzero(occurs), (np.cumsum(occurs, dtype=np.int32) - 1)[cell]
        self.coder, self.said = np.divmod(used, labels)
        given = tabulate(codes.item, row, (len(codes.items), len(used)))
        self.sizes = np.maximum(codes.per_item, 1)
        self.votes = codes.counts.multiply(1 / self.sizes[:, None]).tocsr()
        self.gold = gold = np.full(len(codes.items), np.nan) if codes.gold is None else codes.gold
        # A code that nothing can be compared with would make its coder look perfect.
        self.informative = ((codes.per_item > 1) | ~np.isnan(gold)).astype(float)
        self.prior_codes, self.steps_to_skip = 2.0 * labels, 0
        self.counts, self.log_says = np.empty((2, len(used), labels))
        self.totals = np.zeros((len(codes.coders), labels))
        evidence = tabulate(row, codes.item, given.shape[::-1], self.informative[codes.item])
        starts = np.unique(np.searchsorted(self.coder, self.coder[:: _BLOCK_CELLS // labels]))
        self.coder_blocks = [
            (rows, evidence[rows] if len(starts) > 1 else evidence.tocsc(), self._adding(rows))
            for rows in map(slice, starts, [*starts[1:], len(used)])
        ]
        self.item_blocks = [
            (items, given[items], self.votes[items].tocoo())
            for items in starmap(slice, spans(len(gold), _BLOCK_CELLS // labels))
        ]

    def _adding(self, rows: slice) -> tuple[Any, Any]:
        """Tables that add these rows up by coder, from the first of them, and by label."""
        coder, each = self.coder[rows] - self.coder[rows][0], np.arange(len(self.coder[rows]))
        return (
            tabulate(coder, each, (coder[-1] + 1, len(each))),
            tabulate(self.said[rows], each, (self.labels, len(each))),
        )

    def _keep_gold(self, probabilities: Floats, items: slice) -> None:
        known = np.flatnonzero(~np.isnan(self.gold[items]))
        probabilities[known] = 0
        probabilities[known, self.gold[items][known].astype(int)] = 1

    def learn(self, probabilities: Floats, pooled: bool) -> None:
        """Estimate each coder's table, leaning on the typical coder's if `pooled`."""

        def count(block: tuple[slice, Any, Any]) -> Any:
            rows, evidence, (of_coder, of_label) = block
            counts = self.counts[rows] = evidence @ probabilities
            first = self.coder[rows.start]
            totals = self.totals[first : first + of_coder.shape[0]] = of_coder @ counts
            if not pooled:
                return 0
            counts *= (1 / (totals + 1))[self.coder[rows] - first]
            return of_label @ counts

        summed: Any = sum(imap_threads(count, self.coder_blocks))
        if pooled:
            self.lean = self._typical(summed)
            self._adjust_prior()
        else:
            self.lean = (1 + np.eye(self.labels)) / (self.labels + 1)
        self.strength = self.prior_codes if pooled else 1.0
        imagined, scales = self.strength * self.lean, 1 / (self.totals + self.strength)
        self.shares = (self.informative @ probabilities + 1) / (
            self.informative.sum() + self.labels
        )

        def estimate(block: tuple[slice, Any, Any]) -> None:
            rows = block[0]
            says = np.add(self.counts[rows], imagined[self.said[rows]], out=self.log_says[rows])
            says *= scales[self.coder[rows]]
            np.log(says, out=says)

        map_threads(estimate, self.coder_blocks)

    def _typical(self, summed: Floats) -> Floats:
        """The mean of the coders' tables, leaning on one whose mistakes are spread evenly."""
        right = (summed.trace() + 2) / (summed.sum() + self.labels + 1)
        even = np.where(np.eye(self.labels), right, (1 - right) / max(self.labels - 1, 1))
        # About half an imagined code per cell, or one item's mistake would seem the rule.
        summed += self.labels / 2 * even
        return np.asarray(summed / summed.sum(axis=0))

    def _adjust_prior(self) -> None:
        """One step towards the weight of the typical coder that makes the counts likeliest."""
        from scipy.special import gammaln

        self.steps_to_skip -= 1
        if self.steps_to_skip >= 0:
            return
        # One number needs only a sample of the coders, however many labels there are.
        every = 1 + self.counts.size // _CELLS_FOR_PRIOR
        sampled = self.coder % every == 0
        counts, totals = self.counts[sampled], self.totals[::every]
        typical = self.lean[self.said[sampled]]

        def evidence(weight: float) -> float:
            cells = gammaln(counts + weight * typical) - gammaln(weight * typical)
            return float(cells.sum() - (gammaln(totals + weight) - gammaln(weight)).sum())

        most = _MOST_PRIOR_CODES_PER_LABEL * self.labels
        nearby = np.clip(self.prior_codes * 2 ** np.array([0, -0.5, 0.5]), 1, most).tolist()
        self.prior_codes = max(dict.fromkeys(nearby), key=evidence)
        # With many labels this is the dearest part of a step, and a settled weight seldom moves.
        if self.prior_codes == nearby[0] and every > 1:
            self.steps_to_skip = _SETTLED_STEPS

    def update(self, probabilities: Floats, correlation: float) -> float:
        """Replace each item's probabilities by what its codes now say; give the total change."""
        log_shares = np.log(self.shares)

        def revise(block: tuple[slice, Any, Any]) -> float:
            items, given, votes = block
            # NumPy is slow along short rows.
            scores = np.asarray(given @ self.log_says, order="F" if self.labels < 32 else "C")
            worth = 1 / (1 + (self.sizes[items, None] - 1) * correlation)
            if correlation:
                scores *= worth
            scores += log_shares
            scores -= scores.max(axis=1, keepdims=True)
            np.exp(scores, out=scores)
            scores *= worth / scores.sum(axis=1, keepdims=True)
            if correlation:
                scores[votes.row, votes.col] += (1 - worth[votes.row, 0]) * votes.data
            self._keep_gold(scores, items)
            change = probabilities[items]
            change -= scores
            moved = np.abs(change, out=change).sum()
            probabilities[items] = scores
            return float(moved)

        return sum(imap_threads(revise, self.item_blocks))

    def converge(self, pooled: bool, correlation: float = 0.0) -> Floats:
        probabilities: Floats = self.votes.toarray()
        self._keep_gold(probabilities, slice(None))
        with progress("Weighing the coders") as advance, single_blas(probabilities.size > 50_000):
            for _ in range(_MOST_STEPS):
                self.learn(probabilities, pooled)
                advance()
                if self.update(probabilities, correlation) < _TOLERANCE * len(probabilities):
                    break
        return probabilities

    @property
    def _right(self) -> Floats:
        """By coder and true label, how often they said it."""
        right = np.zeros_like(self.totals)
        right[self.coder, self.said] = self.counts[np.arange(len(self.said)), self.said]
        return right

    def error_correlation(self, probabilities: Floats) -> float:
        """Between two coders of one item, of being right, given the truth and who they are."""
        recall = (self._right + self.strength * self.lean.diagonal()) / (
            self.totals + self.strength
        )
        residuals = (-recall)[self.coder]
        residuals[np.arange(len(self.said)), self.said] += 1
        squares, own, both = residuals**2, *np.empty((2, len(self.sizes)))
        for items, given, _ in self.item_blocks:
            own[items] = np.einsum("ik,ik->i", probabilities[items], given @ squares)
            both[items] = np.einsum("ik,ik->i", probabilities[items], (given @ residuals) ** 2)
        shared, most = ((both - own) / self.sizes).sum(), (own - own / self.sizes).sum()
        return float(np.clip(shared / max(most, 1e-12), 0, 0.99))

    def independent(self, pooled: bool) -> DawidSkeneFit:
        """The fit in which coders err independently."""
        probabilities = self.converge(pooled)
        confusion = self._adding(slice(None))[1] @ self.counts + self.lean
        return DawidSkeneFit(
            probabilities, *self._ratings(), self.shares, confusion / confusion.sum(axis=0)
        )

    def _ratings(self) -> tuple[Floats, Floats]:
        """Quality and skill lean on a few usual codes only, so that a weak coder stands out."""
        usual = (self._right.sum(axis=0) + 1) / (self.totals.sum(axis=0) + 2)
        imagined = _USUAL_CODES * self.shares
        right, totals = self._right + imagined * usual, self.totals + imagined
        # With one label, guessing is always right and skill is undefined.
        above_guessing = ((right / totals).sum(axis=1) - 1) / (self.labels - 1 or np.nan)
        return right.sum(axis=1) / totals.sum(axis=1), above_guessing


def dawid_skene(codes: Codes) -> DawidSkeneFit:
    """The classic model, with one imagined code per coder and true label as its prior."""
    return _DawidSkene(codes).independent(pooled=False)


def blend(codes: Codes) -> DawidSkeneFit:
    """Dawid-Skene as far as coders err independently, and the vote as far as they err together.

    With errors correlated by r, n codes are worth n / (1 + (n - 1) r) independent ones. The rest
    of their weight goes to the vote, because such a split belongs to the item, not to chance.
    """
    model = _DawidSkene(codes)
    first = model.independent(pooled=True)
    # Estimated once, from the unblended fit: softer labels would inflate it, and it them.
    correlation = model.error_correlation(first.probabilities)
    probabilities = model.converge(pooled=True, correlation=correlation)
    return replace(first, probabilities=probabilities, correlation=correlation)
