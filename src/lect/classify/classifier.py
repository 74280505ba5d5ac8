"""The text classifier, and the comparison of its methods."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lect.classify.base import TextModel
from lect.classify.evaluation import Predictions, evaluate, evaluate_study
from lect.classify.labelled_texts import labelled_columns, labelled_table
from lect.classify.methods.candidates import FLAG_NOTES, NO_EVIDENCE
from lect.classify.methods.fitted import Fitted
from lect.classify.methods.registry import AUTO, METHODS, PRETRAINED
from lect.classify.selection.cross_validation import ModelSelection
from lect.classify.selection.decision import Decision, Goal
from lect.classify.targets import OneLabel
from lect.classify.training_set import TrainingSet
from lect.core.arrays import Bytes, Floats, Ints, Keys
from lect.core.errors import LectError, check_choice, listed, quoted, unknown
from lect.core.messages import muted, note, working
from lect.core.results import follows_input
from lect.io import ReadOptions, Table
from lect.io.columns.cells import as_series, as_texts, categories, codes_among
from lect.io.columns.missing import without_missing
from lect.io.roles import named_group
from lect.io.storage.modelfile import ModelFile
from lect.stats.coded_items import is_multilabel
from lect.stats.evaluation import Evaluation
from lect.stats.metrics import CLASS_METRICS, ClusterBootstrap
from lect.stats.weights import sample_weights

COMPARED = ("ensemble", "svm", "nbsvm", "ridge", "bayes", "knn", "lasso", "forest", "boosting")
_MOST_CELLS_FOR_SLOW_METHODS = 60_000  # rows times classes


@dataclass(eq=False, repr=False)
class TextClassifier(TextModel):
    """Learns labels from texts, choosing and scoring its settings by nested cross-validation.

    `TextVectorizer` describes the options for features.

    Args:
        method: 'auto' picks among 'ensemble', 'svm', 'nbsvm' and 'bayes'. The others are
            'ridge', 'lasso', 'elastic-net', 'knn', 'radius', 'forest', 'boosting' and 'bart'.
        metric: What to optimise: 'macro_f1', 'accuracy', 'balanced_accuracy', 'weighted_f1'
            or 'macro_precision'.
        chars: 'auto' uses 1- to 5-grams, except for long texts, the lasso and trees.
        min_df: By default 2, or 1 under 50 texts.
        k: For 'knn': a fixed number of voters, with a plain vote.
        radius: For 'radius': a fixed radius, with a plain vote.
        distance: 'cosine', 'euclidean', 'manhattan' or 'jaccard'.
        vote: 'uniform', 'distance' or 'kernel' weights for the voters.
        penalty_rule: 'min' (the default) or '1se', on a cross-validated path. With 'ridge',
            giving it fits the whole multinomial path, for its plot.
        positive: The label that `precision` or `recall` is about; the rarer of two by default.
        precision: Set the threshold for `positive` to reach this precision.
        recall: Set it to reach this recall.
        validation: 'nested', 'holdout' or 'loo'; 'auto' is a holdout only on large data.
        folds: How many folds. The holdout is one of them.
        repeats: How often to repeat the folds, shuffled anew.
        missing: Labels that mean unlabelled, such as R's "NA". By default only a blank does.
        group_duplicates: Keep a text in one fold with its copies, whole, cut or quoted.
        keep_examples: Store the training texts, so that `explain` can show the nearest.
        pretrained: Add a pretrained encoder's sentence embeddings, which help most where labels
            are few. 'auto' then also tries 'stacked' and 'embeddings', and 'knn' uses them.
        encoder: A hub name, a folder or your own `Embeddings`; by default an English or a
            multilingual encoder, by the texts' language. Giving one implies `pretrained`.
        codebook: With `pretrained`: each label's description and examples, as a file, a frame or
            a mapping. With it, training needs no labels at all.
        seed: The seed of every random choice.

    Example::

        model = lect.TextClassifier().fit_table("tweets.csv", "text", "stance")
    """

    role = "classifier"
    kind = "text-classifier"
    _target = OneLabel()

    _: KW_ONLY
    metric: str = "macro_f1"
    k: int | None = None
    radius: float | None = None
    distance: str = "cosine"
    vote: str | None = None
    positive: Any = None
    precision: float | None = None
    recall: float | None = None
    codebook: Any = None

    def _fit(
        self, X: Any, y: Any, groups: Any, times: Any, sample_weight: Any, scored: Any = None
    ) -> Self:
        check_choice("method", self.method, ("auto", *METHODS, *PRETRAINED))
        for name, method in (("k", "knn"), ("radius", "radius")):
            if getattr(self, name) is not None and self.method != method:
                raise LectError(
                    f"{name} is a setting of the {method} method. Add <<method={method}>>."
                )
        if self.codebook is not None:
            from lect.classify.embeddings.zero_shot import labels_are_too_few

            if self.method == "knn":
                raise LectError("A vote of neighbours can't use a <<codebook>>. Leave one out.")
            given = [""] * len(X) if y is None else as_texts(without_missing(y, self.missing))
            given, variable = list(map(str.strip, given)), getattr(y, "name", None)
            if len(given) == len(X) and labels_are_too_few(given, self.codebook, variable):
                return self._fit_codebook(X, given, variable)
        methods = [self.method]
        if self.method == "auto":
            methods = [*AUTO, *(PRETRAINED if self._embeds else ())]
        elif self._embeds and self.method not in ("knn", *PRETRAINED):
            raise LectError(
                f"{self.method} takes no embeddings. Leave out <<method>>, or choose stacked, "
                "embeddings or knn."
            )
        study = self._select(X, y, groups, times, sample_weight, methods, scored=scored)
        self._adopt(study.corpus, study.build(), evaluate_study(study))
        self.decision_ = study.chosen()[-1].decision
        self._name_classes(_as_given(y, study.corpus))
        return self

    def _fit_codebook(self, texts: Any, given: list[str], variable: str | None) -> Self:
        from lect.classify.embeddings.zero_shot import from_codebook

        self._check_codebook(self.codebook)
        if self.precision is not None or self.recall is not None:
            raise LectError("A <<precision>> or <<recall>> needs labelled texts. Label some more.")
        labels, scorer, evaluation = from_codebook(
            as_texts(texts), given, self.encoder, self.codebook, variable
        )
        self._adopt(None, Fitted.of_embeddings(scorer, len(labels)), evaluation)
        self.labels_ = labels
        self.decision_ = Decision(np.full(len(labels), 1 / len(labels)), np.zeros(len(labels)))
        self._name_classes(labels)
        return self

    def _training_table(
        self,
        data: Any,
        text: str,
        label: str,
        others: list[str | None],
        options: ReadOptions | None,
    ) -> Table:
        return labelled_table(data, text, label, others, options, self.codebook)

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict each text's label.

        Args:
            X: A list or series of texts.

        Returns:
            An array of labels, with None where the radius method finds no neighbour.

        Example::

            model.predict(["We will cut taxes."])
        """
        labels = self._predict(X)[1]
        found: NDArray[Any] = self.classes_[np.argsort(self._shown)][labels]
        return np.where(labels < 0, np.array(None), found) if (labels < 0).any() else found

    def predict_proba(self, X: Any) -> Floats:
        """Predict calibrated probabilities.

        Args:
            X: A list or series of texts.

        Returns:
            An array with a row for each text and a column for each of `classes_`.

        Example::

            model.predict_proba(["We will cut taxes."])
        """
        return np.ascontiguousarray(self._predict(X)[0][self._shown].T)

    def _predictions(self, texts: Any) -> pl.DataFrame:
        self._check_fitted()
        self._note_if_unvalidated()
        probabilities, labels, flags = self._predict(texts)
        return pl.DataFrame(
            {
                "predicted": pl.Series([None, *self.labels_]).gather(labels + 1),
                **{f"p_{self.labels_[at]}": probabilities[at] for at in self._shown},
                "prediction_note": pl.Series(FLAG_NOTES).gather(flags),
            }
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Score in the way that scikit-learn's searches expect.

        Args:
            X: A list or series of texts.
            y: Their true labels.
            sample_weight: How much each text counts.

        Returns:
            The accuracy.

        Example::

            model.score(held_out["text"], held_out["party"])
        """
        predicted, (truth, known, _) = self._predict(X)[1], self._target.encode(y, self.labels_)
        weights = sample_weights(sample_weight, len(truth)) * (truth != -1)
        return float(np.average(known & (predicted == truth), weights=weights))

    def _test(self, texts: list[str], given: pl.Series, keys: Keys) -> Evaluation:
        with muted():
            unseen = categories(given.filter(codes_among(given, self.labels_) == -2)).names
        labels = [*self.labels_, *unseen]
        truth = codes_among(given, labels).astype(np.int64)
        if not (truth >= 0).any() or (truth[truth >= 0] >= len(self.labels_)).all():
            raise LectError(
                f"No row has one of the model's labels, {listed(self.labels_)}. Check <<label>>, "
                "or use `predict` for unlabelled texts."
            )
        if unseen:
            note(f"The model never saw the label {listed(unseen)}; those rows count as misses.")
        resampler = ClusterBootstrap(keys[truth >= 0], self.seed)
        texts, truth = [texts[at] for at in np.flatnonzero(truth >= 0)], truth[truth >= 0]
        probabilities, predicted, flags = self._predict(texts)
        probabilities = np.pad(probabilities, ((0, len(unseen)), (0, 0)))
        # A model from a codebook has no commonest label of its own.
        usual = 0 * truth + (np.bincount(truth).argmax() if self._is_unvalidated else 0)
        found = Predictions(labels, texts, truth, predicted, probabilities, flags, usual)
        opening = f"On {len(texts):,} labelled texts, with 95% confidence intervals:"
        return evaluate(found, resampler, opening, self.metric)

    @property
    def _is_unvalidated(self) -> bool:
        return bool(self.summary_.get("method") == "codebook")

    def _note_if_unvalidated(self) -> None:
        if self._is_unvalidated:
            note("The model was made from a codebook, and is unvalidated until you `test` it.")

    def _verdict(self, text: str) -> tuple[tuple[int, int], str, dict[str, Any]]:
        self._note_if_unvalidated()
        columns, [labels], [flags] = self._predict([text])
        probabilities = columns[:, 0]
        ranked = np.argsort(-probabilities, kind="stable").tolist()
        label = int(labels) if labels >= 0 else ranked[0]
        rival = next(other for other in ranked if other != label)
        order = "ahead of" if label == ranked[0] else "against"
        headline = (
            f"{quoted(self.labels_[label])} with probability {probabilities[label]:.3f}, {order} "
            f"{quoted(self.labels_[rival])} with {probabilities[rival]:.3f}."
        )
        if flags != NO_EVIDENCE and (positive := self.decision_.positive) is not None:
            needed = self.decision_.threshold
            headline += f" The threshold for {quoted(self.labels_[positive])} is {needed:.3f}."
        elif label != ranked[0]:
            headline += " The model is tuned to find rare labels, so a rarer one needs less."
        if flags == NO_EVIDENCE:
            headline = f"No evidence: the model knows none of this text. The priors say {headline}"
        elif flags:
            headline = f"{headline if labels >= 0 else 'No prediction.'} ({FLAG_NOTES[flags]})"
        facts = {
            "predicted": self.labels_[label] if labels >= 0 else None,
            "rival": self.labels_[rival],
            "probabilities": {self.labels_[at]: float(probabilities[at]) for at in ranked},
            "note": FLAG_NOTES[flags],
        }
        return (label, rival), headline, facts

    def _predict(self, texts: Any) -> tuple[Floats, Ints, Bytes]:
        scores, flags = self._scores(texts)
        probabilities = self.decision_.probabilities(scores, flags)
        return probabilities, self.decision_.labels(probabilities, flags), flags

    def _name_classes(self, values: list[Any]) -> None:
        """`classes_` is sorted, as scikit-learn expects; inside, the commonest class is first."""
        self._shown = np.argsort(values)
        self.classes_ = np.array(values)[self._shown]

    def _select(
        self, X: Any, y: Any, groups: Any, times: Any, weights: Any, methods: Sequence[str] | None,
        dictionary: Any = None, mapping: Mapping[str, object] | None = None,
        is_comparison: bool = False, scored: Any = None,
    ) -> ModelSelection:  # fmt: skip
        check_choice("metric", self.metric, CLASS_METRICS)
        if not self._embeds and set(methods or ()) & set(PRETRAINED):
            raise LectError(
                "That method works through a pretrained encoder. Add <<pretrained=True>>."
            )
        corpus, settings = self._prepare(X, y, groups, times, weights, scored, self.codebook)
        votes = {name: getattr(self, name) for name in ("k", "radius", "distance", "vote")}
        counted = None
        if dictionary is not None:
            from lect.classify.methods.dictionary import DictionaryScores

            counted = DictionaryScores.count(corpus, dictionary, mapping)
        if methods is None:
            methods = COMPARED
            if len(corpus) * corpus.classes > _MOST_CELLS_FOR_SLOW_METHODS:
                methods = COMPARED[:5]
                note(f"Left out {listed(COMPARED[5:])}, slow at this size; <<methods>> adds them.")
        if is_comparison and self._embeds:
            methods = list(dict.fromkeys([*PRETRAINED, *methods]))
        goal, settings = self._goal(corpus), replace(settings, **votes)
        study = ModelSelection(corpus, settings, self._plan(corpus), goal, methods, counted).run()
        if (recurring := corpus.with_copies_apart()) is not None:
            with muted():
                method, plan = study.chosen()[-1].candidate.method, self._plan(recurring)
                study.with_repeats = ModelSelection(recurring, settings, plan, goal, [method]).run()
        return study

    def _goal(self, corpus: TrainingSet) -> Goal:
        wanted = [value for value in (self.precision, self.recall) if value is not None]
        if not wanted and self.positive is None:
            return Goal(self.metric)
        if len(wanted) != 1 or not 0 < wanted[0] <= 1:
            raise LectError("Give either <<precision>> or <<recall>>, as a share from 0 to 1.")
        if self.positive is None and corpus.classes > 2:
            raise LectError("Say with <<positive>> which label the precision or recall is about.")
        positive = 1 if self.positive is None else codes_among([self.positive], corpus.labels)[0]
        if positive < 0:
            raise unknown("label", self.positive, corpus.labels)
        return Goal(self.metric, int(positive), self.precision, self.recall)

    def _store(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        metadata, arrays = super()._store()
        values = self.classes_[np.argsort(self._shown)]
        return {**metadata, "decision": asdict(self.decision_), "classes": values}, arrays

    @classmethod
    def _restore(cls, stored: ModelFile) -> Self:
        model, saved = super()._restore(stored), stored.metadata["decision"]
        classes = len(model.labels_)
        priors, biases = (np.array(saved[n], float).reshape(classes) for n in ("priors", "biases"))
        positive = None if saved["positive"] is None else range(classes)[saved["positive"]]
        tilt, threshold = float(saved["tilt"]), float(saved["threshold"])
        model.decision_ = Decision(priors, biases, tilt, positive, threshold)
        model._name_classes(stored.metadata["classes"])
        stored.require(model.classes_.shape == (classes,), "its classes don't match its labels")
        return model


def _as_given(labels: Any, corpus: TrainingSet) -> list[Any]:
    """Each class as the caller wrote it: numbers and booleans stay what they were."""
    series = as_series(labels)
    if not (series.dtype.is_numeric() or series.dtype == pl.Boolean):
        return corpus.labels
    # A codebook's labels that no row has come last.
    seen = series.gather(corpus.rows[np.unique(corpus.targets, return_index=True)[1]])
    unseen = pl.Series(corpus.labels[len(seen) :], dtype=pl.String)
    if len(unseen) and (
        seen.dtype == pl.Boolean or unseen.cast(seen.dtype, strict=False).has_nulls()
    ):
        return corpus.labels
    return [*seen, *(unseen.cast(seen.dtype) if len(unseen) else ())]


@working("Comparing methods")
@follows_input
def compare_classifiers(
    data: Any,
    text: str = "text",
    label: str = "label",
    *,
    group: str | None = None,
    time: str | None = None,
    methods: Sequence[str] | None = None,
    dictionary: Any = None,
    mapping: Mapping[str, object] | None = None,
    multilabel: bool | None = None,
    options: ReadOptions | None = None,
    **settings: Any,
) -> Evaluation:
    """Rank methods on the same folds, beside the majority baseline.

    Args:
        data: A file, a list of files or a frame.
        text: The column of texts.
        label: The column of labels.
        group: A column whose rows must share a fold, as for `train_text_model`.
        time: A column of dates or years: train on earlier rows and score later ones.
        methods: By default, all that are quick enough for the size of the data.
        dictionary: A `Dictionary`, its file or "vader", to score on the same folds.
        mapping: For each category of the dictionary, its label, if their names differ.
        multilabel: False takes each combination of joined labels as a class.
        options: How to read a file.
        settings: Those of `TextClassifier`.

    Returns:
        The chosen method's evaluation. Its `to_frame()` is the ranking.

    Example::

        print(lect.compare_classifiers("tweets.csv", "text", "stance"))
    """
    for method in methods or ():
        check_choice("method", method, (*METHODS, *PRETRAINED))
    if dictionary is not None:
        from lect.text.dictionary import Dictionary

        dictionary = (
            dictionary if isinstance(dictionary, Dictionary) else Dictionary.load(dictionary)
        )
    data = labelled_table(data, text, label, [named_group(group), time], options)
    if is_multilabel(data, label, multilabel):
        raise LectError(
            "Methods are compared on one label at a time. Give it a column of yes or no."
        )
    columns = labelled_columns(
        data, text, label, group, time, options, OneLabel(), settings.get("missing", ())
    )
    chosen = list(dict.fromkeys(methods)) if methods else None
    study = TextClassifier(**settings)._select(
        *columns[:4], None, chosen, dictionary, mapping, True, columns.scored
    )
    return evaluate_study(study, is_comparison=True)
