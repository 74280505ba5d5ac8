"""A writer's text in memory."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import takewhile

from lect.io.storage.profile_store import Passage
from lect.nextword.ngrams.vocabulary import (
    BREAK,
    RESERVED,
    UNKNOWN,
    are_words,
    as_mid_sentence,
    fold,
)

GAP = "\ufffd"
"""Stands for a token that was private or has been forgotten."""
_SEEN = 100
"""How far a spelling seen mid-sentence outweighs one guessed from a sentence's start."""


class Writing:
    """A writer's tokens in order, as numbers of their own."""

    def __init__(self) -> None:
        self.stream = array("i", [BREAK])
        self.words = list(RESERVED)
        self.is_word = [False] * len(RESERVED)
        self.numbers = {GAP: UNKNOWN}
        self._spellings: defaultdict[int, Counter[str]] = defaultdict(Counter)

    def extend(self, passages: Iterable[Passage]) -> None:
        for new_line, tokens in passages:
            if new_line and self.stream[-1] != BREAK:
                self.stream.append(BREAK)
            before = self.words[self.stream[-1]]
            for token in tokens:
                folded = fold(token)
                number = self.numbers.setdefault(folded, len(self.words))
                if number == len(self.words):
                    self.words.append(folded)
                if before[:1].isalnum() or before == ",":
                    self._spellings[number][token] += _SEEN
                else:
                    self._spellings[number][as_mid_sentence(token)] += 1
                self.stream.append(number)
                before = folded
        if len(self.words) > len(self.is_word):
            self.is_word += are_words(self.words[len(self.is_word) :]).tolist()

    def line_end(self, most: int) -> list[str]:
        """The last few tokens of the last line, without case."""
        numbers = takewhile(BREAK.__ne__, reversed(self.stream[-most:]))
        return [GAP if number == UNKNOWN else self.words[number] for number in numbers][::-1]

    def spelling(self, number: int) -> str:
        return self._spellings[number].most_common(1)[0][0]
