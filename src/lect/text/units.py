"""Texts as sequences of words or of characters: what n-grams are made of."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np

from lect.core.arrays import Ints, Keys, UInts32
from lect.core.errors import LectError, check_choice, unknown
from lect.runtime.kernels import kernel
from lect.text import tokens as tokenizer
from lect.text.characters import FOLDED, code_points
from lect.text.identifiers import joined_identifiers, masked_identifiers
from lect.text.keys import KeyIndex
from lect.text.tokens import Tokens

LONGEST_NGRAM = 10
_LANGUAGE_CODES = {
    **{name: name[:2] for name in ("english", "french", "italian", "russian", "arabic")},
    "german": "de",
    "spanish": "es",
    "dutch": "nl",
    "portuguese": "pt",
    "swedish": "sv",
}
_SPACE, _SLASH = ord(" "), ord("/")


@dataclass(frozen=True)
class FeatureOptions:
    """Which features a text has. `TextVectorizer` documents each option."""

    words: tuple[int, int] | None = (1, 2)
    chars: tuple[int, int] | None = (2, 5)
    lowercase: bool | str = True
    stop_words: str | Sequence[str] | None = None
    numbers: bool = True
    punctuation: bool = True
    urls: str = "domain"
    stem: str | None = None
    mask_identifiers: bool = False
    """Whether e-mail addresses and long numbers count only as being there."""

    def checked(self) -> "FeatureOptions":
        """These options in the plain form that is stored, with stop words listed."""
        words, chars = _sizes("words", self.words), _sizes("chars", self.chars)
        if words is None and chars is None:
            raise LectError("Without words or chars there are no features. Keep one of them.")
        if self.lowercase not in (True, False, "words"):
            raise LectError(f"lowercase is True, False or 'words', not {self.lowercase!r}.")
        check_choice("way to treat URLs", self.urls, ("domain", "keep", "drop"))
        if self.stem is not None:
            _stemmer(self.stem)
        listed = (
            _stop_list(self.stop_words) if isinstance(self.stop_words, str) else self.stop_words
        )
        stop_words = None if listed is None else tuple(sorted(map(str, listed)))
        return replace(self, words=words, chars=chars, stop_words=stop_words)


@dataclass(frozen=True)
class Units:
    """Words or characters in order. Text i has the units from bounds[i] up to bounds[i + 1]."""

    keys: Keys
    bounds: Ints
    sizes: tuple[int, int]
    """The shortest and longest n-gram to make of them."""
    are_words: bool
    starts: Ints
    """Where each unit begins in the tokenized text."""
    spelling: tuple[UInts32, Ints, Ints] | None
    """For words, code points and each word's span of them. A character's key is its spelling."""
    folded: bool = False
    """Whether the keys are of that spelling in lower case."""


def make_units(texts: Sequence[str], options: FeatureOptions) -> tuple[Tokens, list[Units]]:
    """The tokens that the options keep, and their word units, character units or both."""
    tokens = written = _filtered(tokenizer.scan(texts), options)
    if options.mask_identifiers:
        tokens = masked_identifiers(written)
    made = []
    if options.words:
        made.append(_word_units(tokens, options.words, bool(options.lowercase), options.stem))
    if options.chars:
        fold = options.lowercase is True
        keys, starts, bounds = _characters(
            tokens.points, tokens.starts, tokens.ends, tokens.bounds, FOLDED, fold
        )
        made.append(Units(keys, bounds, options.chars, False, starts, None))
    return written, made


def _sizes(name: str, sizes: Any) -> tuple[int, int] | None:
    if sizes is None:
        return None
    pair = tuple(sizes) if isinstance(sizes, Sequence) else ()
    whole = len(pair) == 2 and all(isinstance(size, Integral) for size in pair)
    if not whole or not 1 <= pair[0] <= pair[1] <= LONGEST_NGRAM:
        raise LectError(
            f"{name} takes the shortest and longest n-gram, from 1 to {LONGEST_NGRAM}, "
            f"such as (1, 2); not {sizes!r}."
        )
    return int(pair[0]), int(pair[1])


def _stop_list(language: str) -> set[str]:
    import stopwordsiso

    code = _LANGUAGE_CODES.get(language.lower(), language.lower())
    if not stopwordsiso.has_lang(code):
        raise unknown("stop word list", language, [*_LANGUAGE_CODES, *sorted(stopwordsiso.langs())])
    return set(stopwordsiso.stopwords(code))


@cache
def _stop_index(words: tuple[str, ...]) -> KeyIndex:
    return KeyIndex(np.unique(tokenizer.word_keys(words)))


def _stemmer(language: str) -> Any:
    """A new stemmer each time, since threads can't share one."""
    import Stemmer

    try:
        return Stemmer.Stemmer(language.lower(), 0)
    except KeyError:
        raise unknown("stemmer", language, Stemmer.algorithms()) from None


