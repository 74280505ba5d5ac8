"""Which of a corpus's words are misspellings of commoner ones.

A word is doubted as far as slips in typing a commoner word explain its count. A dictionary, where
the corpus's language has one, says how soon.
"""

import re
from collections.abc import Container
from functools import cache, cached_property

import numpy as np

from lect.core.arrays import Floats
from lect.nextword.ngrams.vocabulary import WordList
from lect.nextword.spelling.elision import split_elision
from lect.nextword.spelling.errors import MARK, base_letter

_LEAST_RATIO, _COSTLIEST = 2.0, 12.0
# The odds that a word is a misspelling, where the slips expected of it equal its count.
_UNLISTED, _NO_DICTIONARY, _LISTED_BUT_FOR_A_MARK = 100.0, 3.0, 2.0
_NAME_OR_ENDING = 0.1
"""A factor on those odds: dictionaries lack many names and inflections."""
_UNLISTED_CORRECTION = 0.25
"""A factor on the trust in a word that is neither listed, a name, nor what was typed."""
_COMMONEST, _LEAST_COVERAGE = 300, 0.8
# The English dictionary is American and formal. These additions are model-written.
_CHAT = "afaik bday brb btw fyi idk imo irl lol nvm omg omw pls plz ppl tbh thx tmrw ttyl xoxo"
_ENDING_IN_RE = "centre centres fibre fibres litre litres metre metres theatre theatres"
_BRITISH = (
    (re.compile(r"(?<=\w{3}[iy])z(?=(?:e[drs]?|ers|ing|ations?)$)"), "s"),
    (re.compile(r"(?<=\w[bdlmnv]o)(?=r(?:s|ed|ing|ites?|abl[ey]|ful|hoods?)?$)"), "u"),
)


@cache
def _dictionary(language: str) -> Container[str]:
    from spellchecker import SpellChecker

    words = set(SpellChecker(language).word_frequency.dictionary)
    if language == "en":
        unaccented = ["".join(map(base_letter, word)) for word in words if not word.isascii()]
        varying = [word for word in words if "z" in word or "or" in word]
        british = [rule.sub(letter, word) for rule, letter in _BRITISH for word in varying]
        words.update(_CHAT.split(), _ENDING_IN_RE.split(), unaccented, british)
    return words


class Misspellings:
    """Each word is judged when it is first a candidate. Threads can share the judgments."""

    def __init__(self, vocabulary: WordList, frequencies: Floats) -> None:
        self._vocabulary, self._frequencies = vocabulary, frequencies * vocabulary.is_word
        self._judged: dict[int, tuple[float, int]] = {}

    @cached_property
    def language(self) -> str | None:
        """The language whose dictionary has the corpus's commonest words, if there is one."""
        from spellchecker import SpellChecker
        from stopwordsiso import stopwords

        commonest = np.argsort(-self._frequencies, kind="stable")[:_COMMONEST].tolist()
        counts = {self._vocabulary.folded[at]: self._frequencies[at] for at in commonest}

        def coverage(words: Container[str]) -> float:
            return float(
                sum(n for word, n in counts.items() if word in words) / sum(counts.values())
            )

        best = max(sorted(SpellChecker.languages()), key=lambda code: coverage(stopwords(code)))
        likely = coverage(stopwords(best)) > 0 and coverage(_dictionary(best)) >= _LEAST_COVERAGE
        return best if likely else None

    @property
    def unlisted_odds(self) -> float:
        """Those of a word that `is_listed` denies, where the slips expected equal its count."""
        return _UNLISTED if self.language else _NO_DICTIONARY

    def is_listed(self, folded: str) -> bool:
        if self.language is None:
            return False
        words, elided = _dictionary(self.language), split_elision(folded)
        return folded in words or (self.language != "en" and bool(elided and elided[1] in words))

    def judge(self, word: int, as_correction: bool = False) -> tuple[float, int]:
        """The probability that a word is meant as it is spelled, and the word it may stand for."""
        if (judged := self._judged.get(word)) is None:
            judged = self._judged[word] = self._judge(word)
        if as_correction and self.language and not self._vocabulary.shapes[word]:
            listed = self.is_listed(self._vocabulary.folded[word])
            return judged[0] * (1 if listed else _UNLISTED_CORRECTION), judged[1]
        return judged

    def _judge(self, word: int) -> tuple[float, int]:
        vocabulary, frequency = self._vocabulary, self._frequencies[word]
        folded = vocabulary.folded[word]
        listed = self.is_listed(folded)
        near, costs = vocabulary.speller.near(folded, MARK if listed else _COSTLIEST, 1.5, True)
        best = 0.0, word
        for other, cost in zip(near.tolist(), costs.tolist(), strict=True):
            if frequency and (ratio := self._frequencies[other] / frequency) >= _LEAST_RATIO:
                meant = vocabulary.folded[other]
                odds = _LISTED_BUT_FOR_A_MARK if listed else _NO_DICTIONARY
                if not listed and self.is_listed(meant):
                    odds = _UNLISTED
                stem = max(len(folded), len(meant)) - 1
                ending = folded[:stem] == meant[:stem]
                is_name = vocabulary.shapes[word] and not vocabulary.shapes[other]
                odds *= _NAME_OR_ENDING if cost > MARK and (ending or is_name) else 1
                best = max(best, (odds * ratio * np.exp(-cost), other))
        return 1 / (1 + float(best[0])), best[1]
