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
        examples: The known texts to compare with. Each has another work by its author.
    """

    def __init__(self, styles: Styles, lengths: Floats, examples: Ints) -> None:
        self._authors, self._texts_by = styles.authors, styles.texts_by
        self._roots, self._noise = np.sqrt(styles.rates[:, :WORDS]), 1 / (4 * lengths[:, None])
        self._sums = np.zeros((len(self._texts_by), self._roots.shape[1]))
        np.add.at(self._sums, self._authors[styles.known], self._roots[styles.known])
        self._works, self._parts = styles.works, styles.parts
        self._work_roots = styles.by_work(self._roots)[styles.works]
        self._is_example = np.isin(np.arange(len(lengths)), examples)
        self._examples_by = np.bincount(self._authors[examples], minlength=len(self._texts_by))
        self.freedom = (
            len(np.unique(self._works[examples])) - np.count_nonzero(self._examples_by) - 1
        )
        """The degrees of freedom. Below 1, there is no test."""
        if self.freedom < 1:
            return
        own = self._authors.clip(min=0)
        excess = (self._squared_gaps(own) - self._noise) * self._is_example[:, None]
        others = len(examples) - styles.by_work(self._is_example.astype(float))[self._works, None]
        excess = excess.sum(axis=0) - styles.by_work(excess)[self._works]
        self._variances = (excess / others).clip(min=0) + self._noise

        self._sizes = np.log(lengths) - np.log(lengths[examples]).mean()
        indicators = np.eye(len(self._texts_by))[own[examples]]
        design = np.column_stack([np.ones(len(examples)), self._sizes[examples], indicators])
        # One text's worth of shrinkage steadies the slope and the authors with few texts.
        ridge = np.diag([0.0] + [1.0] * (design.shape[1] - 1))
        gram, misfits = design.T @ design + ridge, self._misfits(own)[examples]
        inverse = np.linalg.inv(gram)
        self._effects = inverse @ (design.T @ misfits)
        residuals = misfits - design @ self._effects
        left_out = residuals / (1 - ((design @ inverse) * design).sum(axis=1))
        works = self._works[examples]
        for work in np.flatnonzero(np.bincount(works) > 1):
            rows = design[inside := works == work]
            change = np.linalg.solve(gram - rows.T @ rows, rows.T @ residuals[inside])
            left_out[inside] = residuals[inside] + rows @ change
        self._leaving_out = np.zeros(len(lengths))
        self._leaving_out[examples] = left_out - residuals
        self._spread = np.sqrt(np.square(self._surprises(own)[examples]).mean()) + 1e-9

    def p_values(self, authors: Ints) -> Floats:
        """For each text and the author given for it; NaN if there are too few known texts."""
        from scipy.special import stdtr

        if self.freedom < 1:
            return np.full(len(authors), np.nan)
        return np.asarray(stdtr(self.freedom, -self._surprises(authors) / self._spread))

    def _squared_gaps(self, authors: Ints) -> Floats:
        own = (authors == self._authors)[:, None]
        texts = np.maximum(self._texts_by[authors, None] - own * self._parts[:, None], 1)
        centroids = (self._sums[authors] - own * self._work_roots) / texts
        return np.asarray(np.square(self._roots - centroids) / (1 + 1 / texts))

    def _misfits(self, authors: Ints) -> Floats:
        return np.asarray(
            np.log((self._squared_gaps(authors) / self._variances).mean(axis=1) + 1e-9)
        )

    def _surprises(self, authors: Ints) -> Floats:
        """Misfits above what the regression expects; for an example, with its work left out."""
        expected = self._effects[0] + self._effects[1] * self._sizes + self._effects[2:][authors]
        left_out = self._leaving_out * (authors == self._authors)
        return np.asarray(self._misfits(authors) - expected + left_out)
