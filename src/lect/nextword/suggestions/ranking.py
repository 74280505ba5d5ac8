"""One ranking of completions and corrections, by the noisy channel model.

A word's score is its probability in the context, times that of the typed letters and capitals if
it is meant, times the probability that it is not itself a misspelling.
"""

from dataclasses import dataclass
from heapq import heappushpop
from typing import NamedTuple

import numpy as np

from lect.core.arrays import Floats, Ints32
from lect.nextword.ngrams.vocabulary import fold
from lect.nextword.search import top_places
from lect.nextword.spelling.case import LOWER, TITLE, UNCASED, UPPER
from lect.nextword.spelling.errors import base_letter
from lect.nextword.suggestions.candidates import (
    LEAST_CORRECTION,
    WordMatches,
    as_it_stands,
    match,
    unknown_word,
    unlisted,
)
from lect.nextword.suggestions.query import Query

_SPARE = 6
# By shape, the likelihood of what was typed. People leave capitals out far oftener than add them.
_ANY_CASE, _TYPED_LOWER = np.ones(3), np.array([1.0, 0.25, 0.05])
_TYPED_CAPITAL, _TYPED_TITLE = np.array([0.01, 1.0, 1.0]), np.array([0.01, 1.0, 0.03])
_TYPED_UPPER = np.array([0.01, 0.02, 1.0])
# By usual shape, the share of each shape in a word's uses, for a first cut without the context.
_SHAPE_SHARES = np.array([[0.9, 0.09, 0.01], [0.1, 0.88, 0.02], [0.1, 0.1, 0.8], [1, 0, 0]])
_CAPITAL_PREFERENCE = 3.0
"""How much likelier lower case must be than a capital, which takes more keys to put right."""
_LEAST_TRUST = 0.2
"""A word that is less likely than this to be spelled as meant is not offered."""
_ROUNDS, _NODES, _WORTH_A_PASS = 3, 4, 0.05


@dataclass(slots=True)
class RankedWord:
    number: int
    """-1 for a word that neither the model nor the profile has."""
    word: str
    """As it should be written."""
    score: float
    corrected: bool = False
    pretrained_share: float = 0.0
    source: str = ""
    """What offered a word without a number."""


class RankedWords(NamedTuple):
    query: Query
    candidates: list[RankedWord]
    total: float | None
    """The sum of all words' scores, where the ranking had to find it."""

    @property
    def words(self) -> list[str]:
        return [candidate.word for candidate in self.candidates]

    def probabilities(self) -> list[float]:
        """For each candidate, the probability that it is the word meant."""
        total = self.total
        if total is None:
            total = match(self.query, 1).probabilities.sum() + unknown_word("")
        return [float(candidate.score / total) for candidate in self.candidates]


def rank(query: Query, n: int, goes_on: bool = False) -> RankedWords:
    """`goes_on` says that the word being typed continues after the cursor."""
    if query.invites_harm:
        return RankedWords(query, [], 1.0)
    if not query.typed and query.lookahead is None:
        return RankedWords(query, _next_words(query, n), None)
    fit = _case_likelihoods(query)
    matches = match(query, n + _SPARE)
    scores = _scores(query, matches, fit, n)
    wanted = n + _SPARE
    while True:
        places = top_places(scores, wanted)
        candidates = _shortlist(query, WordMatches._make(part[places] for part in matches), fit)
        if len(candidates) >= n or len(places) < wanted:
            break
        wanted *= 4
    total = scores.sum() - scores[places].sum()
    candidates += _unlisted(query, scores[places[min(n, len(places)) - 1]] if len(places) else 0)
    if query.typed:
        candidates += [] if goes_on else _unknown_whole(query, candidates, n)
        candidates = _doubting_spellings(query, candidates, n)
    candidates.sort(key=lambda candidate: -candidate.score)
    total = max(total, 0) + sum(found.score for found in candidates) + unknown_word(query.typed)
    distinct: dict[str, RankedWord] = {}
    for candidate in candidates:
        if not candidate.corrected or candidate.score >= LEAST_CORRECTION * total:
            distinct.setdefault(candidate.word, candidate)
    return RankedWords(query, list(distinct.values())[:n], total)


def _next_words(query: Query, n: int) -> list[RankedWord]:
    """With nothing typed, a threshold search spares scoring the vocabulary."""
    wanted = n
    while True:
        words, scores = query.best(wanted)
        shapes, found = query.shape_probabilities(words).tolist(), []
        for number, score, odds in zip(words.tolist(), scores.tolist(), shapes, strict=True):
            word = query.spelling(number)
            if not query.is_withheld(fold(word)):
                found.append(
                    RankedWord(number, query.written(number, word, _likeliest(odds)), score)
                )
        if len(found) >= n or len(words) < wanted:
            return found[:n]
        wanted = 2 * wanted + _SPARE


def _likeliest(odds: list[float]) -> int:
    if odds[TITLE] > odds[UPPER]:
        odds[LOWER] /= _CAPITAL_PREFERENCE
    return odds.index(max(odds))


def _case_likelihoods(query: Query) -> Floats:
    letters = query.cursor.typed.lstrip("#")
    if query.opens_sentence or query.shouting or letters.lower() == letters.upper():
        return _ANY_CASE
    if not letters[0].isupper():
        return _TYPED_LOWER
    return (
        _TYPED_CAPITAL
        if len(letters) == 1
        else _TYPED_UPPER
        if letters[1].isupper()
        else _TYPED_TITLE
    )


def _usual_shapes(query: Query, words: Ints32) -> Ints32:
    """A profile's own words count as uncased, since they are always written as the writer does."""
    shapes = query.predictor.vocabulary.shapes
    return np.where(words < len(shapes), shapes.take(words, mode="clip"), UNCASED)


