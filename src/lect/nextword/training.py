"""Training from end to end: read, count, learn classes, fit the mixture, and score it."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from threading import Event
from typing import Any, TypeVar

import numpy as np

from lect.core.arrays import Ints32
from lect.core.errors import LectError
from lect.core.messages import progress
from lect.io.paths import PathLike, scratch_folder
from lect.nextword import evaluation
from lect.nextword.blocklist import Blocklist
from lect.nextword.components import mixture
from lect.nextword.components.network import TRAINING_TOKENS, ClassNetwork, Shape
from lect.nextword.ngrams.corpus import TokenizedCorpus, TokenSettings
from lect.nextword.ngrams.counting import NgramCounts, count_ngrams, least_count, level_of
from lect.nextword.ngrams.index import MAX_ORDER
from lect.nextword.ngrams.partitions import Partitions, partition
from lect.nextword.ngrams.smoothing import smooth
from lect.nextword.ngrams.sources import Source
from lect.nextword.ngrams.vocabulary import RESERVED, WordList
from lect.nextword.predictor import PART_NAMES, MixturePredictor
from lect.nextword.pretraining import SCORE_WORDS, Pretraining, first_words, fit_pretrained_gate
from lect.nextword.spelling import case
from lect.nextword.suggestions.query import Query
from lect.nextword.suggestions.ranking import rank
from lect.runtime.blas import single_blas
from lect.runtime.parallel import thread_count
from lect.text.tokens import normalize

_LEAST_HELD_WORDS = 300
_SCORING_SHARE = 3
"""One held-out line in this many is kept from the mixture's fit, to score the model."""
_BYTES_PER_WORD = 40
_WORDS_SHARE, _NETWORK_SHARE, _CASE_SHARE = 0.12, 0.1, 0.07
_HEADER_BYTES = 8000
Part = TypeVar("Part")


@dataclass(frozen=True)
class NextWordSettings:
    reading: TokenSettings
    order: int
    kneser_ney: bool
    mixed: bool
    min_count: int
    max_bytes: float
    memory_bytes: float
    blocked: Blocklist
    pretrained: PathLike | None

    @property
    def most_words(self) -> int:
        return int(self.max_bytes * _WORDS_SHARE / _BYTES_PER_WORD)


def train(source: Source, plan: NextWordSettings) -> tuple[MixturePredictor, dict[str, Any]]:
    """A predictor, and the facts of its training."""
    pretraining = None if plan.pretrained is None else Pretraining(plan.pretrained)
    # One thread for BLAS keeps the cores for our own, and its sums in one order.
    with scratch_folder() as folder, single_blas():
        corpus = TokenizedCorpus(source, plan.reading, folder)
        if not corpus.lines:
            what = "The sample" if plan.reading.sample < 1 else "The text"
            raise LectError(f"{what} is empty. Give it some text to learn from.")
        others = list(pretraining.words) if pretraining else []
        vocabulary = corpus.choose_words(plan.min_count, plan.most_words, others)
        return _Training(corpus, vocabulary, plan, pretraining).run()


