"""Training from end to end: read, count, learn classes, fit the mixture, and score it."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from threading import Event
from typing import Any, Self, TypeVar

import numpy as np

from lect.core.arrays import Ints32
from lect.core.errors import LectError
from lect.core.messages import progress
from lect.io.paths import PathLike, scratch_folder
from lect.nextword import evaluation
from lect.nextword.blocklist import Blocklist
from lect.nextword.components import mixture
from lect.nextword.components.network import ClassNetwork
from lect.nextword.components.network_training import TRAINING_TOKENS, Shape, train_network
from lect.nextword.ngrams.corpus import TokenizedCorpus, TokenSettings
from lect.nextword.ngrams.counting import (
    ALL,
    TRAINING,
    NgramCounts,
    count_ngrams,
    least_count,
    level_of,
)
from lect.nextword.ngrams.index import MAX_ORDER, NgramIndex
from lect.nextword.ngrams.partitions import Partitions, partition
from lect.nextword.ngrams.smoothing import NgramSmoother
from lect.nextword.ngrams.sources import Source
from lect.nextword.ngrams.vocabulary import RESERVED, WordList
from lect.nextword.predictor import PART_NAMES, MixturePredictor
from lect.nextword.pretraining import SCORE_WORDS, Pretraining, first_words, fit_pretrained_gate
from lect.nextword.spelling import case
from lect.nextword.suggestions.query import Query
from lect.nextword.suggestions.ranking import rank
from lect.runtime.blas import single_blas
from lect.runtime.parallel import map_threads, thread_count, using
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
    """The mixture is fitted and scored without the held-out lines. The final n-grams have them."""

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
        plan, corpus, vocabulary = self.plan, self.corpus, self.vocabulary
        # The network and the case model are serial descents, so they run beside the rest.
        with (
            progress("Learning from the text", (1 + self.mixed) * corpus.tokens) as advance,
            _Background(lambda share: advance(round(share * corpus.tokens))) as background,
        ):
            network = background.start(partial(self._train_network, background.going))
            case_model = background.start(self._train_case)
            with using(jobs=max(1, thread_count() - self.mixed)):
                indexes, facts = self._ngrams(advance)
            tried = MixturePredictor(
                vocabulary,
                indexes[-1],
                network(),
                mixture.even_gate(1),
                plan.reading.punctuation,
                corpus.capitalises,
                plan.blocked,
                pretrained=self.pretrained,
            )
            if self.mixed:
                tried, facts["weights"] = self._fit_gate(tried)
            tried = replace(tried, case=case_model())
        if self.held:
            if tried.pretrained is not None:
                gate, facts["pretrained_weight"] = fit_pretrained_gate(tried, self._fitting_lines)
                tried = replace(tried, pretrained=replace(tried.pretrained, gate=gate))
            facts["held_out"] = self._score(tried)
        return replace(tried, index=indexes[0]), facts

    def _ngrams(self, advance: Callable[[int], None]) -> tuple[list[NgramIndex], dict[str, Any]]:
        """The index of all lines, then any without the held-out ones, and facts of counting."""
        plan, corpus, tally = self.plan, self.corpus, self._count(advance)
        smoother = NgramSmoother(tally, plan.kneser_ney, self.base)
        return map_threads(smoother.index, [ALL, TRAINING] if self.held else [ALL]), {
            "lines": corpus.lines,
            "tokens": corpus.tokens - corpus.lines,
            "least_word_count": int(corpus.least_word_count),
            "distinct_ngrams": int(tally.spectra[:, ALL, 1:].sum()),
            "least_counts": [least_count(tally.level, n) for n in range(2, plan.order + 1)],
        }

    def _count(self, advance: Callable[[int], None]) -> NgramCounts:
        plan, corpus = self.plan, self.corpus

        def partitions() -> Iterator[tuple[int, Ints32]]:
            layout = Partitions.plan(corpus.frequencies, plan.order, plan.memory_bytes)
            for group, rows in partition(corpus.streams(self.cutoff), layout, corpus.folder):
                advance(len(rows))
                yield group, rows

        words, level = len(self.vocabulary), int(level_of(plan.min_count, MAX_ORDER))
        return count_ngrams(partitions(), words, plan.order, plan.kneser_ney, level, self.room)

    def _train_network(self, going: Callable[[float], bool]) -> ClassNetwork:
        if not self.mixed:
            return ClassNetwork.blank(len(self.vocabulary))
        stream, _ = self.corpus.shuffled(self.cutoff, TRAINING_TOKENS)
        seed = self.plan.reading.seed
        return train_network(stream, len(self.vocabulary), self.shape, seed, going)

    def _train_case(self) -> case.CaseModel:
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


class _Background:
    """Work in turn on one more thread, if there is one to spare. It stops if the block fails."""

    def __init__(self, advance: Callable[[float], None]) -> None:
        self._advance, self._left, self._pool = advance, Event(), ThreadPoolExecutor(1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._left.set()
        self._pool.shutdown(cancel_futures=True)

    def start(self, work: Callable[[], Part]) -> Callable[[], Part]:
        """Gives a function that waits for the result."""
        return work if thread_count() == 1 else self._pool.submit(work).result

    def going(self, share: float) -> bool:
        """Report a further share of the work as done, and learn whether the rest is wanted."""
        self._advance(share)
        return not self._left.is_set()
