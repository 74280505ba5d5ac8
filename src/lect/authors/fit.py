"""Whether a text is as close to an author as known texts are to their own authors."""

import numpy as np

from lect.authors.delta import Styles
from lect.core.arrays import Floats, Ints

# Function words lead the list, and depend least on the topic.
WORDS = 100


class FitTest:
    """Gives a one-sided p-value for "this author wrote this text".

    The square root of a word's rate has a sampling variance of 1 / (4 * length), whatever the
    word. A text's misfit is its mean squared gap from the author, over that variance plus the
    word's own variance between an author's texts. Its logarithm is compared with those of the
    known texts, allowing for length and for how varied each author is.

    Args:
        examples: The known texts to compare with. Each has another text by its author.
    """

    def __init__(self, styles: Styles, lengths: Floats, examples: Ints) -> None:
        self._authors, self._texts_by = styles.authors, styles.texts_by
        self._roots, self._noise = np.sqrt(styles.rates[:, :WORDS]), 1 / (4 * lengths[:, None])
        self._sums = np.zeros((len(self._texts_by), self._roots.shape[1]))
        np.add.at(self._sums, self._authors[styles.known], self._roots[styles.known])
        self._is_example = np.isin(np.arange(len(lengths)), examples)
        self._examples_by = np.bincount(self._authors[examples], minlength=len(self._texts_by))
        self.freedom = len(examples) - np.count_nonzero(self._examples_by) - 1
        """The degrees of freedom. Below 1, there is no test."""
        if self.freedom < 1:
            return
        own = self._authors.clip(min=0)
        excess = (self._squared_gaps(own) - self._noise) * self._is_example[:, None]
        others = len(examples) - self._is_example[:, None]
        self._variances = ((excess.sum(axis=0) - excess) / others).clip(min=0) + self._noise

        self._sizes = np.log(lengths) - np.log(lengths[examples]).mean()
        indicators = np.eye(len(self._texts_by))[own[examples]]
        design = np.column_stack([np.ones(len(examples)), self._sizes[examples], indicators])
        # One text's worth of shrinkage steadies the slope and the authors with few texts.
        ridge = np.diag([0.0] + [1.0] * (design.shape[1] - 1))
        inverse = np.linalg.inv(design.T @ design + ridge)
        self._effects = inverse @ (design.T @ self._misfits(own)[examples])
        self._leverage = np.zeros(len(lengths))
        self._leverage[examples] = ((design @ inverse) * design).sum(axis=1)
        self._spread = np.sqrt(np.square(self._surprises(own)[examples]).mean()) + 1e-9

    def p_values(self, authors: Ints) -> Floats:
        """For each text and the author given for it; NaN if there are too few known texts."""
        from scipy.special import stdtr

        if self.freedom < 1:
            return np.full(len(authors), np.nan)
        return np.asarray(stdtr(self.freedom, -self._surprises(authors) / self._spread))

    def _squared_gaps(self, authors: Ints) -> Floats:
        own = (authors == self._authors)[:, None]
        texts = np.maximum(self._texts_by[authors, None] - own, 1)
        centroids = (self._sums[authors] - own * self._roots) / texts
        return np.asarray(np.square(self._roots - centroids) / (1 + 1 / texts))

    def _misfits(self, authors: Ints) -> Floats:
        return np.asarray(
            np.log((self._squared_gaps(authors) / self._variances).mean(axis=1) + 1e-9)
        )

    def _surprises(self, authors: Ints) -> Floats:
        """Misfits above what the regression expects; for an example, as if it were left out."""
        expected = self._effects[0] + self._effects[1] * self._sizes + self._effects[2:][authors]
        left_out = 1 - self._leverage * (authors == self._authors)
        return np.asarray((self._misfits(authors) - expected) / left_out)
