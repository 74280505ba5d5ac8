"""Matching many patterns at once: words with wildcards, in phrases, longest first.

A pattern is a sequence of pieces, one for each token. Each distinct token of a batch is tried
once against the pieces that share its start, and the pieces then lead through a trie of phrases.
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lect.core.arrays import Bools, Bytes, Ints, Ints32, Keys, UInts32
from lect.runtime.kernels import kernel
from lect.text.characters import CLASSES, FOLDED, UNSPACED, code_points
from lect.text.keys import KeyIndex, find_slot
from lect.text.spellings import scan_for_matching
from lect.text.tokens import PUNCTUATION, Tokens, extend_key, word_keys

# Two Linear B letters stand in for * and ?, so that the tokenizer keeps them inside words.
_ANY, _ONE = "\U00010000", "\U00010001"
_ANY_POINT, _ONE_POINT = ord(_ANY), ord(_ONE)
_WILDCARD = re.compile(r"\\([*?])|[*?]")
_LITERAL_START = re.compile(f"[^{_ANY}{_ONE}]*")


class Matches(NamedTuple):
    """A row for each pattern that fits a longest match, in the order of the texts."""

    starts: Ints
    ends: Ints
    """The tokens from start up to end."""
    phrases: Ints
    """Which phrase fits; see `Patterns.phrase_of`."""


class _Pieces(NamedTuple):
    slots: Ints32
    start_keys: Keys
    """The pieces' distinct literal starts."""
    by_start: Ints
    """Start i has the pieces from by_start[i] up to by_start[i + 1]."""
    points: UInts32
    bounds: Ints
    wild_after: Bools
    """Whether any piece has its first wildcard after so many characters."""


class _Trie(NamedTuple):
    """Node 0 is the root, and edge i leads to node i + 1."""

    slots: Ints32
    edges: Keys
    first: Ints
    """The node after the root for each step, or 0."""
    final: Bools
    inner: Bools


class Patterns:
    """Patterns compiled for matching. `*` is any run of characters, `?` is one, `\\*` a star."""

    def __init__(self, patterns: Sequence[str]) -> None:
        phrases = _steps(patterns)
        texts = list(dict.fromkeys(text for phrase in phrases for text, _ in phrase))
        self._pieces, numbers = _index_pieces(texts)
        edges: dict[tuple[int, int], int] = {}
        self.phrase_of = np.zeros(len(patterns), np.int64)
        """For each pattern, its phrase. Patterns that match alike share one."""
        for position, phrase in enumerate(phrases):
            node = 0
            for text, strict in phrase:
                node = edges.setdefault((node, 2 * numbers[text] + strict), len(edges) + 1)
            self.phrase_of[position] = node
        self.phrases = len(edges) + 1
        parents, steps = np.array(list(edges), np.int64).reshape(-1, 2).T.copy()
        first = np.zeros(2 * len(texts), np.int64)
        first[steps[parents == 0]] = np.flatnonzero(parents == 0) + 1
        self._opens = (first[::2] + first[1::2]) > 0
        index = KeyIndex(_edge_keys(parents, steps))
        nodes = np.arange(self.phrases)
        final, inner = np.isin(nodes, self.phrase_of), np.isin(nodes, parents)
        self._trie = _Trie(index.slots, index.keys, first, final, inner)

    def find(self, tokens: Tokens, keys: Keys) -> Matches:
        """From left to right, the longest match at each token that an earlier one left free."""
        types, firsts = KeyIndex().add(keys)
        bounds, pieces = _pieces_of_types(
            tokens.points,
            FOLDED,
            tokens.starts[firsts],
            tokens.ends[firsts],
            tokens.kinds[firsts],
            keys[firsts],
            word_keys([""])[0],
            self._pieces,
        )
        opening = np.concatenate([[0], np.cumsum(self._opens[pieces])])[bounds]
        candidates = np.flatnonzero((np.diff(opening) > 0).take(types))
        found = _longest_matches(
            candidates, types, tokens.starts, tokens.ends, tokens.bounds, bounds, pieces, self._trie
        )
        return Matches(*found)


def _steps(patterns: Sequence[str]) -> list[list[tuple[str, bool]]]:
    """Each pattern's pieces, and whether each is strict about the space before it.

    Punctuation that touches its neighbour in a pattern must touch it in a text. An emoticon of
    several pieces, such as `):`, must not touch the token before it.
    """
    tokens = scan_for_matching([_marked(pattern) for pattern in patterns])
    texts = [_folded(text) for text in tokens.strings()]
    touches = [False, *(tokens.starts[1:] == tokens.ends[:-1]).tolist()]
    marks = (tokens.kinds == PUNCTUATION).tolist()
    unspaced = (CLASSES[tokens.points[tokens.starts]] == UNSPACED).tolist()
    phrases = []
    for start, stop in pairwise(tokens.bounds.tolist()):
        phrase = []
        for at in range(start, stop):
            if at == start:
                letters = sum(len(texts[piece]) for piece in range(start, stop) if not marks[piece])
                is_emoticon = marks[start] or (marks[stop - 1] and letters < 2)
                strict = stop > start + 1 and is_emoticon and not any(unspaced[start:stop])
            else:
                strict = touches[at] and (marks[at] or marks[at - 1])
            # Each unspaced character is a token, so a star beside one has nothing to add.
            idle = texts[at] == _ANY and (
                (at > start and touches[at] and unspaced[at - 1])
                or (at + 1 < stop and touches[at + 1] and unspaced[at + 1])
            )
            if not idle:
                phrase.append((texts[at], strict))
        phrases.append(phrase)
    return phrases


