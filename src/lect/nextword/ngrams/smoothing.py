"""From counts to scores: interpolated modified Kneser-Ney, and Stupid Backoff."""

from typing import NamedTuple

import numpy as np

from lect.core.arrays import Floats, Integers, Ints, Ints32
from lect.nextword.ngrams.counting import NgramCounts, least_count, spectrum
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
    taken: Floats = discounts(spectrum).take(adjusted, mode="clip")
    return adjusted - taken


def unigram_index(probabilities: Floats) -> NgramIndex:
    """An index that has no context and no counts."""
    trie, nothing = Trie(len(probabilities)), np.empty(0, np.int32)
    trie.add(nothing, nothing)
    values = [encode(np.log10(probabilities)), encode(np.empty(0))]
    counts = [np.zeros(len(codes), np.int64) for codes in values]
    return trie.pack(values, [np.zeros_like(values[0])], counts)


class _Order(NamedTuple):
    """The n-grams of one order, as the trie arranges them."""

    rows: Ints
    """Where each stands among the counts."""
    words: Ints32
    parents: Ints32
    suffixes: Ints32
    """Where each stands in the order below, without its last word and without its first."""


class NgramSmoother:
    """Arranges the counted n-grams once, and makes an index of either column of counts."""

    def __init__(self, tally: NgramCounts, kneser_ney: bool, base: Floats | None = None) -> None:
        """`base` is the distribution below the unigrams, by default uniform."""
        self.tally, self.kneser_ney, self.base = tally, kneser_ney, base
        self._orders: list[_Order] = []
        size = tally.raw.shape[1]
        trie, suffixes = Trie(size), np.zeros(size, np.int32)
        for order, grams in enumerate(tally.grams, 2):
            rows = trie.add(trie.contexts(grams.words), grams.words[:, -1])
            words, parents = trie.words[-1], trie.parents[-1]
            suffixes = trie.child(order - 1, suffixes.take(parents), words)
            self._orders.append(_Order(rows, words, parents, suffixes))

    def index(self, column: int) -> NgramIndex:
        tally = self.tally
        raw, adjusted, size = tally.raw[column], tally.adjusted[column], tally.raw.shape[1]
        if self.kneser_ney:
            scores = _discounted(adjusted, spectrum(adjusted)) / adjusted.sum()
            scores += (1 - scores.sum()) * (1 / size if self.base is None else self.base)
        else:
            scores = np.maximum(raw / raw.sum(), _LEAST)
        values, backoffs, counts = [encode(np.log10(scores))], [], [raw.astype(np.uint32)]
        trie, places = Trie(size), np.arange(size, dtype=np.int32)
        for at, (grams, arranged) in enumerate(zip(tally.grams, self._orders, strict=True)):
            raw = grams.raw[arranged.rows, column]
            # Without the held-out lines, some n-grams are too rare, and the others move up.
            kept = raw >= least_count(tally.level, at + 2)
            rows, words, parents, suffixes = (part[kept] for part in arranged)
            parents, suffixes = places.take(parents), places.take(suffixes)
            places = kept.cumsum(dtype=np.int32) - 1
            trie.extend(parents, words)
            adjusted, totals = grams.adjusted[rows, column], grams.totals[rows, column]
            if self.kneser_ney:
                own = _discounted(adjusted, tally.spectra[at, column]) / totals
                # What pruning removed joins what discounting did, so each context sums to one.
                left = np.maximum(1 - np.bincount(parents, own, len(scores)), _LEAST)
                scores = own + left.take(parents) * scores.take(suffixes)
            else:
                left = np.full(len(scores), STUPID_BACKOFF)
                scores = adjusted / totals
            values.append(encode(np.log10(scores)))
            backoffs.append(encode(np.log10(left)))
            counts.append(raw[kept])
        return trie.pack(values, backoffs, counts)
