"""How likely a word is that a model lacks, by a character n-gram model of those that it has."""

from collections import Counter
from collections.abc import Sequence

from lect.core.arrays import Floats

_ORDER, _MOST_WORDS, _PSEUDO_COUNT, _ALPHABET = 4, 10_000, 8.0, 40
_LEAST_SHARE, _MOST_SHARE = 0.01, 0.5


def _padded(folded: str) -> str:
    return f"{' ' * (_ORDER - 1)}{folded} "


class UnknownWords:
    def __init__(self, folded: Sequence[str], counts: Floats) -> None:
        self.share = min(max(float((counts == 1).sum() / counts.sum()), _LEAST_SHARE), _MOST_SHARE)
        """The Good-Turing estimate of their share of new text."""
        self._ngrams = Counter(
            word[end - length : end]
            for word in map(_padded, folded[:: 1 + len(folded) // _MOST_WORDS])
            for end in range(_ORDER, len(word) + 1)
            for length in range(1, _ORDER + 1)
        )
        self._contexts: Counter[str] = Counter()
        for ngram, count in self._ngrams.items():
            self._contexts[ngram[:-1]] += count

    def probability(self, folded: str) -> float:
        """That this whole word comes next. Each order has the one below as a Dirichlet prior."""
        word, probability = _padded(folded), self.share
        for end in range(_ORDER, len(word) + 1):
            letter = 1 / _ALPHABET
            for length in range(1, _ORDER + 1):
                ngram = word[end - length : end]
                letter = self._ngrams[ngram] + _PSEUDO_COUNT * letter
                letter /= self._contexts[ngram[:-1]] + _PSEUDO_COUNT
            probability *= letter
        return probability
