"""Burrows's Delta and cosine Delta, from a text to each author, at several vocabulary sizes."""

import numpy as np

from lect.core.arrays import Floats, Ints, Singles
from lect.runtime.kernels import kernel
from lect.runtime.parallel import spans

MEASURES = ("cosine", "burrows")
RULES = ("centroid", "nearest")
_TILE = 128


class Styles:
    """The known texts' word rates, to compare any text with.

    A known text is compared as if it were unknown: its whole work is taken out of its author's
    centroid, the centre and the standard deviations.

    Args:
        rates: Texts by words, commonest word first.
        authors: Each text's author, or -1.
        works: Each text's work, numbered from 0. A work has one author.
    """

    def __init__(self, rates: Floats, authors: Ints, works: Ints) -> None:
        self.rates, self.authors, self.works = rates, authors, works
        self.parts = np.bincount(works)[works] * (authors >= 0)
        """How many texts are left out with each known one."""
        known = np.flatnonzero(authors >= 0)
        self.known = known[np.argsort(authors[known], kind="stable")]
        self.texts_by = np.bincount(authors[known])
        self._firsts = np.cumsum(self.texts_by) - self.texts_by
        sample = rates[self.known]
        self.centroids = np.add.reduceat(sample, self._firsts) / self.texts_by[:, None]
        self._mean = sample.mean(axis=0)
        self._squares = np.square(sample - self._mean).sum(axis=0)
        self._work_sums = self.by_work(rates)
        self._work_squares = self.by_work(np.square(rates - self._mean))
        self._centroid_sum = self.centroids.sum(axis=0)
        self._texts, self._centroids = _tiles(sample), _tiles(self.centroids)

    def by_work(self, values: Floats) -> Floats:
        """The sums of the texts' values in each work."""
        order = np.argsort(self.works, kind="stable")
        return np.add.reduceat(values[order], np.unique(self.works[order], return_index=True)[1])

    def distances(self, rows: Ints, sizes: Ints) -> Floats:
        """Rows by measures by rules by sizes by authors. Infinite to one with no other work."""
        own, centres, scales = self._without(rows)
        views = np.array([self.rates[rows], centres, scales], np.float32)
        to_texts = _deltas(views, self._texts, sizes)[..., : len(self.known)]
        row, itself = np.nonzero(self.works[self.known] == self.works[rows, None])
        to_texts[row, :, :, itself] = np.inf
        nearest = np.minimum.reduceat(to_texts, self._firsts, axis=-1)
        to_centroids = _deltas(views, self._centroids, sizes)[..., : len(self.centroids)]
        known = np.flatnonzero(self.authors[rows] >= 0)
        to_own = _deltas(views, _tiles(own), sizes)[known, :, :, known]
        to_centroids[known, :, :, self.authors[rows][known]] = to_own
        return np.stack([np.where(np.isinf(nearest), np.inf, to_centroids), nearest], axis=2)

    def pulls(self, rows: Ints, pairs: Ints, sizes: Ints) -> tuple[Floats, Floats]:
        """For each row, each word's part in one author's lead over another by cosine Delta; and
        the two authors' rates."""
        own, centres, scales = self._without(rows)
        is_own = (pairs == self.authors[rows, None]).T[..., None]
        centroids = np.where(is_own, own, self.centroids[pairs.T])
        text, first, second = scores = (np.stack([self.rates[rows], *centroids]) - centres) * scales
        lengths = np.sqrt(np.add.reduceat(scores**2, [0, *sizes[:-1]], axis=2).cumsum(axis=2))
        inverse = 1 / np.maximum(lengths, 1e-12)
        # A word counts at every size that includes it.
        shares = (inverse[0] * inverse[1:])[..., ::-1].cumsum(axis=2)[..., ::-1] / len(sizes)
        for_first, for_second = np.repeat(shares, np.diff(sizes, prepend=0), axis=2)
        return text * (first * for_first - second * for_second), centroids.swapaxes(0, 1)

    def _without(self, rows: Ints) -> tuple[Floats, Floats, Floats]:
        """Leaving out each row's work: its author's centroid, the mean of the centroids, and one
        over each word's standard deviation.

        Each author has the same say in the mean. Otherwise the most prolific one would sit at the
        centre, with no direction for a cosine to find.
        """
        authors, works, parts = self.authors[rows], self.works[rows], self.parts[rows, None]
        is_known, others = parts > 0, self.texts_by[authors, None] - parts
        before, stays, sums = self.centroids[authors], others > 0, is_known * self._work_sums[works]
        own = before + (parts * before - sums) / np.maximum(others, 1)
        centres = (self._centroid_sum - before + stays * own) / (len(self.centroids) - 1 + stays)
        texts = len(self.known) - parts
        squares = self._squares - is_known * self._work_squares[works]
        squares -= np.square(sums - parts * self._mean) / texts
        return own, centres, self._scales(squares, texts)

    def _scales(self, squares: Floats, texts: Ints | int) -> Floats:
        varies = squares > 1e-9 * self._squares + 1e-24
        return np.where(varies, np.sqrt((texts - 1) / np.where(varies, squares, 1)), 0)

    def plane(self, words: int) -> tuple[Floats, Floats]:
        """Texts on the known texts' first two principal components, and the variance of each."""
        centre, scale = self.centroids.mean(axis=0), self._scales(self._squares, len(self.known))
        scores = (self.rates[:, :words] - centre[:words]) * scale[:words]
        scores /= np.maximum(np.linalg.norm(scores, axis=1, keepdims=True), 1e-12)
        scores -= scores[self.known].mean(axis=0)
        variances, axes = np.linalg.eigh(scores[self.known].T @ scores[self.known])
        axes = axes[:, :-3:-1]
        axes *= np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]])
        return scores @ axes, variances[:-3:-1] / max(variances.sum(), 1e-12)


def _tiles(rates: Floats) -> Singles:
    """Rows in groups that stay in the cache, as groups by words by rows."""
    tiles = np.zeros((-(-len(rates) // _TILE), rates.shape[1], _TILE), np.float32)
    for tile, (start, stop) in zip(tiles, spans(len(rates), _TILE), strict=True):
        tile[:, : stop - start] = rates[start:stop].T
    return tiles


@kernel
def _deltas(views: Singles, tiles: Singles, sizes: Ints) -> Floats:
    """Texts by measures by sizes by the tiles' rows. Larger sizes add to the same sums.

    Args:
        views: The texts' rates, and the centre and scale from which each sees the others.
    """
    texts, width = views.shape[1], tiles.shape[2]
    deltas = np.empty((texts, 2, len(sizes), len(tiles) * width))
    sums = np.empty((3, width), np.float32)
    gaps, products, squares = sums[0], sums[1], sums[2]
    for tile in range(len(tiles)):
        for text in range(texts):
            sums[:], own_square, start = 0, 0.0, 0
            for step in range(len(sizes)):
                for word in range(np.uint64(start), np.uint64(sizes[step])):
                    middle, factor = views[1, text, word], views[2, text, word]
                    score = (views[0, text, word] - middle) * factor
                    own_square += score * score
                    for other in range(width):
                        theirs = (tiles[tile, word, other] - middle) * factor
                        gaps[other] += abs(score - theirs)
                        products[other] += score * theirs
                        squares[other] += theirs * theirs
                start = sizes[step]
                for other in range(width):
                    length, at = np.sqrt(own_square * squares[other]), tile * width + other
                    deltas[text, 0, step, at] = 1 - products[other] / length if length else 1.0
                    deltas[text, 1, step, at] = gaps[other] / start
    return deltas
