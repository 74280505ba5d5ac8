"""What the text classifier and regressor share: settings, tables in and out, and storage."""

import os
from abc import abstractmethod
from collections.abc import Sequence
from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lect.classify.examples import Examples
from lect.classify.explanation import TextExplanation, nearest_examples, weighted_pieces
from lect.classify.features.ngrams import Featurizer, MethodSettings
from lect.classify.labelled_texts import labelled_columns, labelled_table
from lect.classify.methods.candidates import Scorer
from lect.classify.methods.fitted import Fitted
from lect.classify.methods.knn import VoteScorer
from lect.classify.methods.linear_scorer import LinearScorer
from lect.classify.methods.tree_scorer import TreeScorer
from lect.classify.selection.cross_validation import plan_for
from lect.classify.targets import Target
from lect.classify.training_set import TrainingSet, make_corpus
from lect.core.arrays import Bytes, Floats, Keys
from lect.core.errors import LectError, check_choice
from lect.core.estimator import DEFAULT_SEED
from lect.core.frames import by_row_of
from lect.core.hashing import text_keys
from lect.core.messages import note, progress, working
from lect.core.results import Estimate, Facts, follows_input, jsonable
from lect.io import PathLike, ReadOptions, Table, as_table
from lect.io.columns.cells import as_series, as_texts
from lect.io.columns.missing import without_missing
from lect.io.roles import named_group
from lect.io.storage.modelfile import ModelFile
from lect.io.table import DefaultName
from lect.models.base import Model
from lect.runtime.parallel import is_distributed, map_shards
from lect.stats.evaluation import Evaluation, metric_name
from lect.stats.folds import resampling_keys
from lect.stats.metrics import Scores
from lect.stats.splits import VALIDATIONS, ValidationPlan
from lect.text.ngrams import text_shards
from lect.text.vectorizer import TextEstimator
from lect.text.weighting import WEIGHTINGS

_SCORERS: dict[str, type[Scorer]] = {s.name: s for s in (LinearScorer, VoteScorer, TreeScorer)}
_HEADLINE_METRICS = ("macro_f1", "micro_f1", "accuracy", "rmse", "mae", "correlation")
_SUMMARY = (
    "rows_scored", "method", "settings", "encoder", "rows", "validation", "threshold",
    *_HEADLINE_METRICS,
)  # fmt: skip
_DEFAULT_CHARS = (1, 5)
_REMOTE_SHARD_CHARS = 1_000_000  # enough to outweigh the cost of a task


