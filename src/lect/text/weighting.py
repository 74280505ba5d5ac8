"""Binary, count and TF-IDF weights."""

import numpy as np

from lect.core.arrays import Integers, Ints, Ints32, Singles
from lect.runtime.kernels import kernel
from lect.runtime.parallel import map_threads, spans
from lect.text.ngrams import Counts

WEIGHTINGS = ("tfidf", "count", "binary")
_BLOCK_ROWS = 1024


def texts_with(counts: Counts) -> Ints32:
    """For each feature, how many rows have it."""
    return column_frequencies(counts.columns, counts.width)


def inverse_frequency(texts_having: Integers, texts: int, least: int = 1) -> Singles:
    """Smoothed IDF; 0 for a feature in fewer than `least` texts, which takes it out of use."""
    by_count = (np.log((1 + texts) / (1 + np.arange(texts + 1))) + 1).astype(np.float32)
    by_count[:least] = 0
    return np.asarray(by_count[texts_having])


def term_frequencies(counts: Counts, weighting: str) -> Counts:
    """Counts before IDF: as they are, as presence, or dampened to 1 + log(count)."""
    if weighting == "count":
        return counts
    if weighting == "binary":
        return counts.with_values(np.ones_like(counts.values))
    values = np.empty_like(counts.values)

    def dampen(span: tuple[int, int]) -> None:
        part = slice(*span)
        np.log(counts.values[part], out=values[part])
        values[part] += 1

    map_threads(dampen, spans(len(values), 1 << 18))
    return counts.with_values(values)


def weigh(counts: Counts, weighting: str, idf: Singles) -> Counts:
    """Weighted rows. TF-IDF rows have length 1, shared equally by words and characters."""
    frequencies = term_frequencies(counts, weighting)
    if weighting != "tfidf":
        return frequencies.with_values(frequencies.values * (idf > 0)[counts.columns])

    def scale(span: tuple[int, int]) -> None:
        bounds, splits = counts.bounds[span[0] : span[1] + 1], counts.splits[slice(*span)]
        _scale_rows(bounds, splits, counts.columns, frequencies.values, idf)

    map_threads(scale, spans(len(counts), _BLOCK_ROWS))
    return frequencies


@kernel
def column_frequencies(columns: Ints32, width: int) -> Ints32:
    """How often each column number occurs; quicker than `np.bincount` on 32-bit numbers."""
    found = np.zeros(width, np.int32)
    for column in columns:
        found[np.uint32(column)] += 1
    return found


@kernel
def _scale_rows(bounds: Ints, splits: Ints, columns: Ints32, values: Singles, idf: Singles) -> None:
    squares = np.zeros(2)
    for row in range(len(splits)):
        edges = np.uint64(bounds[row]), np.uint64(splits[row]), np.uint64(bounds[row + 1])
        for kind in range(2):
            total = 0.0
            for entry in range(edges[kind], edges[kind + 1]):
                values[entry] *= idf[np.uint32(columns[entry])]
                total += values[entry] * values[entry]
            squares[kind] = total
        kinds = int(squares[0] > 0) + int(squares[1] > 0)
        for kind in range(2):
            if squares[kind] > 0:
                factor = np.float32(1 / np.sqrt(kinds * squares[kind]))
                for entry in range(edges[kind], edges[kind + 1]):
                    values[entry] *= factor
