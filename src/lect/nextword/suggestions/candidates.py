"""The words that may be meant by what has been typed, before they are ranked."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lect.core.arrays import Floats, Ints32
from lect.nextword.ngrams.index import STEPS
from lect.nextword.ngrams.vocabulary import LONGEST_WORD, UNKNOWN, fold, is_private, opens_sentence
from lect.nextword.search import first_from, top_places
from lect.nextword.spelling.elision import split_elision, takes_elision
from lect.nextword.spelling.errors import MARK, OMITTED
from lect.nextword.spelling.speller import Speller
from lect.nextword.suggestions import safety
from lect.nextword.suggestions.query import Query
from lect.text.tokens import WORD

_REPEATED_NAME = 0.003
"""The probability that an unknown name of the text comes next, for each time that it is there."""
_NEW_ELISION, _LEAST_ELISION, _ELIDED_SHARE = 0.3, 1e-3, 0.1
_MOST_HOSTS, _SHORTEST_PAIR = 12, 4
_UNKNOWN_WORD, _UNKNOWN_LETTER = 0.01, 1 / 12
_DICTIONARY_WORDS = 20_000
"""Roughly how many of a dictionary's words share the probability of those that a model lacks."""
_COMMON_WORD = 1e-4
LEAST_CORRECTION = 0.002
"""A correction that is less probable than this is not offered."""


class WordMatches(NamedTuple):
    words: Ints32
    probabilities: Floats
    likelihoods: Floats
    """The probability of the typed letters if the word is meant: 1 for a completion."""


class Unlisted(NamedTuple):
    """A candidate that has no number."""

    word: str
    probability: float
    likelihood: float
    source: str


def unknown_word(typed: str) -> float:
    """The probability that a word which nothing lists comes next, and starts like this."""
    return _UNKNOWN_WORD * _UNKNOWN_LETTER ** len(typed)


def match(query: Query, wanted: int) -> WordMatches:
    """All completions, and the corrections that could be among the `wanted` best."""
    vocabulary, personal = query.predictor.vocabulary, query.personal
    words = np.arange(*vocabulary.speller.span(query.typed), dtype=np.int32)
    if personal is not None:
        words = np.concatenate([words, personal.completions(query.typed)])
    found = [WordMatches(words, query.probabilities(words), np.ones(len(words)))]
    best = found[0].probabilities[top_places(found[0].probabilities, wanted)]
    least = LEAST_CORRECTION * (found[0].probabilities.sum() + unknown_word(query.typed))
    limit = -np.log(max(least, best[-1] if len(best) == wanted else 0, 1e-300))
    if query.typed and limit >= MARK:
        near = [vocabulary.speller.near(query.typed, limit)]
        near += [] if personal is None else [personal.corrections(query.typed)]
        found += [
            WordMatches(w, query.probabilities(w), np.exp(-costs)) for w, costs in near if len(w)
        ]
    return (
        WordMatches._make(map(np.concatenate, zip(*found, strict=True))) if found[1:] else found[0]
    )


def unlisted(query: Query) -> list[Unlisted]:
    """What the vocabulary lacks: elided forms, names in the text, and two words run together."""
    new = [found for found in (*_elided(query), *_names(query)) if _is_new(query, fold(found.word))]
    return [*new, *_run_together(query)]


def as_it_stands(query: Query, best_correction: float) -> Unlisted | None:
    """The typed word that the model lacks, if it is likelier than its best correction."""
    predictor, typed = query.predictor, query.typed
    if not typed.replace("'", "").isalpha() or typed[-1] == "'" or not _is_new(query, typed):
        return None
    word, misspellings = query.cursor.typed, predictor.misspellings
    may_be_name = word[0].isupper() and not (query.opens_sentence or query.shouting)
    probability = 0.0
    if misspellings.is_listed(typed):
        probability = predictor.unknown_words.share / _DICTIONARY_WORDS
    if misspellings.language is None or may_be_name:
        probability += predictor.unknown_words.probability(typed)
    return Unlisted(word, probability, 1.0, "as typed") if probability > best_correction else None


def _is_new(query: Query, folded: str) -> bool:
    predictor, personal = query.predictor, query.personal
    own = personal is not None and personal.settles(folded)
    return not own and predictor.vocabulary.number(folded) < 0 and folded not in predictor.blocked