class _Training:
    """The mixture is fitted and scored without the held-out lines, which are then counted too."""

    def __init__(
        self,
        corpus: TokenizedCorpus,
        vocabulary: WordList,
        plan: NextWordSettings,
        pretraining: Pretraining | None,
    ) -> None:
        self.base = pretraining.shares(vocabulary) if pretraining else None
        self.pretrained = pretraining.part(vocabulary, corpus.frequencies) if pretraining else None
        self.corpus, self.vocabulary, self.plan = corpus, vocabulary, plan
        held = [line for _, line in corpus.held]
        words = (span for line in held for span in evaluation.word_spans(normalize(line)))
        self.held = held if any(islice(words, _LEAST_HELD_WORDS - 1, None)) else []
        self.cutoff = corpus.held[-1][0] if self.held else -1.0
        self.mixed = plan.mixed and len(self.held) >= _SCORING_SHARE
        words_seen = len(RESERVED) + int(np.count_nonzero(corpus.frequencies[len(RESERVED) :]))
        self.shape = Shape.suited_to(corpus.tokens, words_seen, plan.max_bytes * _NETWORK_SHARE)
        self.case_rows = case.CaseModel.size_for(corpus.tokens, plan.max_bytes * _CASE_SHARE)
        # Beside its spelling and key, a word has an entry, a class, a rank and maybe a large count.
        self.room = plan.max_bytes - _HEADER_BYTES - self.mixed * self.shape.most_bytes
        self.room -= sum(array.nbytes for array in vocabulary.arrays().values())
        self.room -= 17 * len(vocabulary) + 12 * np.count_nonzero(corpus.frequencies >= 255)
        self.room -= case.SHAPES * self.case_rows + 8 * len(vocabulary) * bool(pretraining)

    def run(self) -> tuple[MixturePredictor, dict[str, Any]]:
        plan, corpus = self.plan, self.corpus
        level, trial = int(level_of(plan.min_count, MAX_ORDER)), None
        passes = 1 + bool(self.held) + self.mixed
        with (
            progress("Learning from the text", passes * corpus.tokens) as advance,
            _meanwhile(self._train_network, lambda done: advance(done * corpus.tokens)) as network,
            _meanwhile(self._train_case, lambda done: None) as case_model,
        ):
            if self.held:
                tally = self._count(self.cutoff, level, advance)
                trial, level = smooth(tally, plan.kneser_ney, self.base), tally.level
                del tally
            tally = self._count(-1, level, advance)
            index = smooth(tally, plan.kneser_ney, self.base)
            facts = {
                "lines": corpus.lines,
                "tokens": corpus.tokens - corpus.lines,
                "least_word_count": int(corpus.least_word_count),
                "distinct_ngrams": int(tally.spectra[:, 1:].sum()),
                "least_counts": [least_count(tally.level, n) for n in range(2, plan.order + 1)],
            }
            del tally
            predictor = MixturePredictor(
                self.vocabulary,
                index,
                network(),
                mixture.even_gate(1),
                plan.reading.punctuation,
                corpus.capitalises,
                plan.blocked,
                case_model(),
                self.pretrained,
            )
        if trial is not None:
            with progress("Fitting the mixture"):
                tried = replace(predictor, index=trial)
                if self.mixed:
                    tried, facts["weights"] = self._fit_gate(tried)
                    predictor = replace(predictor, gate=tried.gate)
            if predictor.pretrained is not None:
                gate, facts["pretrained_weight"] = fit_pretrained_gate(tried, self._fitting_lines)
                part = replace(predictor.pretrained, gate=gate)
                predictor = replace(predictor, pretrained=part)
                tried = replace(tried, pretrained=part)
            facts["held_out"] = self._score(tried)
        return predictor, facts

    def _count(self, above: float, level: int, advance: Callable[[int], None]) -> NgramCounts:
        plan, corpus = self.plan, self.corpus

        def partitions() -> Iterator[tuple[int, Ints32]]:
            layout = Partitions.plan(corpus.frequencies, plan.order, plan.memory_bytes)
            for group, rows in partition(corpus.streams(above), layout, corpus.folder):
                advance(len(rows))
                yield group, rows

        words = len(self.vocabulary)
        return count_ngrams(partitions(), words, plan.order, plan.kneser_ney, level, self.room)

    def _train_network(self, going: Callable[[float], bool]) -> ClassNetwork:
        if not self.mixed:
            return ClassNetwork.blank(len(self.vocabulary))
        stream, _ = self.corpus.shuffled(self.cutoff, TRAINING_TOKENS)
        seed = self.plan.reading.seed
        return ClassNetwork.train(stream, len(self.vocabulary), self.shape, seed, going)

    def _train_case(self, going: Callable[[float], bool]) -> case.CaseModel:
        if not self.plan.reading.punctuation:
            return case.CaseModel.blank()  # the tokens don't show where sentences start
        words, shapes = self.corpus.shuffled(self.cutoff, case.TRAINING_TOKENS)
        stream = (self.vocabulary.words, words, shapes)
        return case.CaseModel.train(*stream, self.case_rows, self.plan.min_count)

    @property
    def _fitting_lines(self) -> list[str]:
        return [line for at, line in enumerate(self.held) if at % _SCORING_SHARE]

    def _fit_gate(
        self, predictor: MixturePredictor
    ) -> tuple[MixturePredictor, dict[str, float] | None]:
        even = replace(predictor, gate=mixture.even_gate())
        lines = self._fitting_lines
        rows = [
            (situation.features, situation.weights > 0, even.parts(situation, word))
            for situation, word in evaluation.situations(even, lines, even.tables.offered)
        ]
        if not rows:
            return predictor, None
        features, present, probabilities = map(np.array, zip(*rows, strict=True))
        gate, means = mixture.fit_gate(features, present, probabilities)
        return replace(predictor, gate=gate), dict(zip(PART_NAMES, means.tolist(), strict=True))

    def _score(self, predictor: MixturePredictor) -> dict[str, Any] | None:
        lines = self.held[::_SCORING_SHARE]
        try:
            scores = evaluation.type_lines(
                first_words(lines, SCORE_WORDS) if self.pretrained else lines,
                lambda text: rank(Query(predictor, text), evaluation.OFFERED).words,
                evaluation.commonest_words(predictor),
                keystrokes=False,
            )
        except LectError:
            return None  # the lines are single words
        return scores.held_out


@contextmanager
def _meanwhile(
    work: Callable[[Callable[[float], bool]], Part], advance: Callable[[float], None]
) -> Iterator[Callable[[], Part]]:
    """Do the work on a thread of its own if there is one to spare. It stops if the block fails."""
    left = Event()

    def going(done: float) -> bool:
        advance(done)
        return not left.is_set()

    if thread_count() == 1:
        yield lambda: work(going)
        return
    with ThreadPoolExecutor(1) as pool:
        try:
            yield pool.submit(work, going).result
        finally:
            left.set()
