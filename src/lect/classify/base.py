"""What the text classifier and regressor share: settings, tables in and out, and storage."""

import os
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lect.classify.examples import Examples
from lect.classify.explanation import TextExplanation, nearest_examples, weighted_pieces
from lect.classify.features.ngrams import Featurizer, MethodSettings
from lect.classify.methods.candidates import Scorer
from lect.classify.methods.knn import VoteScorer
from lect.classify.methods.linear_scorer import LinearScorer
from lect.classify.methods.tree_scorer import TreeScorer
from lect.classify.training_set import TrainingSet, make_corpus
from lect.core.arrays import Bools, Bytes, Floats
from lect.core.errors import LectError, check_choice
from lect.core.estimator import DEFAULT_SEED
from lect.core.messages import progress
from lect.core.results import Facts, jsonable
from lect.io import PathLike, ReadOptions, Table, as_table, read_tables
from lect.io.columns.cells import as_texts
from lect.io.columns.missing import check_missing_codes, without_missing
from lect.io.columns.numbers import numbers as read_numbers
from lect.io.storage.model import Model
from lect.io.storage.modelfile import ModelFile
from lect.io.stream import extend_files
from lect.io.table import DefaultName
from lect.runtime.parallel import is_distributed, map_shards
from lect.stats.splits import VALIDATIONS
from lect.text.ngrams import text_shards
from lect.text.vectorizer import TextEstimator
from lect.text.weighting import WEIGHTINGS

_SCORERS: dict[str, type[Scorer]] = {s.name: s for s in (LinearScorer, VoteScorer, TreeScorer)}
_DEFAULT_CHARS = (1, 5)
_REMOTE_SHARD_CHARS = 1_000_000  # enough to outweigh the cost of a task


def labelled_columns(
    data: Any,
    text: str,
    label: str,
    group: str | None,
    time: str | None,
    options: ReadOptions | None,
    *,
    numeric: bool = False,
    missing: Sequence[str] = (),
    known: Sequence[str] = (),
) -> tuple[list[str], pl.Series, pl.Series | None, pl.Series | None]:
    """Texts, labels, groups and times, from a frame or from files, which may be `FILE=LABEL`.

    Labels are null where they are `missing`. The `known` ones are never doubted.
    """
    sources = [data] if isinstance(data, str | os.PathLike) else data
    if isinstance(sources, list | tuple) and all(isinstance(s, str | os.PathLike) for s in sources):
        data = read_tables(sources, text, label, [group, time], options)
    table = as_table(data, options=options)
    table.check_apart(text, label)
    labels = table.labels(label, missing, known)
    if numeric:
        labels = pl.Series(labels.name, read_numbers(labels, table.conventions), nan_to_null=True)
        check_missing_codes(labels.to_numpy(), labels.name, table.conventions.keep)
    groups, times = (None if name is None else table.column(name) for name in (group, time))
    return table.texts(text), labels, groups, times


