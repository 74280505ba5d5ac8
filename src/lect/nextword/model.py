"""The next-word model."""

import os
from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from operator import length_hint
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lect.core.errors import LectError, check_choice
from lect.core.estimator import DEFAULT_SEED
from lect.core.messages import note, progress, working
from lect.core.results import follows_input
from lect.io import PathLike, ReadOptions, Table
from lect.io.storage.modelfile import ModelFile
from lect.io.table import DefaultName
from lect.models.base import Model
from lect.nextword import evaluation
from lect.nextword.blocklist import Blocklist
from lect.nextword.components import mixture
from lect.nextword.components.network import ClassNetwork
from lect.nextword.components.pretrained import DEFAULT_MODEL, Pretrained
from lect.nextword.cursor import as_typed, read_cursor
from lect.nextword.description import Description
from lect.nextword.explanation import SuggestionExplanation, explain
from lect.nextword.ngrams import arpa
from lect.nextword.ngrams.corpus import TokenSettings
from lect.nextword.ngrams.index import MAX_ORDER, MIN_ORDER, NgramIndex
from lect.nextword.ngrams.sources import Source, check_not_names, read_lines
from lect.nextword.ngrams.vocabulary import WordList
from lect.nextword.predictor import PART_NAMES, MixturePredictor
from lect.nextword.pretraining import without_corpus
from lect.nextword.profile.personal import PersonalModel
from lect.nextword.profile.profile import Profile
from lect.nextword.spelling.case import CaseModel
from lect.nextword.suggestions import completions
from lect.nextword.suggestions.completions import Suggestions
from lect.nextword.suggestions.query import Query
from lect.nextword.suggestions.ranking import RankedWords, rank
from lect.nextword.training import NextWordSettings, train
from lect.stats.evaluation import Evaluation

KNESER_NEY, STUPID_BACKOFF = METHODS = ("kneser-ney", "stupid-backoff")
MOST_SUGGESTIONS = 1000
SMALLEST_MB, _LARGEST_MB = 0.1, 10_000
_MB = 1e6


