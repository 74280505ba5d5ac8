"""Burrows's Delta and cosine Delta, from a text to each author, at several vocabulary sizes."""

import numpy as np
from numpy.typing import NDArray

from lect.compiled import kernel

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
MEASURES = ("cosine", "burrows")
RULES = ("centroid", "nearest")


class Styles:
    """The known texts' word rates, to compare any text with.

    A known text is compared as if it were unknown: it is taken out of its author's centroid, the
    centre and the standard deviations.

    Args:
        rates: Texts by words, commonest word first.
        authors: Each text's author, or -1.
    """

    def __init__(self, rates: Floats, authors: Ints) -> None:
        self.rates, self.authors = rates, authors
        known = np.flatnonzero(authors >= 0)
        self.known = known[np.argsort(authors[known], kind="stable")]
        self.texts_by = np.bincount(authors[known])
        self._firsts = np.cumsum(self.texts_by) - self.texts_by
        sample = rates[self.known]
        self.centroids = np.add.reduceat(sample, self._firsts) / self.texts_by[:, None]
        self._mean = sample.mean(axis=0)
        self._squares = np.square(sample - self._mean).sum(axis=0)
        self._by_word = np.ascontiguousarray(sample.T, np.float32)

    def standard(self, row: int | None = None) -> tuple[Floats, Floats, Floats]:
        """The centroids, their mean, and one over each word's standard deviation, without `row`.

        Each author has the same say in the mean. Otherwise the most prolific one would sit at the
        centre, with no direction for a cosine to find.
        """
        centroids, squares, texts = self.centroids, self._squares, len(self.known)
        author = -1 if row is None else self.authors[row]
        present = np.ones(len(centroids), bool)
        if author >= 0:
            rates, others = self.rates[row], self.texts_by[author] - 1
            centroids, present[author] = centroids.copy(), others > 0
            centroids[author] += (centroids[author] - rates) / max(others, 1)
            squares = squares - np.square(rates - self._mean) * texts / (texts - 1)
            texts -= 1
        varies = squares > 1e-9 * self._squares + 1e-24
        scale = np.where(varies, np.sqrt((texts - 1) / np.where(varies, squares, 1)), 0)
        return centroids, centroids[present].mean(axis=0), scale

    def distances(self, row: int, sizes: Ints) -> Floats:
        """Measures by rules by sizes by authors. Infinite to an author with no other text."""
        centroids, centre, scale = self.standard(row)
        text, middle, factors = np.array([self.rates[row], centre, scale], np.float32)
        to_centroids = _deltas(
            text, middle, factors, np.ascontiguousarray(centroids.T, np.float32), sizes
        )
        to_texts = _deltas(text, middle, factors, self._by_word, sizes)
        to_texts[..., self.known == row] = np.inf
        nearest = np.minimum.reduceat(to_texts, self._firsts, axis=-1)
        return np.stack([np.where(np.isinf(nearest), np.inf, to_centroids), nearest], axis=1)

    def pulls(self, row: int, pair: Ints, sizes: Ints) -> tuple[Floats, Floats]:
        """Each word's part in one author's lead over another by cosine Delta; and their rates."""
        centroids, centre, scale = self.standard(row)
        scores = (np.stack([self.rates[row], *centroids[pair]]) - centre) * scale
        pulls = np.zeros(len(centre))
        for size in sizes:
            lengths = np.linalg.norm(scores[:, :size], axis=1, keepdims=True)
            text, first, second = scores[:, :size] / np.maximum(lengths, 1e-12)
            pulls[:size] += text * (first - second) / len(sizes)
        return pulls, centroids[pair]

    def plane(self, words: int) -> tuple[Floats, Floats]:
        """Texts on the known texts' first two principal components, and the variance of each."""
        _, centre, scale = self.standard()
        scores = (self.rates[:, :words] - centre[:words]) * scale[:words]
        scores /= np.maximum(np.linalg.norm(scores, axis=1, keepdims=True), 1e-12)
        scores -= scores[self.known].mean(axis=0)
        variances, axes = np.linalg.eigh(scores[self.known].T @ scores[self.known])
        axes = axes[:, :-3:-1]
        axes *= np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]])
        return scores @ axes, variances[:-3:-1] / max(variances.sum(), 1e-12)


@kernel
def _deltas(
    text: NDArray[np.float32],
    centre: NDArray[np.float32],
    scale: NDArray[np.float32],
    others: NDArray[np.float32],
    sizes: Ints,
) -> Floats:
    """Measures by sizes by others, from words by others. Larger sizes add to the same sums."""
    count = others.shape[1]
    deltas = np.empty((2, len(sizes), count))
    gaps = np.zeros(count, np.float32)
    products = np.zeros(count, np.float32)
    squares = np.zeros(count, np.float32)
    own_square, start = 0.0, 0
    for step in range(len(sizes)):
        for word in range(start, sizes[step]):
            middle, factor, rates = centre[word], scale[word], others[word]
            score = (text[word] - middle) * factor
            own_square += score * score
            for other in range(count):
                theirs = (rates[other] - middle) * factor
                gaps[other] += abs(score - theirs)
                products[other] += score * theirs
                squares[other] += theirs * theirs
        start = sizes[step]
        for other in range(count):
            length = np.sqrt(own_square * squares[other])
            deltas[0, step, other] = 1 - products[other] / length if length else 1.0
            deltas[1, step, other] = gaps[other] / start
    return deltas
