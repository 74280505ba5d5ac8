"""From the text before the cursor to suggestions, as they should be written."""

from typing import NamedTuple

import numpy as np

from lect.core.arrays import Floats
from lect.nextword.components.mixture import LONGEST_PHRASE, weigh
from lect.nextword.cursor import Cursor, read_cursor
from lect.nextword.ngrams.vocabulary import fold, recase
from lect.nextword.predictor import NO_WORDS, Context, MixturePredictor
from lect.nextword.profile.personal import Evidence, PersonalModel
from lect.nextword.search import best_words


class Suggestions(NamedTuple):
    """The words, and what is needed to explain them."""

    words: list[str]
    numbers: list[int]
    scores: Floats
    corrected: bool
    cursor: Cursor
    situation: Context
    evidence: Evidence | None


def suggest(
    predictor: MixturePredictor, text: str, n: int, personal: PersonalModel | None
) -> Suggestions:
    vocabulary = predictor.vocabulary
    cursor = read_cursor(text, vocabulary, predictor.punctuation)
    situation = predictor.situate(cursor.history)
    prefix, weights, recent = fold(cursor.typed), situation.weights, situation.recent
    recalled, amounts = recent.words, weigh(recent.shares, recent.bounds, weights)
    evidence, banned = None, NO_WORDS
    if personal is not None:
        evidence = personal.evidence(predictor, situation, cursor.line(LONGEST_PHRASE))
        own, model_weight = evidence.recalled, evidence.weights[0]
        own_amounts = weigh(own.shares, own.bounds, evidence.weights)
        recalled = np.concatenate([recalled, own.words])
        amounts = np.concatenate([model_weight * amounts, own_amounts])
        weights, banned = model_weight * weights, personal.banned
    model = (predictor.tables, situation.runs, situation.odds, weights)
    for corrected in (False, True):
        spans = np.array(vocabulary.prefixes.spans(prefix, corrected), np.int64).reshape(-1, 2)
        fitting = recalled if personal is None else personal.fitting(recalled, prefix, corrected)
        found, scores = best_words(*model, fitting, amounts, spans, banned, n)
        if len(found):
            break
    numbers, known = found.tolist(), vocabulary.words
    capital = predictor.capitalises and not prefix and cursor.opens_sentence()
    usual = [
        known[number] if personal is None or number < len(known) else personal.spelling(number)
        for number in numbers
    ]
    words = [recase(word, cursor.typed, capital) for word in usual]
    return Suggestions(words, numbers, scores, corrected, cursor, situation, evidence)