@dataclass(eq=False, repr=False)
class TextModel(TextEstimator, Model):
    method: str = "auto"
    _: KW_ONLY
    words: tuple[int, int] | None = (1, 2)
    chars: tuple[int, int] | str | None = "auto"
    weighting: str = "tfidf"
    min_df: int | None = None
    lowercase: bool | str = "words"
    stop_words: str | Sequence[str] | None = None
    numbers: bool = True
    punctuation: bool = True
    urls: str = "domain"
    stem: str | None = None
    penalty_rule: str | None = None
    validation: str = "auto"
    folds: int = 5
    repeats: int = 1
    missing: Sequence[str] = ()
    group_duplicates: bool = True
    keep_examples: bool = False
    seed: int = DEFAULT_SEED

    @abstractmethod
    def fit(self, X: Any, y: Any, groups: Any = None, times: Any = None) -> Self:
        """Learn from texts and their labels. A blank label marks an unlabelled text.

        Rows with the same `groups` value share a fold. With `times`, each later period is scored
        by a model of the earlier ones.
        """

    @abstractmethod
    def predict_frame(self, texts: Any) -> pl.DataFrame:
        """The columns that `lect classify predict` adds."""

    @abstractmethod
    def _known_targets(self, labels: Any) -> tuple[NDArray[Any], Bools]:
        """Labels as this model's targets, and which of them it knows."""

    def fit_table(
        self,
        data: Any,
        text: str = "text",
        label: str = "label",
        group: str | None = None,
        time: str | None = None,
        options: ReadOptions | None = None,
    ) -> Self:
        """Learn from a file, a list of files or a frame, and remember its column names."""
        reading: dict[str, Any] = {"numeric": self.role == "regressor", "missing": self.missing}
        self.fit(*labelled_columns(data, text, label, group, time, options, **reading))
        self.columns_ = {"text": text, "label": label}
        return self

    def predict_table(
        self, data: Any, text: str | None = None, options: ReadOptions | None = None
    ) -> pl.DataFrame:
        """A file's or frame's rows, with the predictions added."""
        self._check_fitted()
        text = text or DefaultName(self.columns_["text"])
        table = as_table(data, [text], options)
        return table.adding(_predict_batch((self, text), table))

    def predict_files(
        self,
        sources: Sequence[PathLike],
        output: PathLike,
        text: str | None = None,
        options: ReadOptions | None = None,
    ) -> int:
        """Write files' rows with the predictions added, in flat memory, and count the rows."""
        self._check_fitted()
        text = text or DefaultName(self.columns_["text"])
        job = (self, text)
        return extend_files(sources, output, _predict_batch, job, [text], options, "Labelling")

    def describe(self) -> Facts:
        self._check_fitted()
        holds = "no texts or words: features are stored as hashes of n-grams"
        if self.min_df_ == 1:
            holds += ", some from a single text, whose wording could be worked out from them"
        if self.examples_ is not None:
            holds = f"all {len(self.examples_.texts):,} training texts and their labels"
        options = self.featurizer_.options
        facts = {
            "kind": self.kind,
            **self.summary_,
            "labels": sorted(self.labels_) or None,
            "columns": self.columns_,
            "features": len(self.featurizer_.vocabulary),
            "word_ngrams": options.words,
            "character_ngrams": options.chars,
            "holds": holds,
        }
        return Facts(f"A {self.kind.replace('-', ' ')}.", facts)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle, like a model file, leaves the training texts behind."""
        state = dict(vars(self))
        if "evaluation_" in state:
            state["evaluation_"] = replace(state["evaluation_"], predictions=None, study=None)
        return state

    def _prepare(
        self, X: Any, y: Any, groups: Any, times: Any
    ) -> tuple[TrainingSet, MethodSettings]:
        check_choice("weighting", self.weighting, WEIGHTINGS)
        check_choice("validation", self.validation, VALIDATIONS)
        check_choice("penalty rule", self.penalty_rule or "min", ("min", "1se"))
        if y is None:
            raise LectError("Training needs labels: pass y.")
        auto = isinstance(self.chars, str) and self.chars == "auto"
        options = self._feature_options(chars=_DEFAULT_CHARS if auto else self.chars)
        corpus = make_corpus(
            X, without_missing(y, self.missing), groups, times, numeric=self.role == "regressor",
            group_duplicates=self.group_duplicates, min_df=self.min_df, seed=self.seed,
        )  # fmt: skip
        return corpus, MethodSettings(options, auto, self.weighting, penalty_rule=self.penalty_rule)

    def _adopt(
        self, corpus: TrainingSet, featurizer: Featurizer, scorer: Scorer, summary: dict[str, Any]
    ) -> None:
        self.featurizer_, self.scorer_, self.summary_ = featurizer, scorer, jsonable(summary)
        self.labels_, self.min_df_ = corpus.labels, corpus.min_df
        self.columns_ = {"text": "text", "label": "label"}
        self.examples_ = scorer.examples if isinstance(scorer, VoteScorer) else None
        if self.keep_examples and self.examples_ is None:
            self.examples_ = Examples(corpus.texts, corpus.targets, featurizer)

    def _scores(self, texts: Any) -> tuple[Floats, Bytes]:
        self._check_fitted()
        texts = as_texts(texts)
        # The first shard goes alone, so that indexes built on first use are built once.
        first = next(text_shards(texts))
        parts, rest = [_score((self.featurizer_, self.scorer_), first)], texts[len(first) :]
        if rest:
            shards = (
                text_shards(rest, _REMOTE_SHARD_CHARS) if is_distributed() else text_shards(rest)
            )
            with progress("Predicting", len(rest)) as advance:
                for part in map_shards(_score, (self.featurizer_, self.scorer_), shards):
                    parts.append(part)
                    advance(len(part[1]))
        scores, flags = zip(*parts, strict=True)
        return np.concatenate(scores, axis=1), np.concatenate(flags)

    def _test_rows(
        self, data: Any, text: str | None, label: str | None, options: ReadOptions | None
    ) -> tuple[list[str], pl.Series]:
        self._check_fitted()
        text, label = (
            text or DefaultName(self.columns_["text"]),
            label or DefaultName(self.columns_["label"]),
        )
        return labelled_columns(
            data, text, label, None, None, options,
            numeric=self.role == "regressor", missing=self.missing, known=self.labels_,
        )[:2]  # fmt: skip

    def _explanation(
        self, text: str, versus: tuple[int, int], headline: str, facts: dict[str, Any],
        data: Any, examples: int, options: ReadOptions | None,
    ) -> TextExplanation:  # fmt: skip
        row, kept = self.featurizer_.transform([text]), self.examples_
        if data is not None:
            texts, labels = self._test_rows(data, None, None, options)
            targets, known = self._known_targets(labels)
            if not known.any():
                raise LectError("No row of the examples has one of this model's labels.")
            texts = [texts[at] for at in np.flatnonzero(known)]
            kept = Examples(texts, targets[known], self.featurizer_)
        query = self.scorer_.query(row) if kept is self.examples_ else row
        contributions = self.scorer_.contributions(row, *versus)
        pieces = weighted_pieces(text, self.featurizer_, row, contributions)
        return TextExplanation(
            headline, facts, pieces, nearest_examples(kept, query, self.labels_, examples)
        )

    def _store(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        features, feature_arrays = self.featurizer_.store()
        scorer, scorer_arrays = self.scorer_.store()
        metadata = {
            "settings": self.get_params(),
            "features": features,
            "scorer": {"name": self.scorer_.name, **scorer},
            "labels": self.labels_,
            "min_df": self.min_df_,
            "columns": self.columns_,
            "summary": self.summary_,
        }
        examples = {} if self.examples_ is None else self.examples_.store()
        return metadata, {**feature_arrays, **scorer_arrays, **examples}

    @classmethod
    def _restore(cls, stored: ModelFile) -> Self:
        saved = stored.metadata
        model = cls(**saved["settings"])
        model.labels_, model.min_df_ = [str(label) for label in saved["labels"]], saved["min_df"]
        classes = len(model.labels_)
        stored.require(classes >= 2 if cls.role == "classifier" else not classes, "odd labels")
        model.columns_ = {name: str(saved["columns"][name]) for name in ("text", "label")}
        model.summary_, model.featurizer_ = dict(saved["summary"]), Featurizer.restore(stored)
        model.scorer_ = _SCORERS[saved["scorer"]["name"]].restore(
            stored, model.featurizer_, classes
        )
        model.examples_ = None
        if isinstance(model.scorer_, VoteScorer):
            model.examples_ = model.scorer_.examples
        elif "example_targets" in stored.arrays:
            model.examples_ = Examples.restore(stored, model.featurizer_, classes)
        return model


def _score(model: tuple[Featurizer, Scorer], texts: Sequence[str]) -> tuple[Floats, Bytes]:
    featurizer, scorer = model
    return scorer.score(featurizer.transform(texts))


def _predict_batch(job: tuple[TextModel, str], batch: Table) -> pl.DataFrame:
    model, text = job
    return model.predict_frame(batch.texts(text))