def _names(query: Query) -> Iterator[Unlisted]:
    """Unknown words with a capital that their place doesn't explain, or else written twice."""
    cursor, typed = query.cursor, query.typed
    if UNKNOWN not in cursor.history or (typed and fold(cursor.tokens.text).count(typed) < 2):
        return
    tokens = cursor.tokens
    unknown = (query.predictor.vocabulary.find(tokens.keys()) < 0) & (tokens.kinds == WORD)
    places = np.flatnonzero((unknown & ~is_private(tokens))[: cursor.finished])
    seen: dict[str, list[tuple[bool, str]]] = {}
    for word, opens in zip(tokens.strings(places), opens_sentence(tokens)[places], strict=True):
        if fold(word).startswith(typed):
            seen.setdefault(fold(word), []).append((word[0].isupper() and not opens, word))
    for uses in seen.values():
        is_name, word = max(uses)
        if is_name or len(uses) > 1:
            yield Unlisted(word, _REPEATED_NAME * len(uses), 1.0, "recent words")


def _elided(query: Query) -> Iterator[Unlisted]:
    predictor, parts = query.predictor, split_elision(query.typed)
    if parts is None or not parts[1] or not predictor.elides:
        return
    (clitic, start), vocabulary = parts, predictor.vocabulary
    seen = query.probabilities(np.arange(*vocabulary.speller.span(clitic), dtype=np.int32))
    hosts, likelihoods = _fitting(vocabulary.speller, start)
    counts = predictor.frequencies[hosts] * predictor.tables.offered[hosts]
    # A common word that the corpus never has after this clitic probably can't follow it.
    shares = counts * np.exp(-_ELIDED_SHARE * counts) / predictor.frequencies.sum()
    for at in top_places(shares * likelihoods, _MOST_HOSTS).tolist():
        host = vocabulary.folded[hosts[at]]
        blocked = query.personal is not None and hosts[at] in query.personal.banned
        if takes_elision(host) and not blocked and not query.is_withheld(host):
            probability = max(_NEW_ELISION * seen.sum(), _LEAST_ELISION) * shares[at]
            word = clitic + vocabulary.words[hosts[at]]
            yield Unlisted(word, probability, likelihoods[at], "elision")


def _run_together(query: Query) -> Iterator[Unlisted]:
    """Pairs of words typed without their space: the corpus's, or with a word list, common ones."""
    predictor, typed = query.predictor, query.typed
    vocabulary, index = predictor.vocabulary, predictor.index
    if not _SHORTEST_PAIR <= len(typed) <= LONGEST_WORD or predictor.misspellings.is_listed(typed):
        return
    for cut in range(1, len(typed) - 1):
        if (first := vocabulary.number(typed[:cut])) < 0:
            continue
        second, (start, stop) = vocabulary.number(typed[cut:]), index.children[first : first + 2]
        entry = first_from(index.words, int(start), int(stop), second)
        if entry < stop and index.words[entry] == second:
            following = 10 ** (index.values[entry] / STEPS)
        elif second >= 0 and _are_common(query, first, second):
            following = predictor.tables.unigrams[second]
        else:
            continue
        pair = np.array([first, second], np.int32)
        chances = [query.probabilities(pair[at : at + 1])[0] for at in (0, 1)]
        concerns = (safety.concerns(vocabulary.folded[at], True) for at in pair)
        if all(chances) and not any(map(any, concerns)):
            probability = chances[0] * following
            words = " ".join(vocabulary.words[at] for at in pair)
            yield Unlisted(words, probability, np.exp(-OMITTED), "n-grams")


def _are_common(query: Query, *words: int) -> bool:
    """Whether a word list has these as common words, and the typed letters as a word too."""
    pretrained, vocabulary = query.predictor.pretrained, query.predictor.vocabulary
    if pretrained is None or vocabulary.number(query.typed) < 0:
        return False
    whole = (len(word := vocabulary.folded[at]) > 1 or word in "ai" for at in words)
    return all(whole) and pretrained.frequencies[list(words)].min() > _COMMON_WORD


def _fitting(speller: Speller, typed: str) -> tuple[Ints32, Floats]:
    exact, (near, costs) = np.arange(*speller.span(typed), dtype=np.int32), speller.near(typed)
    return np.r_[exact, near], np.r_[np.ones(len(exact)), np.exp(-costs)]
