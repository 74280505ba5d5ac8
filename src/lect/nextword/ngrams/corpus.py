"""A corpus, tokenized once in shards and kept on disk as word numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_intdigest

from lect.core.arrays import Bytes, Floats, Ints, Ints32, Keys
from lect.core.errors import LectError
from lect.core.messages import progress
from lect.nextword.ngrams.sources import Source
from lect.nextword.ngrams.vocabulary import (
    BREAK,
    RESERVED,
    UNKNOWN,
    WordList,
    as_mid_sentence,
    fold,
    is_private,
    is_turkic,
    opens_sentence,
)
from lect.nextword.spelling.case import UNCASED, shapes_of
from lect.runtime.parallel import is_distributed, map_shards
from lect.text.keys import KeyIndex
from lect.text.tokens import EMOJI, scan, word_keys

_HELD_TOKENS = 60_000
_HELD_SHARE = 0.1
_DRAW_BINS = 1 << 16


@dataclass(frozen=True)
class TokenSettings:
    """How lines become tokens."""

    seed: int
    sample: float
    punctuation: bool


@dataclass(frozen=True)
class _Shard:
    forms: list[str]
    """Distinct tokens as written."""
    keys: Keys
    counts: Ints
    """By form, how often it stands anywhere and mid-sentence."""
    stream: Ints32
    """Form numbers, from 2, with a BREAK after each line."""
    lengths: Ints
    draws: Floats
    lowest: list[tuple[float, int, str]]
    capitals: int
    """Lines that start with a capital, less those that start with a small letter."""


def _tokenize(reading: TokenSettings, lines: list[str]) -> _Shard:
    # A line's draw comes from its content, so order doesn't matter and copies stay together.
    hashes = [xxh3_64_intdigest(line.encode(errors="replace"), reading.seed) for line in lines]
    draws = (np.array(hashes, np.uint64) >> np.uint64(11)) / (1 << 53) / reading.sample
    lines, draws = list(compress(lines, draws < 1)), draws[draws < 1]
    tokens = scan(lines)
    inner, private = ~opens_sentence(tokens), is_private(tokens)
    if not reading.punctuation:
        words = tokens.kinds < EMOJI
        tokens, inner, private = tokens.select(words), inner[words], private[words]
    public = np.flatnonzero(~private)
    index = KeyIndex()
    numbers, firsts = index.add(tokens.keys(lowercase=False)[public])
    counts = [np.bincount(n, minlength=len(index)) for n in (numbers, numbers[inner[public]])]
    stream = np.full(len(tokens.kinds), UNKNOWN, np.int32)
    stream[public] = numbers + len(RESERVED)
    lengths = np.diff(tokens.bounds) + 1
    order = np.unique(draws, return_index=True)[1]
    order = order[: np.searchsorted(np.cumsum(lengths[order]), _HELD_TOKENS) + 1]
    return _Shard(
        tokens.strings(public[firsts]),
        index.keys,
        np.stack(counts, axis=1),
        np.insert(stream, tokens.bounds[1:], BREAK),
        lengths,
        draws,
        [(draws[at], lengths[at], lines[at]) for at in order.tolist()],
        sum(line[0].isupper() - line[0].islower() for line in lines),
    )


def _tokenize_file(reading: TokenSettings, file: Source) -> list[_Shard]:
    return [_tokenize(reading, lines) for lines in file.batches()]


def _shards(source: Source, reading: TokenSettings) -> Iterator[_Shard]:
    """On a cluster, workers read whole files themselves if there are several."""
    if is_distributed() and len(files := source.files()) > 1:
        return chain.from_iterable(map_shards(_tokenize_file, reading, files))
    return map_shards(_tokenize, reading, source.batches())


class TokenizedCorpus:
    """Every line has a draw between 0 and 1. Those with the lowest can be held out."""

    def __init__(self, source: Source, reading: TokenSettings, folder: Path) -> None:
        self.folder = folder
        self.lines = self.tokens = self._shards = capitals = 0
        self._tokens_by_draw = np.zeros(_DRAW_BINS)
        self._forms: list[str] = []
        self._counts = np.zeros((0, 2), np.int64)
        index, lowest = KeyIndex(), []  # type: ignore[var-annotated]
        with progress("Reading the text") as advance:
            for shard in _shards(source, reading):
                self._add(shard, index)
                capitals += shard.capitals
                lowest = _first_lines(sorted(lowest + shard.lowest), _HELD_TOKENS)
                advance()
        self.capitalises = capitals > 0
        # A line's copies are held out with it, and must leave most of the text.
        limit = np.searchsorted(np.cumsum(self._tokens_by_draw), self.tokens / 2) / _DRAW_BINS
        lowest = _first_lines(lowest, _HELD_SHARE * self.tokens)
        self.held = [(draw, line) for draw, _, line in lowest if draw < limit]
        """The held-out lines with their draws, in rising order."""

    def _add(self, shard: _Shard, index: KeyIndex) -> None:
        numbers, firsts = index.add(shard.keys)
        self._forms += [shard.forms[first] for first in firsts.tolist()]
        if len(index) > len(self._counts):
            self._counts = np.pad(self._counts, ((0, len(index)), (0, 0)))
        self._counts[numbers] += shard.counts
        renumber = np.r_[UNKNOWN, BREAK, numbers + len(RESERVED)].astype(np.int32)
        with (self.folder / f"shard{self._shards}").open("wb") as stream:
            for array in (renumber[shard.stream], shard.lengths, shard.draws):
                np.save(stream, array)
        bins = (shard.draws * _DRAW_BINS).astype(np.int64)
        self._tokens_by_draw += np.bincount(bins, shard.lengths, _DRAW_BINS)
        self._shards += 1
        self.lines += len(shard.lengths)
        self.tokens += len(shard.stream)

    def choose_words(self, min_count: int, most: int, others: Sequence[str] = ()) -> WordList:
        """Settle the vocabulary: at most `most` words, each in its commonest spelling.

        The first of `others` fill what room is left.
        """
        forms, (anywhere, inner) = self._forms, self._counts[: len(self._forms)].T
        _, word_of = np.unique(word_keys(forms), return_inverse=True)
        totals = np.bincount(word_of, anywhere).astype(np.int64)
        if len(totals) > most:
            min_count = max(min_count, min(totals.max(), np.sort(totals)[-most - 1] + 1))
        ranked = np.lexsort((word_keys(forms, lowercase=False), -anywhere, -inner, word_of))
        usual = ranked[np.flatnonzero(np.diff(word_of[ranked], prepend=-1))]
        kept = np.flatnonzero(totals >= min_count)
        turkic = is_turkic(forms)
        spellings = [
            forms[form] if inner[form] else as_mid_sentence(forms[form], turkic)
            for form in usual[kept].tolist()
        ]
        if others:
            # A form seen only at a sentence's start says less of its case than the word list does.
            listed = {fold(word): word for word in others}
            for at, form in enumerate(usual[kept].tolist()):
                known = listed.pop(fold(spellings[at]), None)
                spellings[at] = spellings[at] if inner[form] or not known else known
            spellings += list(listed.values())[: max(0, most - len(kept))]
        vocabulary, numbers = WordList.of(spellings)
        numbers = numbers[: len(kept)]
        if not vocabulary.is_word[numbers].any():
            often = f" that occur {min_count} times or more" if len(kept) < len(totals) else ""
            raise LectError(f"The text has no words{often} to learn from. Give it more text.")
        self.least_word_count = totals[kept].min()
        ids = np.full(len(totals), UNKNOWN, np.int32)
        ids[kept] = numbers
        self._ids = np.r_[UNKNOWN, BREAK, ids[word_of]].astype(np.int32)
        self.frequencies = np.bincount(ids, totals, len(vocabulary)).astype(np.int64)
        self.frequencies[BREAK] = self.lines
        self._shapes = np.r_[UNCASED, UNCASED, shapes_of(forms)].astype(np.uint8)
        self._forms = []
        return vocabulary

    def _read(self, above: float, below: float) -> Iterator[tuple[Ints32, Ints, Floats]]:
        for number in range(self._shards):
            with (self.folder / f"shard{number}").open("rb") as file:
                stream, lengths, draws = (np.load(file) for _ in range(3))
            keep = (draws > above) & (draws < below)
            yield stream[np.repeat(keep, lengths)], lengths[keep], draws[keep]

    def streams(self, above: float = -1) -> Iterator[Ints32]:
        """The word numbers of the lines whose draw is above this, with a BREAK after each."""
        return (self._ids[forms] for forms, _, _ in self._read(above, 1))

    def shuffled(self, above: float, tokens: int) -> tuple[Ints32, Bytes]:
        """The words and shapes of about this many tokens at most, by the order of lines' draws."""
        start = max(0, int(above * _DRAW_BINS))
        stop = start + np.searchsorted(np.cumsum(self._tokens_by_draw[start:]), tokens) + 1
        parts = zip(*self._read(above, stop / _DRAW_BINS), strict=True)
        stream, lengths, draws = map(np.concatenate, parts)
        order = np.argsort(draws)
        moves = (np.cumsum(lengths)[order] - np.cumsum(lengths[order])).astype(np.int32)
        places = np.repeat(moves, lengths[order])
        places += np.arange(len(stream), dtype=np.int32)
        stream = stream[places[: 2 * tokens]]
        del places
        return self._ids[stream], self._shapes[stream]


def _first_lines(
    lines: list[tuple[float, int, str]], tokens: float
) -> list[tuple[float, int, str]]:
    """As many lines as have this many tokens together, each line once."""
    lines = list(dict.fromkeys(lines))
    return lines[: np.searchsorted(np.cumsum([line[1] for line in lines]), tokens, "right")]