def _scores(query: Query, matches: WordMatches, fit: Floats, n: int) -> Floats:
    """The matches' scores for a first cut, with the best refined by the pretrained model."""
    words, probabilities, likelihoods = matches
    scores: Floats = probabilities * likelihoods
    if fit is not _ANY_CASE:
        scores *= np.append(_SHAPE_SHARES[:UNCASED] @ fit, 1)[_usual_shapes(query, words)]
    if (lookahead := query.lookahead) is None:
        return scores
    weights = query.pretrained_weight * likelihoods * (probabilities > 0)
    for done in range(_ROUNDS + 1):
        mixed: Floats = scores + weights * lookahead.totals(words, fit)
        best = top_places(mixed, min(n, _NODES) + 2)
        if query.typed:
            best = best[mixed[best] > _WORTH_A_PASS * mixed.sum()]
        if done == _ROUNDS or not lookahead.refine(words[best].tolist(), fit, _NODES):
            break
    return mixed


def _shortlist(query: Query, matches: WordMatches, fit: Floats) -> list[RankedWord]:
    """The matches that may be offered, each in its likeliest case."""
    words, probabilities, likelihoods = matches
    usual = _usual_shapes(query, words)
    fits = np.where((usual == UNCASED)[:, None], 1, fit)
    joint = probabilities[:, None] * query.shape_probabilities(words) * fits
    shares = np.zeros(len(words))
    if query.lookahead is not None:
        pretrained = query.pretrained_weight * query.lookahead.by_shape(words) * fits
        joint += pretrained
        shares = pretrained.sum(axis=1) / joint.sum(axis=1)
    columns = (words, joint, likelihoods, shares)
    found = []
    for number, odds, likelihood, share in zip(*(c.tolist() for c in columns), strict=True):
        word, score = query.spelling(number), sum(odds) * likelihood
        if not query.is_withheld(fold(word)):
            written = query.written(number, word, _likeliest(odds))
            found.append(RankedWord(number, written, score, likelihood < 1, share))
    return found


def _unlisted(query: Query, least: float) -> list[RankedWord]:
    found = []
    for word, probability, likelihood, source in unlisted(query):
        if not query.is_withheld(fold(word)):
            written, pretrained = query.written(-1, word, LOWER), 0.0
            if query.lookahead is not None:
                spelled = query.lookahead.spelled(written, least / likelihood)
                pretrained = query.pretrained_weight * spelled
            score = query.model_weight * probability + pretrained
            found.append(
                RankedWord(
                    -1, written, score * likelihood, likelihood < 1, pretrained / score, source
                )
            )
    return found


def _doubting_spellings(query: Query, candidates: list[RankedWord], n: int) -> list[RankedWord]:
    """Move score from misspellings to the words meant, and keep a right word above corrections."""
    typed, personal = query.typed, query.personal
    if query.is_withheld(typed) or (personal is not None and personal.has_added(typed)):
        candidates = [candidate for candidate in candidates if not candidate.corrected]
    whole = next((found for found in candidates if fold(found.word) == typed), None)
    others = [found for found in candidates if found is not whole]
    if whole is not None:
        trust, meant = _judge(query, whole)
        stands_for = next((other for other in others if other.number == meant), None)
        for pair in (other for other in others if " " in other.word and meant is not None):
            odds = query.predictor.misspellings.unlisted_odds * pair.score / whole.score
            if 1 / (1 + odds) < trust:
                trust, stands_for = 1 / (1 + odds), pair
        for other in others:
            if other is stands_for:
                other.score += (1 - trust) * whole.score
            if trust >= 0.5 and _changes_letters(other, typed):
                other.score = _below(trust * whole.score, other.score)
        whole.score *= trust * (trust >= _LEAST_TRUST)
    # Doubt only lowers a score, so those that can't be among the best need no judging.
    best = [0.0] * n
    for other in sorted(others, key=lambda found: -found.score):
        if other.score > best[0]:
            trust = _judge(query, other)[0]
            other.score *= trust * (trust >= _LEAST_TRUST)
            heappushpop(best, other.score)
    return [candidate for candidate in candidates if candidate.score]


def _unknown_whole(query: Query, candidates: list[RankedWord], n: int) -> list[RankedWord]:
    """The typed word as a candidate, where it may be right and a correction would be offered."""
    least = LEAST_CORRECTION * (sum(c.score for c in candidates) + unknown_word(query.typed))
    best = sorted(candidates, key=lambda found: -found.score)[:n]
    rivals = [found for found in best if found.corrected and found.score >= least]
    if (
        not any(_changes_letters(found, query.typed) for found in rivals)
        or any(fold(found.word) == query.typed for found in candidates)
        or query.is_withheld(query.typed)
        or (kept := as_it_stands(query, rivals[0].score)) is None
    ):
        return []
    return [RankedWord(-1, kept.word, kept.probability, source=kept.source)]


def _changes_letters(candidate: RankedWord, typed: str) -> bool:
    """Whether it is a correction of more than accents and apostrophes."""
    return candidate.corrected and not _bare(candidate.word).startswith(_bare(typed))


def _judge(query: Query, candidate: RankedWord) -> tuple[float, int | None]:
    own = query.personal is not None and query.personal.vouches_for(fold(candidate.word))
    if own or not 0 <= candidate.number < len(query.predictor.vocabulary):
        return 1.0, None
    return query.predictor.misspellings.judge(candidate.number, candidate.corrected)


def _below(limit: float, score: float) -> float:
    """A score under the limit that keeps its order among others."""
    return limit * score / (limit + score)


def _bare(word: str) -> str:
    return "".join(map(base_letter, fold(word).replace("'", "")))
