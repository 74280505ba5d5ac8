"""A corpus, tokenized once in shards and kept on disk as word numbers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress, repeat
from operator import itemgetter
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_intdigest

from lect.core.arrays import Bools, Bytes, Floats, Ints, Ints32, Keys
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
from lect.runtime.kernels import kernel
from lect.runtime.parallel import is_distributed, map_shards
from lect.text.keys import KeyIndex
from lect.text.tokens import EMOJI, Tokens, scan, word_keys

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
    forms: Tokens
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
    encoded = map(str.encode, lines, repeat("utf-8"), repeat("replace"))
    hashes = np.fromiter(map(xxh3_64_intdigest, encoded, repeat(reading.seed)), np.uint64)
    draws = (hashes >> np.uint64(11)) / (1 << 53) / reading.sample
    if reading.sample < 1:
        lines, draws = list(compress(lines, draws < 1)), draws[draws < 1]
    tokens = scan(lines)
    inner, private = ~opens_sentence(tokens), is_private(tokens)
    if not reading.punctuation:
        words = tokens.kinds < EMOJI
        tokens, inner, private = tokens.select(words), inner[words], private[words]
    public, index = tokens.select(~private), KeyIndex()
    numbers, firsts = index.add(public.keys(lowercase=False))
    stream, counts = _lay_out(numbers, private, inner, tokens.bounds, len(index))
    lengths = np.diff(tokens.bounds) + 1
    order = np.unique(draws, return_index=True)[1]
    order = order[: np.searchsorted(np.cumsum(lengths[order]), _HELD_TOKENS) + 1]
    initials = Counter(map(itemgetter(0), lines))
    return _Shard(
        _copied(public, firsts),
        index.keys,
        counts,
        stream,
        lengths,
        draws,
        [
            *zip(
                draws[order].tolist(),
                lengths[order].tolist(),
                map(lines.__getitem__, order),
                strict=True,
            )
        ],
        sum(count * (first.isupper() - first.islower()) for first, count in initials.items()),
    )


@kernel
def _lay_out(
    numbers: Ints32, private: Bools, inner: Bools, bounds: Ints, forms: int
) -> tuple[Ints32, Ints]:
    """A shard's stream and counts, from the numbers of its tokens that aren't private."""
    stream = np.full(len(private) + len(bounds) - 1, BREAK, np.int32)
    counts, done = np.zeros((forms, 2), np.int64), 0
    for line in range(len(bounds) - 1):
        for token in range(bounds[line], bounds[line + 1]):
            stream[token + line] = UNKNOWN
            if not private[token]:
                stream[token + line] = numbers[done] + len(RESERVED)
                counts[numbers[done], 0] += 1
                counts[numbers[done], 1] += inner[token]
                done += 1
    return stream, counts


def _copied(tokens: Tokens, which: Ints) -> Tokens:
    """Some tokens, without the rest of their text."""
    starts, lengths = tokens.starts[which], tokens.ends[which] - tokens.starts[which]
    ends = np.cumsum(lengths)
    places = np.repeat(starts + lengths - ends, lengths) + np.arange(lengths.sum())
    bounds = np.array([0, len(which)])
    return Tokens(tokens.points.take(places), ends - lengths, ends, tokens.kinds[which], bounds)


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
        self._index, lowest = KeyIndex(), []  # type: ignore[var-annotated]
        with progress("Reading the text") as advance:
            for shard in _shards(source, reading):
                self._add(shard)
                capitals += shard.capitals
                lowest = _first_lines(sorted(lowest + shard.lowest), _HELD_TOKENS)
                advance()
        self.capitalises = capitals > 0
        # A line's copies are held out with it, and must leave most of the text.
        limit = np.searchsorted(np.cumsum(self._tokens_by_draw), self.tokens / 2) / _DRAW_BINS
        lowest = _first_lines(lowest, _HELD_SHARE * self.tokens)
        self.held = [(draw, line) for draw, _, line in lowest if draw < limit]
        """The held-out lines with their draws, in rising order."""

    def _add(self, shard: _Shard) -> None:
        index = self._index
        numbers, firsts = index.add(shard.keys)
        self._forms += shard.forms.strings(firsts)
        if len(index) > len(self._counts):
            self._counts = np.pad(self._counts, ((0, len(index)), (0, 0)))
        self._counts[numbers] += shard.counts
        renumber = np.r_[UNKNOWN, BREAK, numbers + len(RESERVED)].astype(np.int32)
        with (self.folder / f"shard{self._shards}").open("wb") as stream:
            for array in (renumber.take(shard.stream), shard.lengths, shard.draws):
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
        ranked = np.lexsort((self._index.keys, -anywhere, -inner, word_of))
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
        self._forms, self._index = [], KeyIndex()
        return vocabulary

    def _read(self) -> Iterator[tuple[Ints32, Ints, Floats]]:
        """Each shard's forms, and its lines' lengths and draws."""
        for number in range(self._shards):
            with (self.folder / f"shard{number}").open("rb") as file:
                yield np.load(file), np.load(file), np.load(file)

    def streams(self, cutoff: float = -1) -> Iterator[Ints32]:
        """Word numbers, with a BREAK after each line. Up to a draw of `cutoff`, they are ~word."""
        for forms, lengths, draws in self._read():
            words = self._ids.take(forms)
            yield np.invert(words, out=words, where=np.repeat(draws <= cutoff, lengths))

    def shuffled(self, above: float, tokens: int) -> tuple[Ints32, Bytes]:
        """The words and shapes of about this many tokens at most, by the order of lines' draws."""
        start = max(0, int(above * _DRAW_BINS))
        stop = start + np.searchsorted(np.cumsum(self._tokens_by_draw[start:]), tokens) + 1
        parts = []
        for forms, lengths, draws in self._read():
            keep = (draws > above) & (draws < stop / _DRAW_BINS)
            parts.append((forms[np.repeat(keep, lengths)], lengths[keep], draws[keep]))
        forms, lengths, draws = map(np.concatenate, zip(*parts, strict=True))
        del parts
        order, ends = np.argsort(draws), np.cumsum(lengths)
        spans = (ends - lengths)[order], ends[order]
        return _copy_lines(forms, *spans, self._ids, self._shapes, min(len(forms), 2 * tokens))


@kernel
def _copy_lines(
    forms: Ints32, starts: Ints, ends: Ints, ids: Ints32, shape_of: Bytes, size: int
) -> tuple[Ints32, Bytes]:
    """The words and shapes of the first `size` tokens of these spans."""
    words, shapes, done = np.empty(size, np.int32), np.empty(size, np.uint8), 0
    for line in range(len(starts)):
        for at in range(starts[line], min(ends[line], starts[line] + size - done)):
            words[done], shapes[done] = ids[forms[at]], shape_of[forms[at]]
            done += 1
    return words, shapes


def _first_lines(
    lines: list[tuple[float, int, str]], tokens: float
) -> list[tuple[float, int, str]]:
    """As many lines as have this many tokens together, each line once."""
    lines = list(dict.fromkeys(lines))
    return lines[: np.searchsorted(np.cumsum([line[1] for line in lines]), tokens, "right")]
