"""One request for suggestions: what stands before the cursor, and what each part makes of it."""

import numpy as np

from lect.core.arrays import Floats, Ints32
from lect.nextword.components.mixture import LONGEST_PHRASE, weigh
from lect.nextword.components.pretrained import Lookahead
from lect.nextword.cursor import as_typed, read_cursor
from lect.nextword.ngrams.vocabulary import fold
from lect.nextword.predictor import NO_WORDS, MixturePredictor
from lect.nextword.profile.personal import PersonalModel
from lect.nextword.search import best_words, score_words
from lect.nextword.spelling import case
from lect.nextword.suggestions import safety


class Query:
    def __init__(
        self,
        predictor: MixturePredictor,
        text: str,
        personal: PersonalModel | None = None,
        quick: bool = False,
        allow_offensive: bool = False,
    ) -> None:
        self.predictor, self.personal, self._allow_offensive = predictor, personal, allow_offensive
        self.cursor = cursor = read_cursor(text, predictor.vocabulary, predictor.punctuation)
        self.typed = cursor.typed and fold(cursor.typed)
        self.situation = situation = predictor.situate(cursor.history)
        self.shouting = case.is_shouting(predictor.vocabulary.shapes, cursor.history, cursor.shapes)
        self.opens_sentence = cursor.opens_sentence()
        self.invites_harm = not (allow_offensive or self.typed) and safety.invites_harm(text)
        self.lookahead, self.evidence = None, None
        self.model_weight, self.pretrained_weight = 1.0, 0.0
        if predictor.pretrained is not None and not quick:
            before = text[: len(text) - len(as_typed(text, cursor.typed))]
            # The model's words are not listed in capitals, and it predicts them poorly there.
            self.lookahead = Lookahead(
                predictor.pretrained, before.lower() if self.shouting else before
            )
            self.features = np.concatenate([situation.features, self.lookahead.features])
            weights = predictor.pretrained.weights(self.features)
            self.model_weight, self.pretrained_weight = weights.tolist()
        if personal is not None:
            self.evidence = personal.evidence(predictor, situation, cursor.line(LONGEST_PHRASE))
            self.model_weight *= self.evidence.weights[0]
            self.pretrained_weight *= self.evidence.weights[0]
        weights, recent = situation.weights, situation.recent
        weights = weights if self.model_weight == 1 else self.model_weight * weights
        recalled, amounts = recent.words, weigh(recent.shares, recent.bounds, weights)
        if self.evidence is not None:
            own = self.evidence.recalled
            recalled = np.concatenate([recalled, own.words])
            amounts = np.concatenate(
                [amounts, weigh(own.shares, own.bounds, self.evidence.weights)]
            )
        banned = NO_WORDS if personal is None else personal.banned
        model = (predictor.tables, situation.runs, situation.odds, weights)
        self._terms = (*model, recalled, amounts, banned)

    def best(self, wanted: int) -> tuple[Ints32, Floats]:
        """The likeliest next words and their probabilities, without the pretrained model's part."""
        return best_words(*self._terms, wanted)

    def probabilities(self, words: Ints32) -> Floats:
        """The same for any words, in rising order."""
        return score_words(*self._terms, words)

    def by_part(self, number: int) -> tuple[float, float]:
        """A word's probability without the pretrained model, and under it alone."""
        assert self.lookahead is not None
        word, any_case = np.array([number], np.int32), np.ones(case.SHAPES)
        while self.lookahead.refine([number], any_case, 1):
            pass
        own = self.probabilities(word)[0] / self.model_weight
        return float(own), float(self.lookahead.totals(word, any_case)[0])

    def spelling(self, number: int) -> str:
        known = self.predictor.vocabulary.words
        if self.personal is None or number < len(known):
            return known[number]
        return self.personal.spelling(number)

    def shape_probabilities(self, words: Ints32) -> Floats:
        predictor, cursor = self.predictor, self.cursor
        known = (predictor.case.table, predictor.vocabulary.shapes)
        return case.shape_probabilities(*known, cursor.history, cursor.shapes, words)

    def written(self, number: int, word: str, shape: int) -> str:
        """A word in the case that its place needs, or else in `shape`, with any typed capitals."""
        vocabulary, typed = self.predictor.vocabulary, self.cursor.typed
        usual = vocabulary.shapes.item(number) if 0 <= number < len(vocabulary.keys) else None
        if shape == usual and not (typed or self.shouting or self.opens_sentence):
            return word
        turkic = vocabulary.turkic or "İ" in typed
        if self.shouting and typed == typed.upper():
            return case.with_shape(word, case.UPPER, turkic)
        if self.opens_sentence:
            if self.predictor.capitalises and not typed and word.islower():
                word = case.with_shape(word, case.TITLE, turkic)
        elif usual is not None and shape != usual and usual != case.UNCASED:
            word = case.with_shape(word, shape, turkic)
        return case.keep_capitals(word, typed, turkic) if typed else word

    def is_withheld(self, folded: str) -> bool:
        """Whether a word is obscene or would complete a harmful phrase, and was not asked for."""
        is_obscene, may_harm = safety.concerns(folded, self.predictor.may_be_english)
        if self._allow_offensive or not (is_obscene or may_harm):
            return False
        if is_obscene:
            return self.personal is None or not self.personal.has_added(folded)
        return safety.completes_harm(self.cursor.line(safety.CONTEXT_WORDS), folded)
