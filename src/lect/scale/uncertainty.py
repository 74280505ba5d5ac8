"""Standard errors that allow for words' coming in bursts, and a test for a real scale."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lect.core.arrays import Floats, Ints
from lect.core.hashing import mix, text_keys

_SPLITS, _WORDS_SPLIT = 5, 2000
_MOST_TEXTS_SPLIT = 5000
_LEAST_RELIABILITY = 0.3


def residual_variance(
    counts: Any, slopes: Floats, centres: Floats, expected: Floats, squares: Floats, poisson: Floats
) -> Floats:
    """For each text, the sum over all words of ((slope - centre) * (count - expected))².

    This is the middle of Huber's sandwich, with each word as a cluster. It rests on a few frequent
    words, so it is kept up to what one negative binomial dispersion for all texts gives.

    Args:
        counts: Texts by words, in coordinate form.
        expected: The expected value of each stored count.
        squares: For each text, that sum if all of its counts were 0.
        poisson: What the sum would be, were words independent draws.
    """
    gaps, texts = slopes[counts.col] - centres[counts.row], counts.shape[0]
    changes = gaps**2 * counts.data * (counts.data - 2 * expected)
    # Each word's two parameters were fitted to these texts.
    own = (squares + np.bincount(counts.row, changes, texts)) * texts / max(texts - 2, 1)
    scale = np.maximum(poisson, 1e-6 * poisson.max() + 1e-100) ** -2
    dispersion = max(scale @ (own - poisson), 0) / max(scale @ squares, 1e-300)
    return np.asarray(np.maximum(own, poisson + dispersion * squares))


def split_half(counts: Any, words: list[str], place: Callable[[Any, Ints], Floats]) -> float:
    """The typical correlation between positions from two random halves of the commonest words.

    `place` takes the counts of some words and their columns, and gives each text a position or NaN.
    """
    keys = text_keys(words)
    common = np.lexsort((keys, -counts.getnnz(axis=0)))[:_WORDS_SPLIT]
    counts, found = counts[:: -(-counts.shape[0] // _MOST_TEXTS_SPLIT)].tocsc(), []
    for split in range(_SPLITS):
        # Neighbours in frequency go to different halves.
        swapped = (
            (mix(keys[common[::2]], split) & np.uint64(1)).astype(int).repeat(2)[: len(common)]
        )
        first = (np.arange(len(common)) + swapped) % 2 == 0
        halves = np.array(
            [place(counts[:, half].tocsr(), half) for half in (common[first], common[~first])]
        )
        halves = halves[:, ~np.isnan(halves).any(axis=0)]
        varies = halves.shape[1] > 2 and np.ptp(halves, axis=1).all()
        found.append(abs(np.corrcoef(halves)[0, 1]) if varies else 0.0)
    return float(np.median(found))


def is_noise(reliability: float, texts: int) -> bool:
    """Whether a split-half correlation is slight, or one that chance gives one time in twenty."""
    from scipy.special import stdtrit

    critical = stdtrit(texts - 2, 0.975)
    return bool(reliability < max(critical / np.sqrt(critical**2 + texts - 2), _LEAST_RELIABILITY))
