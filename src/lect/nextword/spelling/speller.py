"""The words that some typed letters may be the start of, by weighted edit distance over a trie."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache

import numpy as np

from lect.core.arrays import Floats, Ints32, UInts32
from lect.nextword.spelling import errors
from lect.runtime.kernels import kernel
from lect.text.characters import code_points

LONGEST_TYPED = 48
_LAST_POINT = chr(0x10FFFF)
# Scripts from here on have thousands of characters, and are not mistyped key by key.
_ALPHABETS_END = 0x2E80
# A path's value has its cost in tenths in the low bits, under its count of half edits.
_STEPS, _HALF_EDIT, _NEVER = 10, 1 << 12, 1 << 24
_POINT, _BASE, _KEY, _OMISSION, _DEPTH, _NEXT, _LOW, _IS_WORD = range(8)
_INSERTION, _RULES = 3, 4
_COST = _HALF_EDIT - 1


@cache
def _value(cost: float) -> int:
    """Marks count as no edit, and doubled or undoubled letters as half of one."""
    halves = 0 if cost == errors.MARK else 1 if cost in (errors.DOUBLED, errors.UNDOUBLED) else 2
    return halves * _HALF_EDIT + round(cost * _STEPS)


_MARK, _WRONG_MARK, _UNDOUBLED, _SWAPPED = map(
    _value, (errors.MARK, errors.WRONG_MARK, errors.UNDOUBLED, errors.SWAPPED)
)
_RESPELLINGS = [(meant, seen, _value(cost)) for meant, seen, cost in errors.RESPELLINGS]
_FIRST_LETTER, _UNFINISHED = (round(c * _STEPS) for c in (errors.FIRST_LETTER, errors.UNFINISHED))


@lru_cache(4096)
def _letter(letter: str) -> tuple[int, int, int, int]:
    base = errors.base_letter(letter)
    omitted = errors.OMITTED_VOWEL if base in errors.VOWELS else errors.OMITTED
    omission = _value(errors.MARK if errors.is_mark(letter) else omitted)
    key = max(0, errors.KEYS.find(base))
    return ord(letter), ord(base), key, omission if ord(letter) < _ALPHABETS_END else _NEVER


@cache
def _substitutions() -> Ints32:
    return np.array([[*map(_value, row)] for row in errors.substitutions().tolist()], np.int32)


@kernel
def _build_trie(points: UInts32, alphabet: UInts32, letters: Ints32, first: int) -> Ints32:
    """The trie of words that each end in a line break, in preorder, and one node after it."""
    nodes = np.zeros((len(points) + 1, 8), np.int32)
    path = np.zeros(len(points) + 1, np.int32)
    count = depth = open_depth = 0
    word = first
    for at in range(len(points)):
        if points[at] == 10:
            if depth and nodes[path[depth - 1], _LOW] == word:
                nodes[path[depth - 1], _IS_WORD] = 1
            word, depth = word + 1, 0
            continue
        if depth == open_depth or nodes[path[depth], _POINT] != points[at]:
            for closed in path[depth:open_depth]:
                nodes[closed, _NEXT] = count
            letter = letters[np.searchsorted(alphabet, points[at])]
            for column in range(len(letter)):
                nodes[count, column] = letter[column]
            nodes[count, _DEPTH], nodes[count, _LOW] = depth + 1, word
            path[depth], count, open_depth = count, count + 1, depth + 1
        depth += 1
    for closed in path[:open_depth]:
        nodes[closed, _NEXT] = count
    nodes[count, _LOW] = word
    return nodes[: count + 1].copy()


@kernel
def _near(
    nodes: Ints32,
    substitutions: Ints32,
    typed: Ints32,
    respellings: Ints32,
    most_halves: int,
    limit: int,
    whole: bool,
) -> tuple[Ints32, Floats]:
    """Walk the trie with a row of the Damerau-Levenshtein table for each depth."""
    size, end, top = len(typed) - 1, len(nodes) - 1, (most_halves + 1) * _HALF_EDIT
    deepest = 2 * size + 4
    rows = np.full((deepest + 1, size + 1), _NEVER, np.int32)
    path = np.full(deepest + 1, end, np.int32)
    # By depth, the least cost of any start of the word, which all its completions share.
    started = np.full(deepest + 1, _NEVER, np.int32)
    found = np.empty(nodes[end, _LOW], np.int32)
    costs, count, node = np.empty(len(found)), 0, 0
    # By depth, the first and last cells within the limits. Only a band around them is filled.
    firsts, lasts = np.zeros(deepest + 1, np.int64), np.full(deepest + 1, -1, np.int64)
    filled = np.zeros((deepest + 1, 2), np.int64)
    rows[0, 0] = lasts[0] = 0
    for at in range(size):
        value = rows[0, at] + typed[at, _INSERTION] + (0 if at else _FIRST_LETTER)
        if value < top:
            rows[0, at + 1], lasts[0] = value, at + 1
    while node < end:
        point, base, depth = nodes[node, _POINT], nodes[node, _BASE], nodes[node, _DEPTH]
        path[depth], before, key = node, path[depth - 1], nodes[node, _KEY]
        extra = _FIRST_LETTER if depth == 1 else 0
        omission = _UNDOUBLED if point == nodes[before, _POINT] else nodes[node, _OMISSION] + extra
        earlier, least, left = nodes[before, _BASE], _NEVER, _NEVER
        for at in range(filled[depth, 0], filled[depth, 1]):
            rows[depth, at] = _NEVER
        at, reach = firsts[depth - 1], lasts[depth - 1] + 2
        filled[depth, 0], firsts[depth] = at, size
        while at <= size and (at <= reach or left < _NEVER):
            value = rows[depth - 1, at] + omission
            if at:
                letter = at - 1
                if typed[letter, _POINT] == point:
                    step = 0
                elif typed[letter, _BASE] == base:
                    step = _MARK if typed[letter, _POINT] == base else _WRONG_MARK
                elif point < _ALPHABETS_END:
                    step = substitutions[key, typed[letter, _KEY]] + extra
                else:
                    step = _NEVER
                value = min(value, rows[depth - 1, letter] + step, left + typed[letter, _INSERTION])
                swapped = letter and typed[letter, _BASE] == earlier and depth > 1
                if swapped and typed[letter - 1, _BASE] == base:
                    step = _SWAPPED + (_FIRST_LETTER if depth == 2 else 0)
                    value = min(value, rows[depth - 2, letter - 1] + step)
                for rule in range(typed[letter, _RULES], typed[at, _RULES]):
                    meant, start = respellings[rule, 1], respellings[rule, 3]
                    first = respellings[rule, 2]
                    if meant == point and (not first or first == nodes[before, _POINT]):
                        reached = rows[depth - (2 if first else 1), start]
                        value = min(value, reached + respellings[rule, 4])
            if value >= top or value & _COST > limit:
                value = _NEVER
            else:
                least = min(least, value & _COST)
                firsts[depth], lasts[depth] = min(firsts[depth], at), at
            rows[depth, at] = left = value
            at += 1
        filled[depth, 1], left = at, rows[depth, size]
        here = left & _COST if left < _NEVER else _NEVER
        started[depth] = _NEVER if whole else min(started[depth - 1], here)
        completed = started[depth] + (_UNFINISHED if started[depth] else 0)
        descends = least < min(completed, _NEVER) and depth < deepest
        after = node + 1 if descends else nodes[node, _NEXT]
        if completed and min(completed, here) <= limit:
            for word in range(nodes[node, _LOW], nodes[after, _LOW]):
                ends_here = word == nodes[node, _LOW] and nodes[node, _IS_WORD]
                cost = min(completed, here) if ends_here else completed
                if 0 < cost <= limit:
                    found[count], costs[count] = word, cost / _STEPS
                    count += 1
        node = after
    return found[:count], costs[:count]


class Speller:
    def __init__(self, words: Sequence[str], start: int = 0) -> None:
        """`words` have no case, and are in order from `start` on."""
        self._words, self._start = words, start

    def span(self, prefix: str) -> tuple[int, int]:
        """The numbers of the words that start with exactly this."""
        low = bisect_left(self._words, prefix, self._start)
        return low, bisect_left(self._words, prefix + _LAST_POINT, low)

    @cached_property
    def _nodes(self) -> Ints32:
        points = code_points("\n".join([*self._words[self._start :], ""]))
        alphabet = np.flatnonzero(np.bincount(points)).astype(np.uint32)
        letters = np.array([_letter(chr(point)) for point in alphabet.tolist()], np.int32)
        return _build_trie(points, alphabet, letters.reshape(-1, 4), self._start)

    def near(
        self, typed: str, limit: float = 30.0, edits: float = 2.5, whole: bool = False
    ) -> tuple[Ints32, Floats]:
        """The words that `typed` is a mistyped start of, or if `whole` all of, and the costs.

        Fewer than three letters may lack only marks, and fewer than five have one edit.
        """
        if len(typed) > LONGEST_TYPED or not any(map(str.isalpha, typed)):
            return np.empty(0, np.int32), np.empty(0)
        edits = min(edits, 0 if len(typed) < 3 else 1.5 if len(typed) < 5 else 2.5)
        bases = "".join(map(errors.base_letter, typed))
        respellings = sorted(
            (at + len(seen), ord(meant[-1]), ord(meant[:-1] or "\0"), at, value)
            for meant, seen, value in _RESPELLINGS
            if seen in typed
            for at in range(len(typed))
            if typed.startswith(seen, at)
        )
        # A letter's row ends with the first of the respellings that end on it.
        letters = [
            (
                *_letter(letter)[:_INSERTION],
                _value(errors.insertion(bases, at)),
                bisect_left(respellings, (at + 1,)),
            )
            for at, letter in enumerate(typed)
        ]
        letters.append((0, 0, 0, 0, len(respellings)))
        return _near(
            self._nodes,
            _substitutions(),
            np.array(letters, np.int32),
            np.array(respellings, np.int32).reshape(-1, 5),
            int(2 * edits),
            int(min(limit, 100) * _STEPS),
            whole,
        )
