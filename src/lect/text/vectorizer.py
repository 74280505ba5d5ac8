"""Texts to a sparse matrix of n-gram weights."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lect.core.errors import LectError, check_choice
from lect.core.estimator import Estimator
from lect.core.messages import working
from lect.io.columns.cells import as_texts
from lect.text.ngrams import Counts, count_and_learn, count_known
from lect.text.units import FeatureOptions
from lect.text.weighting import WEIGHTINGS, inverse_frequency, texts_with, weigh


class TextEstimator(Estimator):
    """An estimator whose input is texts, and whose settings include the feature options."""

    def _feature_options(self, **overrides: Any) -> FeatureOptions:
        overrides["mask_identifiers"] = True
        names = (field.name for field in fields(FeatureOptions) if field.name not in overrides)
        return FeatureOptions(**{n: getattr(self, n) for n in names}, **overrides).checked()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


class TextVectorizer(TextEstimator):
    """Turns texts into a SciPy CSR matrix with a column for each word and character n-gram.

    An e-mail address counts as the word @, and a number of seven digits or more as №.

    Args:
        words: The shortest and longest word n-gram, or None for no words.
        chars: The same for character n-grams, which run across words.
        weighting: 'tfidf' is (1 + log count) times smoothed IDF, in rows of length 1 that words
            and characters share equally. 'count' and 'binary' are not scaled.
        min_df: Keep features that at least this many texts have.
        max_features: Keep at most this many, the commonest.
        lowercase: True, False, or 'words' to let character n-grams keep their case.
        stop_words: A language code such as 'en', or a list of words, to leave out.
        numbers: Whether to keep numbers.
        punctuation: Whether to keep punctuation and symbols.
        urls: 'domain' cuts a URL after its host; or 'keep' or 'drop'.
        stem: A language, such as 'english' or 'de', whose Snowball stemmer to apply to words.

    Example:
        >>> vectorizer = TextVectorizer(words=(1, 1), chars=None, weighting="count")
        >>> row = vectorizer.fit_transform(["To be, or not to be"]).toarray()[0]
        >>> sorted(zip(vectorizer.get_feature_names_out(), row.tolist()))
        [(',', 1.0), ('be', 2.0), ('not', 1.0), ('or', 1.0), ('to', 2.0)]
    """

    role = "transformer"

    def __init__(
        self,
        words: tuple[int, int] | None = (1, 2),
        chars: tuple[int, int] | None = (2, 5),
        *,
        weighting: str = "tfidf",
        min_df: int = 1,
        max_features: int | None = None,
        lowercase: bool | str = True,
        stop_words: str | Sequence[str] | None = None,
        numbers: bool = True,
        punctuation: bool = True,
        urls: str = "domain",
        stem: str | None = None,
    ) -> None:
        self.words, self.chars, self.weighting = words, chars, weighting
        self.min_df, self.max_features = min_df, max_features
        self.lowercase, self.stop_words, self.stem = lowercase, stop_words, stem
        self.numbers, self.punctuation, self.urls = numbers, punctuation, urls

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the vocabulary and its IDF weights.

        Args:
            X: A list or series of texts.
            y: Not used.

        Returns:
            The vectorizer.

        Example::

            vectorizer.fit(texts)
        """
        self._learn(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Do `fit`, then `transform`, counting once.

        Args:
            X: A list or series of texts.
            y: Not used.

        Returns:
            A SciPy CSR matrix with a row for each text.

        Example::

            matrix = vectorizer.fit_transform(texts)
        """
        return weigh(self._learn(X), self.weighting, self.idf_).to_scipy()

    @working("Counting n-grams")
    def transform(self, X: Any) -> Any:
        """Weigh the known n-grams of some texts.

        Args:
            X: A list or series of texts.

        Returns:
            A SciPy CSR matrix with a row for each text.

        Example::

            matrix = vectorizer.transform(["A new text."])
        """
        self._check_fitted()
        counts = count_known(as_texts(X), self.options_, self.vocabulary_)
        return weigh(counts, self.weighting, self.idf_).to_scipy()

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the columns.

        Args:
            input_features: Not used.

        Returns:
            Each column's n-gram. Those of characters are in square brackets.

        Example::

            vectorizer.get_feature_names_out()
        """
        self._check_fitted()
        return np.array(self.vocabulary_.names(), dtype=object)

    @working("Counting n-grams")
    def _learn(self, texts: Any) -> Counts:
        check_choice("weighting", self.weighting, WEIGHTINGS)
        if self.min_df < 1 or (self.max_features is not None and self.max_features < 1):
            raise LectError("min_df and max_features count texts and features: give 1 or more.")
        options = self._feature_options()
        counts, vocabulary = count_and_learn(
            as_texts(texts), options, self.min_df, self.max_features
        )
        if not len(vocabulary):
            raise LectError("The texts have no features. Check that they aren't empty, and min_df.")
        self.options_, self.vocabulary_ = options, vocabulary
        self.idf_ = inverse_frequency(texts_with(counts), len(counts))
        return counts
