"""What stands before the cursor: the finished tokens, and the word being typed."""

from typing import NamedTuple

import numpy as np

from lect.core.arrays import Bytes, Ints, Ints32, UInts32
from lect.nextword.ngrams.vocabulary import BREAK, UNKNOWN, WordList, fold
from lect.nextword.spelling.case import SENTENCE_ENDS, UNCASED, shape_of
from lect.nextword.spelling.elision import elides, split_elision
from lect.runtime.kernels import kernel
from lect.text.characters import CLASSES, FOLDED, UNSPACED
from lect.text.tokens import EMOJI, Tokens, normalize, scan

REACH = 640
"""Characters before the cursor that a suggestion depends on."""
_TITLES = ("mr", "mrs", "ms", "dr", "st", "vs")


class Cursor(NamedTuple):
    tokens: Tokens
    finished: int
    """How many of the tokens are finished."""
    typed: str
    history: Ints32
    """The finished tokens' numbers, with a BREAK before each line."""
    shapes: Bytes
    """Their case."""

    def line(self, most: int) -> list[str]:
        """The last few finished tokens of the cursor's line, as written."""
        start = max(int(self.tokens.bounds[-2]), self.finished - most)
        return self.tokens.strings(slice(start, self.finished))

    def opens_sentence(self) -> bool:
        tokens, last = self.tokens, self.finished - 1
        if last < tokens.bounds.item(-2):
            return True
        if chr(tokens.points.item(tokens.starts.item(last))) not in '.!?"“':
            return False
        *before, mark = self.line(2)
        if mark[0] not in SENTENCE_ENDS:
            return not before or before[0][0] in SENTENCE_ENDS
        abbreviated = bool(before) and (
            before[0].lower() in _TITLES or (len(before[0]) == 1 and before[0].isalpha())
        )
        return mark[0] != "." or (mark == "." and not abbreviated)


@kernel
def _history(
    ids: Ints32,
    points: UInts32,
    starts: Ints,
    ends: Ints,
    kinds: Bytes,
    bounds: Ints,
    classes: Bytes,
    folded: UInts32,
    finished: int,
    punctuation: bool,
) -> tuple[Ints32, Bytes]:
    history, count = np.empty(finished + len(bounds), np.int32), 0
    shapes = np.full(len(history), UNCASED, np.uint8)
    for line in range(len(bounds) - 1):
        if count == 0 or history[count - 1] != BREAK:
            history[count] = BREAK
            count += 1
        for token in range(bounds[line], min(finished, bounds[line + 1])):
            if punctuation or kinds[token] < EMOJI:
                history[count] = max(ids[token], UNKNOWN)
                shapes[count] = shape_of(points, starts[token], ends[token], classes, folded)
                count += 1
    return history[:count], shapes[:count]


def number_tokens(
    tokens: Tokens, finished: int, vocabulary: WordList, punctuation: bool
) -> tuple[Ints32, Bytes]:
    """The numbers and shapes of the first tokens of some lines, with a BREAK before each line."""
    spans = (tokens.points, tokens.starts, tokens.ends, tokens.kinds, tokens.bounds)
    return _history(vocabulary.find(tokens.keys()), *spans, CLASSES, FOLDED, finished, punctuation)


def read_cursor(text: str, vocabulary: WordList, punctuation: bool) -> Cursor:
    tokens = scan(text[-REACH:].split("\n"))
    finished, typed = len(tokens.kinds), ""
    if not text[-1:].isspace() and finished and tokens.ends[-1] == len(tokens.text):
        finished -= _unfinished(tokens, vocabulary)
        typed = tokens.text[tokens.starts[finished] :] if finished < len(tokens.kinds) else ""
    return Cursor(
        tokens, finished, typed, *number_tokens(tokens, finished, vocabulary, punctuation)
    )


def _unfinished(tokens: Tokens, vocabulary: WordList) -> int:
    """How many tokens at the end of the text are the start of a word."""
    start = tokens.starts[-1]
    if tokens.kinds[-1] < EMOJI:
        return int(CLASSES[tokens.points[start]] != UNSPACED)
    mark = tokens.text[start:]
    joined = tokens.bounds[-1] - tokens.bounds[-2] > 1 and tokens.ends[-2] == start
    if mark == "'" and joined and tokens.kinds[-2] < EMOJI:
        # After a word, an apostrophe is a closing quote unless some word goes on from it.
        start_of_word = fold(tokens.text[tokens.starts[-2] :])
        low, high = vocabulary.speller.span(start_of_word)
        return 2 * (high > low or (split_elision(start_of_word) is not None and elides(vocabulary)))
    return int(mark in ("#", "@") and not joined)


def as_typed(text: str, typed: str) -> str:
    """The end of a text that reads as `typed` once it is normalized."""
    endings = (text[len(text) - length :] for length in range(len(typed), REACH + 1))
    return next((ending for ending in endings if normalize(ending) == typed), typed)
