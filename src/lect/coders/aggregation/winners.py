"""Each item's merged label and its labels' probabilities, from the votes and a model of coders."""

from dataclasses import dataclass, replace

import numpy as np

from lect.coders.aggregation.dawid_skene import MOST_CELLS, DawidSkeneFit
from lect.coders.codes import Codes
from lect.core.arrays import Bools, Floats, Ints
from lect.core.hashing import content_keys
from lect.stats.votes import deal_ties, leaders

MOST_PROBABILITY_COLUMNS = 100
_CLEAR_LEAD = 2 / 3


@dataclass(frozen=True)
class Winners:
    label: Floats
    """Each item's label's position; NaN with neither a code nor gold."""
    confidence: Floats
    tied: Bools
    probabilities: Floats | None
    """Items by labels, unless there are too many."""

    def uninformed(self, codes: Codes) -> "Winners":
        """The same labels, where the codes say nothing: every label is as likely as another."""
        even = 1 / len(codes.scale.names)
        guessed = ~np.isnan(self.label) & (True if codes.gold is None else np.isnan(codes.gold))
        confidence = np.where(guessed, even, self.confidence)
        if self.probabilities is None:
            return replace(self, confidence=confidence)
        probabilities = np.where(guessed[:, None], even, self.probabilities)
        return replace(self, confidence=confidence, probabilities=probabilities)


def winners(codes: Codes, fit: DawidSkeneFit | None, even_ties: bool) -> Winners:
    """Only a label that some coder gave can win. With `even_ties`, a tied vote goes by who the
    coders are, and never by which label is commoner."""
    votes, count = codes.counts.tocoo(), len(codes.items)
    shares = votes.data / codes.per_item[votes.row]
    scores = shares if fit is None else fit.probabilities[votes.row, votes.col]
    most_voted = leaders(votes.row, shares)
    tied = np.bincount(votes.row[most_voted], minlength=count) > 1
    merit = scores
    if fit is not None and even_ties and tied.any():
        rivals = most_voted[tied[votes.row[most_voted]]]
        items, merit = votes.row[rivals], np.where(tied[votes.row], 0, scores)
        odds = _odds_by_coders(codes, fit, items, votes.col[rivals])
        scores[rivals] = odds * np.bincount(items, scores[rivals])[items]
        # One coder against another says little, and a slight bias would settle every tie alike.
        merit[rivals] = np.where(codes.per_item[items] > 2, odds.round(2), 1 + (odds > _CLEAR_LEAD))
    best = leaders(votes.row, merit)
    tied |= np.bincount(votes.row[best], minlength=count) > 1
    label_keys = content_keys(codes.label, codes.coder.astype(np.uint64), votes.shape[1])
    won = best[deal_ties(votes.row[best], label_keys[votes.col[best]], codes.item_keys, codes.seed)]
    label, confidence = np.full((2, count), np.nan)
    label[votes.row[won]], confidence[votes.row[won]] = votes.col[won], scores[won]
    known = np.zeros(count, bool) if codes.gold is None else ~np.isnan(codes.gold)
    if codes.gold is not None:
        label[known], confidence[known], tied[known] = codes.gold[known], 1, False
    if votes.shape[1] > MOST_PROBABILITY_COLUMNS or count * votes.shape[1] > MOST_CELLS:
        return Winners(label, confidence, tied, None)
    probabilities = np.zeros(votes.shape) if fit is None else fit.probabilities.copy()
    probabilities[votes.row, votes.col] = scores
    probabilities[known] = label[known, None] == np.arange(votes.shape[1])
    probabilities[np.isnan(label)] = np.nan
    return Winners(label, confidence, tied, probabilities)


def _odds_by_coders(codes: Codes, fit: DawidSkeneFit, items: Ints, labels: Ints) -> Floats:
    """Each rival's part of its item, by how much likelier it is than typical coders make it."""
    tied, row = np.unique(items, return_inverse=True)
    typical = fit.from_typical_coders(codes.counts[tied])[row, labels]
    odds = (fit.probabilities[items, labels] + 1e-12) / (typical + 1e-12)
    return np.asarray(odds / np.bincount(row, odds)[row])
