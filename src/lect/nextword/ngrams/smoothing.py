"""From counts to scores: interpolated modified Kneser-Ney, and Stupid Backoff."""

import numpy as np

from lect.core.arrays import Floats, Integers, Ints
from lect.nextword.ngrams.counting import NgramCounts, spectrum
from lect.nextword.ngrams.index import NgramIndex, Trie, encode

STUPID_BACKOFF = 0.4
_FALLBACK_DISCOUNTS = (0.0, 0.5, 1.0, 1.5)
_LEAST = 1e-16


def discounts(spectrum: Ints) -> Floats:
    """Chen and Goodman's discounts for counts of 0, 1, 2, and 3 or more.

    `spectrum[k]` is how many n-grams have the count k. Too little text gives fixed discounts.
    """
    counts, seen = np.arange(1, 4), spectrum[1:5]
    if seen.all():
        found = counts - (counts + 1) * seen[0] / (seen[0] + 2 * seen[1]) * seen[1:] / seen[:-1]
        if (found > 0).all():
            return np.concatenate([[0.0], found])
    return np.array(_FALLBACK_DISCOUNTS)


def _discounted(adjusted: Integers, spectrum: Ints) -> Floats:
    taken: Floats = discounts(spectrum)[np.minimum(adjusted, 3)]
    return adjusted - taken


def unigram_index(probabilities: Floats) -> NgramIndex:
    """An index that has no context and no counts."""
    trie, nothing = Trie(len(probabilities)), np.empty(0, np.int32)
    trie.add(nothing, nothing)
    values = [encode(np.log10(probabilities)), encode(np.empty(0))]
    counts = [np.zeros(len(codes), np.int64) for codes in values]
    return trie.pack(values, [np.zeros_like(values[0])], counts)


def smooth(tally: NgramCounts, kneser_ney: bool, base: Floats | None = None) -> NgramIndex:
    """`base` is the distribution below the unigrams, by default uniform."""
    size = len(tally.raw)
    trie = Trie(size)
    if kneser_ney:
        scores = _discounted(tally.adjusted, spectrum(tally.adjusted)) / tally.adjusted.sum()
        scores += (1 - scores.sum()) * (1 / size if base is None else base)
    else:
        scores = np.maximum(tally.raw / tally.raw.sum(), _LEAST)
    values, backoffs, counts = [encode(np.log10(scores))], [], [tally.raw.astype(np.uint32)]
    suffixes = np.zeros(size, np.int32)
    for order, (grams, seen) in enumerate(zip(tally.grams, tally.spectra, strict=True), 2):
        rows = trie.add(trie.contexts(grams.words), grams.words[:, -1])
        parents, adjusted, totals = trie.parents[-1], grams.adjusted[rows], grams.totals[rows]
        if kneser_ney:
            own = _discounted(adjusted, seen) / totals
            # What pruning removed joins what discounting did, so every context still sums to one.
            left = np.maximum(1 - np.bincount(parents, own, len(scores)), _LEAST)
            suffixes = trie.child(order - 1, suffixes[parents], trie.words[-1])
            scores = own + left[parents] * scores[suffixes]
        else:
            left = np.full(len(scores), STUPID_BACKOFF)
            scores = adjusted / totals
        values.append(encode(np.log10(scores)))
        backoffs.append(encode(np.log10(left)))
        counts.append(grams.raw[rows])
    return trie.pack(values, backoffs, counts)