def _marked(pattern: str) -> str:
    """Wildcards as their stand-ins. Among punctuation alone, as in `:*`, they are themselves."""
    if "*" not in pattern and "?" not in pattern:
        return pattern
    wild = {"*": _ANY, "?": _ONE}
    return " ".join(
        _WILDCARD.sub(lambda sign: sign[1] or wild[sign[0]], word)
        if word == "*" or any(map(str.isalnum, word))
        else _WILDCARD.sub(lambda sign: sign[0][-1], word)
        for word in pattern.split()
    )


def _folded(text: str) -> str:
    return text.lower() if text.isascii() else "".join(chr(FOLDED[ord(c)]) for c in text)


def _index_pieces(texts: list[str]) -> tuple[_Pieces, dict[str, int]]:
    literal = [next(_LITERAL_START.finditer(text))[0] for text in texts]
    index = KeyIndex()
    start_of = index.add(word_keys(literal))[0]
    order = np.argsort(start_of, kind="stable")
    ordered = [texts[position] for position in order]
    wild = [len(start) for start, text in zip(literal, texts, strict=True) if start != text]
    wild_after = np.bincount(np.array(wild, np.int64)) > 0
    pieces = _Pieces(
        index.slots,
        index.keys,
        np.searchsorted(start_of[order], np.arange(len(index) + 1)),
        code_points("".join(ordered)),
        np.cumsum([0, *map(len, ordered)], dtype=np.int64),
        wild_after,
    )
    return pieces, {text: number for number, text in enumerate(ordered)}


@kernel
def _edge_key(node: int, step: int) -> np.uint64:
    return extend_key(np.uint64(node) << np.uint64(32), np.uint64(step))


@kernel
def _edge_keys(nodes: Ints, steps: Ints) -> Keys:
    keys = np.empty(len(nodes), np.uint64)
    for edge in range(len(nodes)):
        keys[edge] = _edge_key(nodes[edge], steps[edge])
    return keys


@kernel
def _fits(
    pattern: UInts32, at: int, stop: int, points: UInts32, folded: UInts32, position: int, end: int
) -> bool:
    """Wildcard matching that only ever returns to the last star, so it never blows up."""
    star, resume = -1, 0
    while position < end:
        if at < stop and pattern[at] == _ANY_POINT:
            at += 1
            star, resume = at, position
        elif at < stop and (pattern[at] == _ONE_POINT or pattern[at] == folded[points[position]]):
            at += 1
            position += 1
        elif star >= 0:
            resume += 1
            at, position = star, resume
        else:
            return False
    while at < stop and pattern[at] == _ANY_POINT:
        at += 1
    return at == stop


@kernel
def _pieces_of_types(
    points: UInts32,
    folded: UInts32,
    starts: Ints,
    ends: Ints,
    kinds: Bytes,
    keys: Keys,
    empty_key: np.uint64,
    pieces: _Pieces,
) -> tuple[Ints, Ints]:
    """For each distinct token, the pieces that fit it. No wildcard fits punctuation."""
    slots, start_keys, by_start, pattern, pattern_bounds, wild_after = pieces
    bounds = np.zeros(len(starts) + 1, np.int64)
    found = [0][:0]
    for token in range(len(starts)):
        start, end, key = starts[token], ends[token], empty_key
        # Pieces are filed under their literal start: the whole token, or some of it.
        starts_to_try = 0 if kinds[token] == PUNCTUATION else min(end - start, len(wild_after))
        for length in range(starts_to_try + 1):
            if length == starts_to_try:
                number = slots[find_slot(slots, start_keys, keys[token])]
            else:
                number = slots[find_slot(slots, start_keys, key)] if wild_after[length] else -1
                key = extend_key(key, np.uint64(folded[points[start + length]]))
            if number >= 0:
                for piece in range(by_start[number], by_start[number + 1]):
                    at, stop = pattern_bounds[piece], pattern_bounds[piece + 1]
                    if _fits(pattern, at, stop, points, folded, start, end):
                        found.append(piece)
        bounds[token + 1] = len(found)
    return bounds, np.array(found)


@kernel
def _longest_matches(
    candidates: Ints,
    types: Ints32,
    starts: Ints,
    ends: Ints,
    text_bounds: Ints,
    piece_bounds: Ints,
    pieces: Ints,
    trie: _Trie,
) -> tuple[Ints, Ints, Ints]:
    slots, edges, first, final, inner = trie
    # Nodes reached, token after token. A trie reaches each node once at most.
    reached = np.zeros(len(final) + 1, np.int64)
    from_tokens, to_tokens, phrases = [0][:0], [0][:0], [0][:0]
    text = free = 0
    for token in candidates:
        if token < free:
            continue
        while text_bounds[text + 1] <= token:
            text += 1
        stop = text_bounds[text + 1]
        low, high, at = 0, 1, token
        best_low, best_high, best_end = 0, 0, token + 1
        while low < high and at < stop:
            touches = at > text_bounds[text] and ends[at - 1] == starts[at]
            strictness = 2 if touches != (at == token) else 1
            count, complete = high, False
            for position in range(low, high):
                node = reached[position]
                if not inner[node]:
                    continue
                for index in range(piece_bounds[types[at]], piece_bounds[types[at] + 1]):
                    for step in range(2 * pieces[index], 2 * pieces[index] + strictness):
                        if node:
                            child = slots[find_slot(slots, edges, _edge_key(node, step))] + 1
                        else:
                            child = first[step]
                        if child:
                            reached[count] = child
                            count += 1
                            complete = complete or final[child]
            low, high, at = high, count, at + 1
            if complete:
                best_low, best_high, best_end = low, high, at
        for position in range(best_low, best_high):
            if final[reached[position]]:
                from_tokens.append(token)
                to_tokens.append(best_end)
                phrases.append(reached[position])
        free = best_end
    return np.array(from_tokens), np.array(to_tokens), np.array(phrases)
