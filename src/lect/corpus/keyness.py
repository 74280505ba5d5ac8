"""How far each word sets one group of texts apart from the rest."""

from typing import Any

import numpy as np

from lect.core.arrays import Bools, Floats, Ints
from lect.core.estimator import DEFAULT_SEED

PRIOR_WORDS = 500
_PERMUTATIONS, _WORDS_PERMUTED, _FEWEST_USES = 199, 2000, 10


def likelihood_ratio(inside: Floats, outside: Floats, sizes: tuple[float, float]) -> Floats:
    """Dunning's G², uncorrected, and negative for a word that is rarer inside."""
    from scipy.special import rel_entr

    rate = (inside + outside) / sum(sizes)
    halves = (
        rel_entr(count, size * rate) + rel_entr(size - count, size * (1 - rate))
        for count, size in zip((inside, outside), sizes, strict=True)
    )
    return np.asarray(2 * np.maximum(sum(halves), 0) * np.sign(inside - sizes[0] * rate))


def log_odds(inside: Floats, outside: Floats, sizes: tuple[float, float]) -> tuple[Floats, Floats]:
    """The log odds ratio and its z-score, under a Dirichlet prior with the corpus's own rates
    (Monroe, Colaresi and Quinn 2008)."""
    prior = PRIOR_WORDS * (inside + outside) / sum(sizes)
    ours, theirs = (
        np.log(count + prior) - np.log(np.maximum(size + PRIOR_WORDS - count - prior, 1e-9))
        for count, size in zip((inside, outside), sizes, strict=True)
    )
    return ours - theirs, (ours - theirs) / np.sqrt(1 / (inside + prior) + 1 / (outside + prior))


def score_test(counts: Any, lengths: Floats, inside: Bools) -> Floats:
    """Each word's z-score with whole texts as the units, since words come in bursts.

    The variance is the larger of Poisson's and that from dealing the texts to groups at random.
    """
    share, rates = (
        lengths[inside].sum() / lengths.sum(),
        np.asarray(counts.sum(axis=0)).ravel() / lengths.sum(),
    )
    contrast = inside - share
    weights = contrast**2
    squares = counts.power(2).T @ weights - 2 * rates * (counts.T @ (lengths * weights))
    squares += rates**2 * (lengths**2 @ weights)
    return np.asarray(
        counts.T @ contrast / np.sqrt(np.maximum(squares, rates * (lengths @ weights)) + 1e-300)
    )


def groups_differ(counts: Any, lengths: Floats, codes: Any, p: Floats) -> bool:
    """Whether a word differs, by Simes's test of `p` (groups by words), or many do a little."""
    totals = np.asarray(counts.sum(axis=0)).ravel()
    # A word that occurs a few times could never pass, and only raises the bar.
    ranked = np.sort(p[:, totals >= _FEWEST_USES].ravel())
    if (ranked <= 0.05 * np.arange(1, len(ranked) + 1) / max(len(ranked), 1)).any():
        return True
    common = totals >= np.sort(totals)[-_WORDS_PERMUTED:][0]
    return _permutation_test(counts[:, common], lengths, np.unique(codes, return_inverse=True)[1])


def _permutation_test(counts: Any, lengths: Floats, codes: Ints) -> bool:
    """Of the words' summed squared z-scores, at the 5% level. It stops once it can't pass."""
    from scipy.sparse import csr_matrix

    rates = np.asarray(counts.sum(axis=0)).ravel() / lengths.sum()
    spread = np.asarray(counts.power(2).sum(axis=0)).ravel() - 2 * rates * (counts.T @ lengths)
    spread += rates**2 * (lengths @ lengths) + 1e-9
    # An order that doesn't depend on the file's.
    order = np.lexsort((codes, counts @ rates, lengths))

    def statistic(groups: Ints) -> float:
        adding = csr_matrix((np.ones(len(order)), (groups, order)))
        sizes = (adding @ lengths)[:, None]
        return float((((adding @ counts).toarray() - sizes * rates) ** 2 / sizes / spread).sum())

    random, seen, beaten = np.random.default_rng(DEFAULT_SEED), statistic(codes[order]), 1
    for _ in range(_PERMUTATIONS):
        beaten += statistic(random.permutation(codes[order])) >= seen * (1 - 1e-9)
        if beaten > 0.05 * (_PERMUTATIONS + 1):
            return False
    return True
