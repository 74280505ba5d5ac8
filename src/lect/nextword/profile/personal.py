"""Mixing a writer's own text with a model, at weights that follow how well it has been doing."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from lect.core.arrays import Floats, Ints, Ints32
from lect.nextword.components import mixture
from lect.nextword.ngrams.vocabulary import BREAK, RESERVED, UNKNOWN, fold
from lect.nextword.predictor import RECENT_TOKENS, Context, MixturePredictor, Recalled
from lect.nextword.profile.entries import Entries
from lect.nextword.profile.writing import Writing
from lect.nextword.spelling.speller import Speller
from lect.runtime.kernels import kernel

PART_NAMES = ("your words", "your pairs", "your phrases")
_PARTS = 1 + mixture.RECALLED_PARTS
_WINDOW = 2000
_REFIT_EVERY, _REFIT_ALWAYS_BELOW = 32, 512
_RING = _WINDOW + _REFIT_EVERY
_RECENT_PLACES = 500
_ROUNDS = 12
_PRIOR = np.array([9.0, 0.4, 0.3, 0.3])
"""Imagined words credited to the model and to each part, which real ones soon outweigh."""
_CASES = 5
_MANY_MATCHES = 4


class Evidence(NamedTuple):
    recalled: Recalled
    weights: Floats
    """Of the model, and of each recalled part."""


@kernel
def _fit_weights(probabilities: Floats, cases: Ints) -> Floats:
    """By case, the weights that make the window's words likeliest, by expectation-maximisation."""
    credit = np.zeros((_CASES, _PARTS))
    weights = np.empty((_CASES, _PARTS))
    for done in range(_ROUNDS + 1):
        for case in range(_CASES):
            # Case 0 has only words, cases 1 and 2 pairs too, and the others phrases.
            present, total = 2 + (case + 1) // 2, 0.0
            for part in range(_PARTS):
                weights[case, part] = credit[case, part] + _PRIOR[part] if part < present else 0.0
                total += weights[case, part]
            for part in range(_PARTS):
                weights[case, part] /= total
                credit[case, part] = 0.0
        for row in range(len(cases) if done < _ROUNDS else 0):
            case, mixed = cases[row], 0.0
            for part in range(_PARTS):
                mixed += weights[case, part] * probabilities[row, part]
            if mixed > 0:
                for part in range(_PARTS):
                    credit[case, part] += weights[case, part] * probabilities[row, part] / mixed
    return weights