class NextWordModel(Model):
    """Predicts the next word, or completes the one being typed. Threads can share a fitted model.

    Args:
        method: 'kneser-ney', or 'stupid-backoff' as Brants et al. published it.
        order: The longest n-gram, from 2 to 6.
        sample: The share of lines to learn from.
        min_count: Drop words and n-grams that occur less often than this.
        max_size: Drop the rarest n-grams until the file has at most this many megabytes.
        mix: Mix Kneser-Ney with word classes and recent words, at fitted weights.
        punctuation: Keep punctuation and emoji as context.
        block: Words never to suggest.
        allow_slurs: Suggest slurs like any other word.
        allow_offensive: Suggest obscenities, and completions toward self-harm or violence.
        pretrained: Mix in a pretrained language model, which needs the `pretrained` extra. True
            is SmolLM2-135M; a hub name or a folder is another model of Llama's architecture.
        memory: Megabytes for counting. It never changes a result.
        seed: The seed of the sample, the held-out lines and the class model.

    Example:
        >>> model = NextWordModel().fit(["See you soon.", "See you in London.", "See you soon!"])
        >>> model.suggest("I will see you ", n=2), model.suggest("Lo")
        (['soon', 'in'], ['London'])
    """

    kind = "next-word"

    def __init__(
        self,
        method: str = KNESER_NEY,
        order: int = 4,
        *,
        sample: float = 1.0,
        min_count: int = 1,
        max_size: float = 50.0,
        mix: bool = True,
        punctuation: bool = True,
        block: Collection[str] = (),
        allow_slurs: bool = False,
        allow_offensive: bool = False,
        pretrained: bool | PathLike = False,
        memory: float = 400.0,
        seed: int = DEFAULT_SEED,
    ) -> None:
        self.method = method
        self.order = order
        self.sample = sample
        self.min_count = min_count
        self.max_size = max_size
        self.mix = mix
        self.punctuation = punctuation
        self.block = block
        self.allow_slurs = allow_slurs
        self.allow_offensive = allow_offensive
        self.pretrained = pretrained
        self.memory = memory
        self.seed = seed

    def plan(self) -> NextWordSettings:
        """Check the settings without training.

        Returns:
            The settings as training takes them. One that is out of range is an error.

        Example::

            lect.NextWordModel(order=3).plan()
        """
        check_choice("method", self.method, METHODS)
        _check_range("order", self.order, Integral, MIN_ORDER, MAX_ORDER)
        _check_range("sample", self.sample, Real, 1e-9, 1, "a share above 0, and 1 at most")
        _check_range("least count", self.min_count, Integral, 1, 1000)
        _check_range("size in MB", self.max_size, Real, SMALLEST_MB, _LARGEST_MB)
        _check_range("memory in MB", self.memory, Real, 1, 10**9)
        _check_range("seed", self.seed, Integral, 0, 2**64 - 1)
        kneser_ney, pretrained = self.method == KNESER_NEY, self.pretrained
        if not isinstance(pretrained, bool | str | os.PathLike | None):
            raise LectError(f"<<pretrained>> must be True, a name or a folder, not {pretrained!r}.")
        if pretrained and not kneser_ney:
            raise LectError(
                "Stupid Backoff's scores are not probabilities, so they can't be mixed with a "
                "pretrained model's. Use <<method=kneser-ney>>."
            )
        return NextWordSettings(
            TokenSettings(int(self.seed), float(self.sample), bool(self.punctuation)),
            int(self.order),
            kneser_ney,
            kneser_ney and self.mix,
            int(self.min_count),
            self.max_size * _MB,
            self.memory * _MB,
            self._blocked(),
            DEFAULT_MODEL if pretrained is True else pretrained or None,
        )

    def _blocked(self) -> Blocklist:
        words = [self.block] if isinstance(self.block, str) else self.block
        return Blocklist(words, slurs=not self.allow_slurs)

    @follows_input
    def fit(
        self,
        texts: Any = None,
        y: None = None,
        *,
        text: str | None = None,
        options: ReadOptions | None = None,
    ) -> Self:
        """Learn from text. Each line is a text of its own.

        Args:
            texts: The path of a file or folder, a table, or any iterable of strings and
                `pathlib.Path` objects. A string inside an iterable is a text, never a path. A
                pretrained model needs none.
            y: Not used.
            text: The column of a table that holds the texts.
            options: How to read files.

        Returns:
            The model, with its held-out scores in `evaluation_`.

        Example::

            model = lect.NextWordModel().fit("blogs.txt")
        """
        check_not_names(texts)
        plan = self.plan()
        if texts is not None:
            self.predictor_, self.training_ = train(Source(texts, text, options), plan)
            if self.pretrained is True and not self.predictor_.may_be_english:
                note(
                    "The text doesn't seem to be English, as the pretrained model and its word "
                    "list are. Its n-grams alone may serve it better."
                )
        elif plan.pretrained is not None:
            self.predictor_ = without_corpus(plan.pretrained, plan.most_words, plan.blocked)
            self.training_ = {}
        else:
            raise LectError("Give it some text to learn from, or use <<pretrained>> alone.")
        self._evaluation = None
        return self

    @property
    def _predictor(self) -> MixturePredictor:
        if "predictor_" not in self.__dict__:
            self._check_fitted()
        return self.predictor_

    def _check_request(self, text: str, n: int) -> None:
        if not isinstance(text, str):
            raise LectError(f"The text must be a string, not {type(text).__name__}.")
        if type(n) is not int or not 1 <= n <= MOST_SUGGESTIONS:
            _check_range("number of suggestions", n, Integral, 1, MOST_SUGGESTIONS)

    def _view(self, profile: Profile | None) -> AbstractContextManager[PersonalModel | None]:
        return nullcontext() if profile is None else profile.view(self._predictor)

    def _rank(self, text: str, n: int, personal: PersonalModel | None) -> RankedWords:
        query = Query(self._predictor, text, personal, allow_offensive=self.allow_offensive)
        return rank(query, int(n))

    def suggest(self, text: str, n: int = 3, profile: Profile | None = None) -> list[str]:
        """The likeliest next words or, if the text ends inside a word, whole words to replace it.

        Corrections of that word compete with its completions. If no word is near it, the list is
        empty. `complete` gives probabilities, spans and phrases too.

        Args:
            text: Everything before the cursor. Only its end is read.
            n: How many words, at most.
            profile: A writer's own text to mix in, their entries and their blocked words.

        Returns:
            A list of words, the likeliest first.

        Example::

            model.suggest("I will see you ")
        """
        self._check_request(text, n)
        if profile is None:
            return self._rank(text, n, None).words
        with profile.view(self._predictor) as personal:
            ranking = self._rank(text, n, personal)
            if not personal.entries.listed:
                return ranking.words
            return [word for word, _ in completions.for_last_word(ranking, text, n)]

    def complete(
        self,
        text: str,
        n: int = 3,
        profile: Profile | None = None,
        *,
        after: str = "",
        phrases: bool = True,
        quick: bool = False,
        allow_offensive: bool | None = None,
    ) -> Suggestions:
        """Suggestions for an editor, each with its probability and the span that it replaces.

        Args:
            text: Everything before the cursor. Only its end is read.
            n: How many suggestions, at most.
            profile: A writer's own text to mix in, their entries and their blocked words.
            after: The text after the cursor, so that a span takes in the rest of its word.
            phrases: Offer several words at once where that should save keys.
            quick: Leave out the pretrained model, to have something to show while it runs.
            allow_offensive: For this call, in place of the model's setting.

        Returns:
            A sequence of `Suggestion`, the best first.

        Example:
            >>> model = NextWordModel().fit(["See you soon.", "See you in London."])
            >>> best = model.complete("See you in Lon", after="dn!")[0]
            >>> best.text, best.start, best.end, best.probability > 0.9
            ('London', 11, 16, True)
        """
        self._check_request(text, n)
        self._check_request(after, n)
        allowed = self.allow_offensive if allow_offensive is None else allow_offensive
        with self._view(profile) as personal:
            ask = partial(
                Query, self._predictor, personal=personal, quick=quick, allow_offensive=allowed
            )
            return completions.complete(ask, text, after, int(n), phrases)

    def predict(self, texts: Collection[str]) -> list[str | None]:
        """Predict for several texts.

        Args:
            texts: A list of texts.

        Returns:
            The best suggestion for each text, or None.

        Example::

            model.predict(["See you ", "Thank "])
        """
        if isinstance(texts, str):
            raise LectError("predict takes a list of texts. For one text, call suggest.")
        best = []
        with progress("Suggesting", length_hint(texts) or None) as advance:
            for text in texts:
                best.append(next(iter(self.suggest(text, 1)), None))
                advance()
        return best

    def predict_table(
        self, data: Any, text: str | None = None, options: ReadOptions | None = None
    ) -> Any:
        """Predict for each row of a table.

        Args:
            data: A file or frame.
            text: The column of texts; by default `text`.
            options: How to read a file.

        Returns:
            The rows as they came, with the best suggestion in `predicted`.

        Example::

            model.predict_table("openings.csv")
        """
        text = text or DefaultName("text")
        return self._predict_table(data, [text], options, text=text)

    def _new_columns(self, table: Table, **settings: Any) -> pl.DataFrame:
        best = self.predict(table.texts(settings["text"]))
        return pl.DataFrame({"predicted": best}, {"predicted": pl.String})

    def unfinished(self, text: str) -> str:
        """Find the end of a text that a suggestion replaces.

        Args:
            text: Everything before the cursor.

        Returns:
            The word being typed, or ''.

        Example::

            model.unfinished("See you in Lo")
        """
        predictor = self._predictor
        return as_typed(text, read_cursor(text, predictor.vocabulary, predictor.punctuation).typed)

    def explain(
        self, text: str, n: int = 3, profile: Profile | None = None
    ) -> SuggestionExplanation:
        """Show the evidence for the suggestions.

        Args:
            text: Everything before the cursor.
            n: How many words, at most.
            profile: A writer's own text to mix in.

        Returns:
            What `suggest` gives, with the scores, contexts and counts behind it.

        Example::

            print(model.explain("See you "))
        """
        self._check_request(text, n)
        with self._view(profile) as personal:
            ranking = self._rank(text, n, personal)
            return explain(ranking, completions.for_last_word(ranking, text, n))

    @follows_input
    def test(
        self,
        texts: Any,
        *,
        learn: bool = False,
        profile: Profile | None = None,
        text: str | None = None,
        options: ReadOptions | None = None,
    ) -> Evaluation:
        """Type some text with three suggestions, and measure how well they serve.

        Args:
            texts: What `fit` takes. The model should not have learned from it.
            learn: Score each word and then learn it, as a profile does while its writer types.
            profile: A profile to start from. It is not changed.
            text: The column of a table that holds the texts.
            options: How to read files.

        Returns:
            Top-1 and top-3 accuracy, keystroke savings and perplexity.

        Example::

            model.test("held_out.txt").scores.overall["top3"]
        """
        check_not_names(texts)
        predictor = self._predictor
        lines = [line for batch in read_lines(texts, text, options) for line in batch]
        with Profile() if profile is None else profile.copy() as own:
            personal = own if learn or profile is not None else None
            scores = evaluation.type_lines(
                lines,
                partial(self.suggest, n=evaluation.OFFERED, profile=personal),
                evaluation.commonest_words(predictor),
                (lambda piece, new_line: own.learn(piece, new_line=new_line)) if learn else None,
            )
        if self.method == KNESER_NEY and personal is None and predictor.pretrained is None:
            perplexity, unknown = evaluation.perplexity(predictor, lines)
            scores = replace(scores, perplexity=perplexity, unknown_share=unknown)
        sizes = {"model_mb": self._megabytes(), "peak_memory_mb": evaluation.peak_memory_mb()}
        return replace(scores, **sizes).evaluation()  # type: ignore[arg-type]

    def _evaluate(self) -> Evaluation:
        held_out = self.training_.get("held_out")
        if held_out is None:
            return Evaluation([], warnings=["The model has no held-out score. Test it on a text."])
        return evaluation.TypingScores.restore(held_out).evaluation()

    def score(self, texts: Any, y: None = None) -> float:
        """Score in the way that scikit-learn's searches expect.

        Args:
            texts: What `fit` takes.
            y: Not used.

        Returns:
            The share of words that are among the three suggested.

        Example::

            model.score("held_out.txt")
        """
        check_not_names(texts)
        lines = [line for batch in read_lines(texts) for line in batch]
        return evaluation.type_lines(lines, self.suggest, (), keystrokes=False).top3.value

    def to_arpa(self, path: PathLike) -> None:
        """Write the n-grams as an ARPA file, without the word classes or the mixture's weights.

        Args:
            path: The file to write.

        Example::

            model.to_arpa("words.arpa")
        """
        arpa.export_arpa(self._predictor.vocabulary, self._predictor.index, path)

    @classmethod
    def from_arpa(
        cls,
        path: PathLike,
        *,
        block: Collection[str] = (),
        allow_slurs: bool = False,
        allow_offensive: bool = False,
        encoding: str | None = None,
    ) -> Self:
        """Import an ARPA file.

        Args:
            path: The file, gzipped or not, of order 6 at most.
            block: Words never to suggest.
            allow_slurs: Suggest slurs like any other word.
            allow_offensive: Suggest obscenities, and completions toward self-harm or violence.
            encoding: The file's encoding; by default detected.

        Returns:
            A model of the n-grams alone.

        Example::

            lect.NextWordModel.from_arpa("kenlm.arpa.gz")
        """
        with working("Importing n-grams"):
            vocabulary, index = arpa.import_arpa(path, encoding)
        punctuation = vocabulary.number(".") >= 0 or vocabulary.number(",") >= 0
        model = cls(
            order=index.order,
            mix=False,
            punctuation=punctuation,
            block=block,
            allow_slurs=allow_slurs,
            allow_offensive=allow_offensive,
        )
        network, gate = ClassNetwork.blank(len(vocabulary)), mixture.even_gate(1)
        model.predictor_ = MixturePredictor(
            vocabulary, index, network, gate, punctuation, True, model._blocked()
        )
        model.training_ = {}
        return model

    def _megabytes(self) -> float:
        return sum(array.nbytes for array in self._store()[1].values()) / _MB

    def describe(self) -> Description:
        """Say what the model holds.

        Returns:
            Its size and settings, what it holds of its text, and its held-out score.

        Example::

            print(model.describe())
        """
        sizes = np.diff(self._predictor.index.bounds).tolist()
        pretrained = self._store()[0].get("pretrained")
        facts = {**self.training_, "pretrained": pretrained}
        return Description(self.method, sizes, self._megabytes(), **facts)

    def _store(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        predictor = self._predictor
        settings = {**self.get_params(), "block": predictor.blocked.words}
        del settings["memory"]
        if isinstance(self.pretrained, os.PathLike):
            settings["pretrained"] = os.fspath(self.pretrained)
        metadata = {
            "settings": settings,
            "training": self.training_,
            "capitalises": predictor.capitalises,
        }
        parts: list[Any] = [
            predictor.vocabulary,
            predictor.index,
            predictor.network,
            predictor.case,
        ]
        if predictor.pretrained is not None:
            parts.append(predictor.pretrained)
            metadata["pretrained"] = predictor.pretrained.identity.store()
        arrays = {name: array for part in parts for name, array in part.arrays().items()}
        return metadata, {**arrays, "gate": predictor.gate}

    @classmethod
    def _restore(cls, stored: ModelFile) -> Self:
        settings = stored.metadata["settings"]
        model = cls(**{**settings, "block": tuple(settings["block"])})
        vocabulary = WordList.restore(stored)
        gate = stored.array("gate", np.float64, (mixture.FEATURES, None))
        sound = 1 <= gate.shape[1] <= len(PART_NAMES) and np.isfinite(gate).all()
        stored.require(sound, "its mixture is garbled")
        model.predictor_ = MixturePredictor(
            vocabulary,
            NgramIndex.restore(stored, len(vocabulary)),
            ClassNetwork.restore(stored, len(vocabulary)),
            gate,
            bool(model.punctuation),
            bool(stored.metadata["capitalises"]),
            model._blocked(),
            CaseModel.restore(stored),
            Pretrained.restore(stored, vocabulary),
        )
        model.training_ = stored.metadata["training"]
        model.describe().summary()
        return model


def _check_range(
    what: str, value: Any, kind: type, low: float, high: float, rule: str = ""
) -> None:
    number: Any = value
    if not isinstance(value, kind) or not low <= number <= high:
        noun = "a whole number" if kind is Integral else "a number"
        rule = rule or f"{noun} from {low:,} to {high:,}"
        raise LectError(f"The {what} must be {rule}, not {value!r}.")