def _filtered(tokens: Tokens, options: FeatureOptions) -> Tokens:
    if options.urls == "domain":
        urls = np.flatnonzero(tokens.kinds == tokenizer.URL)
        _cut_to_domains(tokens.points, tokens.starts, tokens.ends, urls)
    unwanted = np.zeros(tokenizer.PUNCTUATION + 1, bool)
    unwanted[tokenizer.NUMBER] = not options.numbers
    unwanted[tokenizer.PUNCTUATION] = not options.punctuation
    unwanted[tokenizer.URL] = options.urls == "drop"
    if unwanted.any():
        tokens = tokens.select(~unwanted[tokens.kinds])
    if options.mask_identifiers:
        tokens = joined_identifiers(tokens)
    if options.stop_words:
        tokens = tokens.select(_stop_index(tuple(options.stop_words)).find(tokens.keys()) < 0)
    return tokens


def _word_units(tokens: Tokens, sizes: tuple[int, int], lowercase: bool, stem: str | None) -> Units:
    keys, spelling = tokens.keys(lowercase), (tokens.points, tokens.starts, tokens.ends)
    if stem is not None:
        numbers, first = KeyIndex().add(keys)
        words = [word.lower() if lowercase else word for word in tokens.strings(first)]
        stems = _stemmer(stem).stemWords(words)
        edges = np.cumsum([0, *map(len, stems)], dtype=np.int64)
        keys = tokenizer.word_keys(stems, lowercase)[numbers]
        spelling = (code_points("".join(stems)), edges[numbers], edges[numbers + 1])
    return Units(keys, tokens.bounds, sizes, True, tokens.starts, spelling, lowercase)


@kernel
def _cut_to_domains(points: UInts32, starts: Ints, ends: Ints, urls: Ints) -> None:
    for token in urls:
        # The first 8 characters hold the slashes of "https://".
        for at in range(starts[token] + 8, ends[token]):
            if points[at] == _SLASH:
                ends[token] = at
                break


@kernel
def _characters(
    points: UInts32, starts: Ints, ends: Ints, texts: Ints, folded: UInts32, fold: bool
) -> tuple[Keys, Ints, Ints]:
    """The tokens' characters, with one space for each gap and at both ends of a text."""
    keys = np.empty(len(points) + 2 * len(texts), np.uint64)
    origins = np.empty(len(keys), np.int64)
    bounds = np.zeros(len(texts), np.int64)
    count = 0
    for text in range(len(texts) - 1):
        end = -1
        for token in range(texts[text], texts[text + 1]):
            if starts[token] != end:
                keys[count], origins[count] = _SPACE, -1
                count += 1
            end = ends[token]
            for at in range(starts[token], end):
                keys[count], origins[count] = folded[points[at]] if fold else points[at], at
                count += 1
        if end >= 0:
            keys[count], origins[count] = _SPACE, -1
            count += 1
        bounds[text + 1] = count
    return keys[:count], origins[:count], bounds