class PersonalModel:
    """A writer's text in one model's terms. Words that the model lacks are numbered after its own.

    Each of the last tokens is scored by the text before it, and the weights are fitted to those
    scores. They depend on the text alone, not on how it was fed in or when the file was opened.
    """

    def __init__(
        self,
        writing: Writing,
        blocked: Collection[str],
        entries: Entries,
        predictor: MixturePredictor,
    ) -> None:
        self._writing, self._blocked, self.entries = writing, blocked, entries
        self._size = len(predictor.vocabulary)
        known = [predictor.vocabulary.number(word) for word in blocked]
        self.banned = np.array([number for number in known if number >= 0], np.int32)
        # These three go by the writer's numbers. `_usable` is UNKNOWN until a word may be offered.
        self._in_model = np.array([UNKNOWN, BREAK], np.int32)
        self._usable = np.zeros(len(RESERVED), np.int32)
        self._counts = np.zeros(len(RESERVED))
        self._places: defaultdict[int, array[int]] = defaultdict(lambda: array("i"))
        self._own_words: list[str] = []
        self._own_numbers = array("i")
        self._speller = Speller(self._own_words)
        self._done = self._fitted = 1
        self._scores, self._cases = np.zeros((_RING, _PARTS)), np.zeros(_RING, np.int64)
        self._weights = _fit_weights(self._scores, self._cases)

    def catch_up(self, predictor: MixturePredictor) -> None:
        """Take in the tokens that have been written since the last call."""
        writing, end = self._writing, len(self._writing.stream)
        if self._done == end:
            return
        if new := writing.words[len(self._counts) :]:
            numbers = [max(UNKNOWN, predictor.vocabulary.number(word)) for word in new]
            self._in_model = np.concatenate([self._in_model, np.array(numbers, np.int32)])
            self._usable = np.concatenate([self._usable, np.zeros(len(new), np.int32)])
            self._counts = np.concatenate([self._counts, np.zeros(len(new))])
        fitted = end if end < _REFIT_ALWAYS_BELOW else end - end % _REFIT_EVERY
        for at in range(self._done, end):
            number = writing.stream[at]
            if at >= fitted - _WINDOW:
                self._score(predictor, at)
            self._places[writing.stream[at - 1]].append(at)
            self._counts[number] += 1
            if not self._usable[number] and number > BREAK:
                self._admit(number, predictor)
            self._done = at + 1
        if fitted > self._fitted:
            rows = np.arange(max(1, fitted - _WINDOW), fitted) % _RING
            self._weights, self._fitted = (
                _fit_weights(self._scores[rows], self._cases[rows]),
                fitted,
            )

    def _admit(self, number: int, predictor: MixturePredictor) -> None:
        word, in_model = self._writing.words[number], self._in_model[number]
        again = self._counts[number] > 1
        blocked = word in self._blocked or word in predictor.blocked
        if in_model:
            self._usable[number] = in_model if again or not word[0].isdigit() else UNKNOWN
        elif again and self._writing.is_word[number] and not blocked:
            self._usable[number] = self._size + number
            at = bisect_left(self._own_words, word)
            self._own_words.insert(at, word)
            self._own_numbers.insert(at, self._size + number)
            self._speller = Speller(self._own_words)

    def _score(self, predictor: MixturePredictor, at: int) -> None:
        number, row = self._writing.stream[at], at % _RING
        word = int(self._usable[number] or self._in_model[number])
        self._scores[row] = 0
        if word and self._writing.is_word[number]:
            history = np.array(self._writing.stream[max(0, at - RECENT_TOKENS) : at], np.int32)
            seen = self._in_model[history]
            if not predictor.punctuation:
                seen = seen[predictor.vocabulary.is_word[seen] | (seen == BREAK)]
            situation = predictor.situate(seen)
            recalled, self._cases[row] = self._recall(predictor, situation, history)
            self._scores[row, 0] = predictor.probability(situation, word)
            self._scores[row, 1:] = mixture.shares_of(word, *recalled)

    def _recall(
        self, predictor: MixturePredictor, situation: Context, history: Ints32
    ) -> tuple[Recalled, int]:
        stream = np.frombuffer(self._writing.stream, np.int32)
        last = int(history[-1])
        places = np.array(self._places[last][-_RECENT_PLACES:] if last > UNKNOWN else (), np.int32)
        words, shares, bounds = mixture.recall(
            situation.lifts,
            predictor.network.classes,
            self._usable,
            self._counts,
            stream,
            history,
            places,
            self._usable[stream[places]],
        )
        _, first, second, third = bounds.tolist()
        pairs, phrases = second - first, third - second
        case = 0 if not pairs else 1 + 2 * bool(phrases) + ((phrases or pairs) >= _MANY_MATCHES)
        return Recalled(words, shares, bounds), case

    def evidence(
        self, predictor: MixturePredictor, situation: Context, line: list[str]
    ) -> Evidence:
        """What the writer's text says about the word after the end of a line."""
        history = [BREAK, *(self._writing.numbers.get(fold(token), -1) for token in line)]
        recalled, case = self._recall(predictor, situation, np.array(history, np.int32))
        return Evidence(recalled, self._weights[case])

    def completions(self, typed: str) -> Ints32:
        """The writer's own words that start like this, in rising order."""
        low, high = self._speller.span(typed)
        return np.sort(np.array(self._own_numbers[low:high], np.int32))

    def corrections(self, typed: str) -> tuple[Ints32, Floats]:
        """Those that start nearly like this, and the costs."""
        places, costs = self._speller.near(typed)
        numbers = np.array(self._own_numbers, np.int32)[places]
        order = np.argsort(numbers)
        return numbers[order], costs[order]

    def has_added(self, folded: str) -> bool:
        return folded in self.entries.words

    def vouches_for(self, folded: str) -> bool:
        """Whether the writer has added the word or written it twice, and so means it."""
        number = self._writing.numbers.get(folded, UNKNOWN)
        return self.has_added(folded) or (number != UNKNOWN and self._counts[number] > 1)

    def offers(self, folded: str) -> bool:
        """Whether a word that the writer has written needs no second use to be suggested."""
        return self.has_added(folded) or bool(self._usable[self._writing.numbers.get(folded, 0)])

    def settles(self, folded: str) -> bool:
        """Whether the profile already offers or blocks a word that the model lacks."""
        return folded in self._blocked or self.offers(folded)

    def spelling(self, word: int) -> str:
        """How the writer spells a word that the model lacks."""
        return self._writing.spelling(word - self._size)
