"""A classifier for texts that may have any number of labels."""

from dataclasses import KW_ONLY, asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lect.classify.base import TextModel
from lect.classify.examples import Examples
from lect.classify.methods.candidates import FLAG_NOTES
from lect.classify.methods.registry import study_methods
from lect.classify.multilabel.evaluation import PredictedSets, evaluate_sets
from lect.classify.multilabel.thresholds import Thresholds, calibrate
from lect.classify.targets import SeveralLabels
from lect.classify.training_set import TrainingSet
from lect.core.arrays import Bools, Bytes, Floats, Keys
from lect.core.errors import LectError, check_choice, listed, quoted
from lect.core.messages import note, progress
from lect.io.columns.cells import categories
from lect.io.columns.label_sets import NO_LABELS, joined_labels, label_matrix
from lect.io.storage.modelfile import ModelFile
from lect.stats.evaluation import Evaluation
from lect.stats.metrics import ClusterBootstrap, metrics_from_tally
from lect.stats.weights import sample_weights

_TRAINING_VARIANCE = 0.5


@dataclass(eq=False, repr=False)
class MultilabelClassifier(TextModel):
    """Learns every label of a tick-all-that-apply variable, each with its own threshold.

    A text's labels are a list, or one text with | or ; between them. The other settings are those
    of `TextClassifier`.

    Args:
        codebook: With `pretrained`: each label's description and examples.

    Example::

        model = lect.MultilabelClassifier().fit_table("answers.csv", "text", "topics")
    """

    role = "classifier"
    kind = "text-multilabel"
    _target = SeveralLabels()

    _: KW_ONLY
    codebook: Any = None

    def _fit(
        self, X: Any, y: Any, groups: Any, times: Any, sample_weight: Any, scored: Any = None
    ) -> Self:
        method = "stacked" if self._embeds else "ensemble"
        check_choice("method for several labels", self.method, ("auto", method))
        corpus, settings = self._prepare(X, y, groups, times, sample_weight, scored, self.codebook)
        plan, truth = self._plan(corpus), corpus.label_sets
        assert truth is not None
        with progress("Training", 1) as advance:
            [candidate] = study_methods(corpus, settings, [method], plan.all_trials, advance)
            rules = [
                calibrate(candidate, inner, truth[inner.rows], corpus.weights_of(inner.rows))
                for inner, _ in candidate.scored
            ]
        tests, probabilities, ticks = [test for _, test in candidate.scored[:-1]], [], []
        for (blend, rule), test in zip(rules, tests, strict=False):
            probabilities.append(
                rule.probabilities(np.einsum("mk,mkn->kn", blend, test.scores), test.flags)
            )
            ticks.append(rule.ticks(probabilities[-1], test.flags))
        assert candidate.build is not None
        (blend, self.decision_), rows = rules[-1], np.concatenate([test.rows for test in tests])
        fitted, texts = candidate.build(blend), [corpus.texts[row] for row in rows.tolist()]
        found = PredictedSets(
            corpus.labels, texts, truth[rows], np.vstack(ticks), np.hstack(probabilities).T,
            (corpus, rows, fitted),
        )  # fmt: skip
        facts: dict[str, Any] = {
            "method": method,
            "rows": len(corpus),
            "validation": plan.description,
        }
        facts["thresholds"] = dict(
            zip(corpus.labels, self.decision_.thresholds.tolist(), strict=True)
        )
        if corpus.embedded is not None:
            facts["encoder"] = corpus.embedded.embedder.name
        opening = (
            f"Trained {method} for {len(corpus):,} texts with any of {corpus.classes} labels. "
            f"By {plan.description}, with 95% confidence intervals:"
        )
        evaluation = evaluate_sets(
            found, corpus.resampler(rows, _TRAINING_VARIANCE), opening, **facts
        )
        tables = {
            title: frame.with_columns(threshold=self.decision_.thresholds)
            for title, frame in evaluation.breakdowns.items()
        }
        self._adopt(corpus, fitted, replace(evaluation, breakdowns=tables))
        self.classes_ = np.array(self.labels_)
        return self

    def _examples_of(self, corpus: TrainingSet, examples: Examples) -> Examples:
        assert corpus.label_sets is not None
        sets = categories(joined_labels(corpus.label_sets, corpus.labels), exact=True)
        return replace(examples, targets=sets.codes.astype(np.int64), names=sets.names)

    def _given_examples(self, texts: list[str], labels: pl.Series) -> Examples:
        sets = categories(labels, exact=True)
        known = np.flatnonzero(sets.codes >= 0)
        kept = [texts[at] for at in known.tolist()]
        return Examples(kept, sets.codes[known], self.fitted_.featurizer, names=sets.names)

    def _predict(self, texts: Any) -> tuple[Floats, Bools, Bytes]:
        scores, flags = self._scores(texts)
        probabilities = self.decision_.probabilities(scores, flags)
        return probabilities, self.decision_.ticks(probabilities, flags), flags

    def predict(self, X: Any) -> Bools:
        """Predict which labels each text has.

        Args:
            X: A list or series of texts.

        Returns:
            True or false, with a row for each text and a column for each of `classes_`.

        Example::

            model.predict(["Clinics are closing and prices are up."])
        """
        return self._predict(X)[1]

    def predict_proba(self, X: Any) -> Floats:
        """Predict each label's calibrated probability.

        Args:
            X: A list or series of texts.

        Returns:
            An array with a row for each text and a column for each of `classes_`.

        Example::

            model.predict_proba(["Clinics are closing and prices are up."])
        """
        return np.ascontiguousarray(self._predict(X)[0].T)

    def _predictions(self, texts: Any) -> pl.DataFrame:
        probabilities, ticks, flags = self._predict(texts)
        shares = {f"p_{label}": row for label, row in zip(self.labels_, probabilities, strict=True)}
        notes = pl.Series(FLAG_NOTES).gather(flags)
        return pl.DataFrame(
            {"predicted": joined_labels(ticks, self.labels_), **shares, "prediction_note": notes}
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Score in the way that scikit-learn's searches expect.

        Args:
            X: A list or series of texts.
            y: Their true labels.
            sample_weight: How much each text counts.

        Returns:
            Macro-F1.

        Example::

            model.score(held_out["text"], held_out["topics"])
        """
        truth, coded, _ = self._target.encode(y, self.labels_)
        truth, predicted = truth[:, : len(self.labels_)], self.predict(X)
        weights = sample_weights(sample_weight, len(truth)) * coded
        tally = np.stack([weights @ part for part in (truth & predicted, truth, predicted)])
        return float(metrics_from_tally(tally)["macro_f1"])

    def _test(self, texts: list[str], given: pl.Series, keys: Keys) -> Evaluation:
        truth, coded, labels = label_matrix(given, self.labels_)
        if not truth[:, : len(self.labels_)].any():
            raise LectError(
                f"No row has one of the model's labels, {listed(self.labels_)}. Check <<label>>."
            )
        if unseen := labels[len(self.labels_) :]:
            note(f"The model never saw the label {listed(unseen)}; those count as misses.")
        texts = [texts[at] for at in np.flatnonzero(coded)]
        probabilities, ticks, _ = self._predict(texts)
        padding = ((0, 0), (0, len(unseen)))
        found = PredictedSets(
            labels, texts, truth[coded], np.pad(ticks, padding), np.pad(probabilities.T, padding)
        )
        opening = f"On {len(texts):,} labelled texts, with 95% confidence intervals:"
        return evaluate_sets(found, ClusterBootstrap(keys[coded], self.seed), opening)

    def _verdict(self, text: str) -> tuple[tuple[int, int], str, dict[str, Any]]:
        columns, ticks, [flags] = self._predict([text])
        probabilities, thresholds = columns[:, 0], self.decision_.thresholds
        ranked = np.lexsort((-probabilities, ~ticks[0])).tolist()
        parts = [
            f"{quoted(self.labels_[at])} has probability {probabilities[at]:.3f}, and needs "
            f"{thresholds[at]:.3f}"
            for at in ranked[: max(ticks.sum(), 1)]
        ]
        headline = "No label applies: " * (not ticks.any()) + "; ".join(parts)
        headline += f". The words are those for {quoted(self.labels_[ranked[0]])}."
        facts = {
            "predicted": joined_labels(ticks, self.labels_)[0] or NO_LABELS,
            "labels": [self.labels_[at] for at in ranked if ticks[0, at]],
            "explained": self.labels_[ranked[0]],
            "probabilities": {self.labels_[at]: float(probabilities[at]) for at in ranked},
            "thresholds": dict(zip(self.labels_, thresholds.tolist(), strict=True)),
            "note": FLAG_NOTES[flags],
        }
        return (ranked[0], ranked[0]), headline, facts

    def _store(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        metadata, arrays = super()._store()
        return {**metadata, "decision": asdict(self.decision_)}, arrays

    @classmethod
    def _restore(cls, stored: ModelFile) -> Self:
        stored.require(stored.metadata["scorer"]["name"] == "linear", "it isn't linear")
        model, saved = super()._restore(stored), stored.metadata["decision"]
        shaped = {
            name: np.array(values, float).reshape(len(model.labels_))
            for name, values in saved.items()
        }
        model.decision_, model.classes_ = Thresholds(**shaped), np.array(model.labels_)
        return model