@dataclass(eq=False, repr=False)
class TextModel(TextEstimator, Model):
    _target: ClassVar[Target]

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
    pretrained: bool = False
    encoder: Any = None
    seed: int = DEFAULT_SEED

    @follows_input
    @working("Training")
    def fit(
        self,
        X: Any,
        y: Any = None,
        groups: Any = None,
        times: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Learn from labelled texts, and score the result by cross-validation.

        Args:
            X: A list or series of texts; or a table with the column `text`, of which `y`,
                `groups` and `times` then name other columns.
            y: The labels. A blank marks an unlabelled text.
            groups: A value for each text. Texts with the same value share a fold.
            times: A date or number for each text. Each later period is then scored by a model of
                the earlier ones.
            sample_weight: How much each text counts in learning and in the scores, relative to
                the others. The linear methods take it, among them all that 'auto' tries.

        Returns:
            The model, with its scores in `evaluation_`.

        Example::

            model.fit(frame["text"], frame["label"], groups=frame["speaker"])
        """
        if not isinstance(y, str) and (y is not None or not _is_table(X)):
            return self._fit(X, y, groups, times, sample_weight)
        if sample_weight is not None:
            raise LectError("With <<sample_weight>>, pass the texts and labels, not a table.")
        return self.fit_table(X, "text", y or "label", groups, times)

    @abstractmethod
    def _fit(
        self, X: Any, y: Any, groups: Any, times: Any, sample_weight: Any, scored: Any = None
    ) -> Self: ...

    @abstractmethod
    def _predictions(self, texts: Any) -> pl.DataFrame: ...

    @abstractmethod
    def _test(self, texts: list[str], given: pl.Series, keys: Keys) -> Evaluation:
        """Rows with the same key are resampled together."""

    @abstractmethod
    def _verdict(self, text: str) -> tuple[tuple[int, int], str, dict[str, Any]]:
        """The predicted output and its nearest rival, in a sentence and as facts."""

    @follows_input
    def fit_table(
        self,
        data: Any,
        text: str = "text",
        label: str = "label",
        group: str | None = None,
        time: str | None = None,
        options: ReadOptions | None = None,
    ) -> Self:
        """Learn from a table, and remember its columns' names.

        Args:
            data: A file, a list of files or a frame. `FILE=LABEL` labels all of a file's texts.
            text: The column of texts.
            label: The column of labels, or a column for each coder, as 'ann,bo'.
            group: A column, such as the author, whose rows must share a fold. By default it is
                a repeating id, if there is one; 'none' is none.
            time: A column of dates or years: train on earlier rows and score later ones.
            options: How to read files.

        Returns:
            The model, with its scores in `evaluation_`.

        Example::

            model.fit_table("passages.csv", "text", "party", group="speech")
        """
        data = self._training_table(data, text, label, [named_group(group), time], options)
        columns = labelled_columns(
            data, text, label, group, time, options, self._target, self.missing
        )
        self._fit(*columns[:4], None, columns.scored)
        self.columns_ = {"text": str(text), "label": str(label)}
        if columns.groups is not None:
            self.columns_["group"] = str(group or columns.groups.name)
        return self

    def _training_table(
        self,
        data: Any,
        text: str,
        label: str,
        others: list[str | None],
        options: ReadOptions | None,
    ) -> Table:
        return labelled_table(data, text, label, others, options)

    def predict_frame(self, texts: Any) -> Any:
        """Predict, as the columns that `lect classify predict` adds.

        Args:
            texts: A list or series of texts.

        Returns:
            A frame with `predicted`, `p_<label>` for each label, and `prediction_note`.

        Example::

            model.predict_frame(["We will cut taxes."])
        """
        return by_row_of(texts, self._predictions(texts))

    def predict_table(
        self, data: Any, text: str | None = None, options: ReadOptions | None = None
    ) -> Any:
        """Predict for each row of a table.

        Args:
            data: A file or frame.
            text: The column of texts, if it isn't named as in training.
            options: How to read a file.

        Returns:
            The rows as they came, with the columns of `predict_frame` after them.

        Example::

            model.predict_table("speeches.csv")
        """
        text = self._column("text", text)
        return self._predict_table(data, [text], options, text=text)

    def predict_files(
        self,
        sources: Sequence[PathLike],
        output: PathLike,
        text: str | None = None,
        options: ReadOptions | None = None,
    ) -> int:
        """Do as `predict_table` for files of any size, in constant memory.

        Args:
            sources: Files or folders of texts.
            output: The table to write.
            text: The column of texts, if it isn't named as in training.
            options: How to read the files.

        Returns:
            The number of rows.

        Example::

            model.predict_files(["2023.csv", "2024.csv"], "labelled.csv")
        """
        text = self._column("text", text)
        return self._predict_files(sources, output, [text], options, text=text)

    def _column(self, role: str, name: str | None) -> str:
        self._check_fitted()
        return DefaultName(self.columns_[role]) if name is None else name

    def describe(self) -> Facts:
        self._check_fitted()
        facts = {
            "kind": self.kind,
            **self.summary_,
            "labels": sorted(self.labels_) or None,
            "columns": self.columns_,
            **self.fitted_.featurizer.describe(),
            **self._encoder_facts(),
            "holds": self.disclosure(),
        }
        return Facts(f"A {self.kind.replace('-', ' ')}.", facts)

    def _encoder_facts(self) -> dict[str, Any]:
        embedding = self.fitted_.embedding
        if embedding is None or (identity := embedding.embedder.identity) is None:
            return {}
        return {"encoder_revision": identity.revision, "encoder_sha256": identity.sha256}

    def with_encoder(self, encoder: Any) -> Self:
        """Use the model with its encoder in another place, or with other texts' embeddings.

        Args:
            encoder: The same encoder's folder or hub name; or `Embeddings`, if the model was
                trained on your own.

        Returns:
            A copy of the model.

        Example::

            lect.load("model.lect").with_encoder(lect.Embeddings(texts, vectors)).predict(texts)
        """
        self._check_fitted()
        if (embedding := self.fitted_.embedding) is None:
            return self
        model, moved = copy(self), replace(embedding, embedder=embedding.embedder.moved(encoder))
        model.fitted_ = replace(self.fitted_, embedding=moved)
        return model

    @property
    def _embeds(self) -> bool:
        return self.pretrained or self.encoder is not None

    def disclosure(self) -> str:
        """Say what someone with the model's file and lect's source can learn of the texts.

        Returns:
            The `holds` of `describe`.

        Example::

            print(model.disclosure())
        """
        self._check_fitted()
        if self.examples_ is not None:
            return f"all {len(self.examples_.texts):,} training texts and their labels"
        if not self.fitted_.has_ngrams:
            return "weights on the embeddings, which average over texts, and no words"
        texts = "any training text" if self.min_df_ == 1 else f"{self.min_df_} or more texts"
        identifiers = (
            "It has no e-mail address or long number"
            if self.fitted_.featurizer.options.mask_identifiers
            else "So can e-mail addresses and phone numbers, until it is trained again"
        )
        return (
            f"hashes of the n-grams in {texts}. Names, words and phrases among those can be "
            f"confirmed or spelled out. {identifiers}"
        )

    def _evaluate(self) -> Evaluation:
        """Only a file saved without its evaluation comes here. It has the headline scores."""
        kept = {n: Estimate.restore(v) for n, v in self.summary_.items() if n in _HEADLINE_METRICS}
        figures = [f"  {metric_name(name)} {score}" for name, score in kept.items()]
        return Evaluation(
            [f"By {self.summary_['validation']}, with 95% confidence intervals:", *figures],
            Scores(kept),
            warnings=[
                "This model was saved without its evaluation, so it has no baseline or scores by "
                "label. Train it again, or test it on labelled texts."
            ],
        )

    def _new_columns(self, table: Table, **settings: Any) -> pl.DataFrame:
        return self._predictions(table.texts(settings["text"]))

    def _prepare(
        self,
        X: Any,
        y: Any,
        groups: Any,
        times: Any,
        weights: Any,
        scored: Any,
        codebook: Any = None,
    ) -> tuple[TrainingSet, MethodSettings]:
        check_choice("weighting", self.weighting, WEIGHTINGS)
        check_choice("validation", self.validation, VALIDATIONS)
        check_choice("penalty rule", self.penalty_rule or "min", ("min", "1se"))
        self._check_codebook(codebook)
        if y is None:
            raise LectError("Training needs labels: pass y.")
        auto = isinstance(self.chars, str) and self.chars == "auto"
        options = self._feature_options(chars=_DEFAULT_CHARS if auto else self.chars)
        labels = y if as_series(y).dtype == pl.List else without_missing(y, self.missing)
        corpus = make_corpus(
            X, labels, groups, times, weights,
            target=self._target, group_duplicates=self.group_duplicates,
            min_df=self.min_df, seed=self.seed,
        )  # fmt: skip
        if scored is not None:
            corpus.scored = scored[corpus.rows]
            note(
                f"Scores are on the {corpus.scored.sum():,} texts of the random sample. The others "
                "were chosen for being hard, and only train."
            )
        if self._embeds:
            from lect.classify.embeddings.preparation import with_embeddings

            corpus = with_embeddings(
                corpus, self.encoder, codebook, getattr(y, "name", None), as_texts(X)
            )
        return corpus, MethodSettings(options, auto, self.weighting, penalty_rule=self.penalty_rule)

    def _check_codebook(self, codebook: Any) -> None:
        if codebook is not None and not self._embeds:
            raise LectError(
                "A codebook works through a pretrained encoder. Add <<pretrained=True>>."
            )
        if codebook is not None and not isinstance(self.encoder, str | os.PathLike | None):
            raise LectError("Your own embeddings can't read a <<codebook>>. Leave it out.")

    def _plan(self, corpus: TrainingSet) -> ValidationPlan:
        plan = plan_for(corpus, self.validation, self.folds, self.repeats)
        return plan if corpus.scored is None else plan.scoring(corpus.scored)

    def _adopt(self, corpus: TrainingSet | None, fitted: Fitted, evaluation: Evaluation) -> None:
        self.fitted_, self._evaluation = fitted, evaluation
        found = {**evaluation.facts, **evaluation.scores.overall}
        self.summary_ = jsonable({name: found[name] for name in _SUMMARY if name in found})
        self.columns_ = {"text": "text", "label": "label"}
        self.examples_ = fitted.scorer.examples if isinstance(fitted.scorer, VoteScorer) else None
        self.min_df_ = 0 if corpus is None else corpus.min_df
        if corpus is None:
            return
        self.labels_ = corpus.labels
        if self.examples_ is None and (self.keep_examples or found["method"] == "knn"):
            vectors = corpus.embedded.vectors if corpus.embedded and fitted.embedding else None
            examples = Examples(corpus.texts, corpus.targets, fitted.featurizer, vectors=vectors)
            self.examples_ = self._examples_of(corpus, examples)

    def _examples_of(self, corpus: TrainingSet, examples: Examples) -> Examples:
        return examples

    def _given_examples(self, texts: list[str], labels: pl.Series) -> Examples:
        targets, known, _ = self._target.encode(labels, self.labels_)
        if not known.any():
            raise LectError("No row of the examples has one of this model's labels.")
        return Examples(
            [texts[at] for at in np.flatnonzero(known)], targets[known], self.fitted_.featurizer
        )

    def disputed(self) -> Any:
        """List the labelled texts that cross-validation most confidently labels otherwise.

        Returns:
            A frame of text, label, predicted and probability, the surest first. Many of the
            first are slips of coding.

        Example::

            model.disputed().head(50)
        """
        from lect.classify.selection.disputed import disputed_rows

        return self.evaluation_._as_given(disputed_rows(self.evaluation_.held_out))

    def _scores(self, texts: Any) -> tuple[Floats, Bytes]:
        self._check_fitted()
        if _is_table(texts):
            name = self._column("text", None)
            texts = as_table(texts, [name]).texts(name)
        texts = as_texts(texts)
        # The first shard goes alone, so that indexes built on first use are built once.
        first = next(text_shards(texts))
        parts, rest = [self.fitted_.score(first)], texts[len(first) :]
        if rest:
            shards = (
                text_shards(rest, _REMOTE_SHARD_CHARS) if is_distributed() else text_shards(rest)
            )
            with progress("Predicting", len(rest)) as advance:
                for part in map_shards(Fitted.score, self.fitted_, shards):
                    parts.append(part)
                    advance(len(part[1]))
        scores, flags = zip(*parts, strict=True)
        return np.concatenate(scores, axis=1), np.concatenate(flags)

    def _test_rows(
        self, data: Any, text: str | None, label: str | None, options: ReadOptions | None
    ) -> tuple[list[str], pl.Series, pl.Series | None]:
        """Texts, labels and, if the data has training's column of them, groups."""
        text, label = self._column("text", text), self._column("label", label)
        group = [DefaultName(self.columns_["group"])] if "group" in self.columns_ else []
        table = labelled_table(data, text, label, [*group], options)
        return labelled_columns(
            table, text, label, table.match_first(group), None, options,
            self._target, self.missing, self.labels_,
        )[:3]  # fmt: skip

    @follows_input
    @working("Scoring")
    def test(
        self,
        data: Any,
        text: str | None = None,
        label: str | None = None,
        options: ReadOptions | None = None,
    ) -> Evaluation:
        """Score the model on labelled texts that it has not learned from.

        Args:
            data: A file, a list of files or a frame. If it has the `group` column of training,
                the confidence intervals resample its groups.
            text: The column of texts, if it isn't named as in training. Or, as in scikit-learn,
                the labels, with the texts as `data`.
            label: The column of labels, if it isn't named as in training.
            options: How to read files.

        Returns:
            The scores, beside those of always guessing the commonest label or the mean.

        Example::

            model.test("held_out.csv").scores.overall
        """
        if not isinstance(text, str | int | None):
            data, text, label = {"text": data, "label": text}, "text", "label"
        texts, labels, groups = self._test_rows(data, text, label, options)
        keys = text_keys(texts) if groups is None else resampling_keys(groups)
        return self._test(texts, labels, keys)

    def explain(
        self, text: str, data: Any = None, examples: int = 5, options: ReadOptions | None = None
    ) -> TextExplanation:
        """Show the evidence for one text's prediction.

        Args:
            text: The text.
            data: Labelled texts to take the nearest from, if the model keeps none.
            examples: How many of the nearest labelled texts to show.
            options: How to read a file.

        Returns:
            The prediction, the words that raise and lower it, and the nearest labelled texts.

        Example::

            print(model.explain("We will cut taxes."))
        """
        [text] = as_texts([text])
        versus, headline, facts = self._verdict(text)
        kept = self.examples_
        if data is not None:
            kept = self._given_examples(*self._test_rows(data, None, None, options)[:2])
        nearest = nearest_examples(kept, text, self.fitted_, self.labels_, examples)
        return TextExplanation(
            headline, facts, weighted_pieces(text, self.fitted_, *versus), nearest
        )

    def _store(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        features, feature_arrays = self.fitted_.featurizer.store()
        scorer, scorer_arrays = self.fitted_.scorer.store()
        metadata = {
            # The encoder is recorded with its weights, and a codebook has done its work.
            "settings": {
                n: v for n, v in self.get_params().items() if n not in ("encoder", "codebook")
            },
            "features": features,
            "scorer": {"name": self.fitted_.scorer.name, **scorer},
            "labels": self.labels_,
            "min_df": self.min_df_,
            "columns": self.columns_,
            "summary": self.summary_,
        }
        examples = {} if self.examples_ is None else self.examples_.store()
        if self.examples_ is not None and self.examples_.names:
            metadata["example_names"] = self.examples_.names
        arrays = {**feature_arrays, **scorer_arrays, **examples}
        if self.fitted_.embedding is not None:
            metadata["embedding"], embedding_arrays = self.fitted_.embedding.store()
            arrays |= embedding_arrays
        return metadata, arrays

    @classmethod
    def _restore(cls, stored: ModelFile) -> Self:
        saved = stored.metadata
        model = cls(**saved["settings"])
        model.labels_, model.min_df_ = [str(label) for label in saved["labels"]], saved["min_df"]
        classes = len(model.labels_)
        stored.require(classes >= 2 if cls.role == "classifier" else not classes, "odd labels")
        model.columns_ = {
            role: str(saved["columns"][role]) for role in ("text", "label", *saved["columns"])
        }
        model.summary_, featurizer = dict(saved["summary"]), Featurizer.restore(stored)
        scorer = _SCORERS[saved["scorer"]["name"]].restore(stored, featurizer, classes)
        model.fitted_, model.examples_ = Fitted(featurizer, scorer), None
        if "embedding" in saved:
            from lect.classify.embeddings.scorers import restore_scorer

            model.fitted_ = Fitted(featurizer, scorer, restore_scorer(stored, classes))
        if isinstance(scorer, VoteScorer):
            model.examples_ = scorer.examples
        elif "example_targets" in stored.arrays:
            model.examples_ = Examples.restore(stored, featurizer, classes)
        return model


def _is_table(data: Any) -> bool:
    """Whether this is a file, or a frame with more than its texts."""
    if isinstance(data, str):
        return os.path.isfile(data)  # noqa: PTH113 (Path refuses a long text as a name)
    return isinstance(data, os.PathLike | Table) or len(getattr(data, "columns", ())) > 1
