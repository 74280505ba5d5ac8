"""Predicting a quantity, such as a left-right score, from texts."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lect.classify.base import TextModel
from lect.classify.methods.candidates import FLAG_NOTES
from lect.classify.methods.fitted import Fitted
from lect.classify.selection.training_variation import curve_factor
from lect.classify.targets import Quantity
from lect.classify.training_set import TrainingSet
from lect.core.arrays import Floats, Ints, Keys
from lect.core.errors import LectError, check_choice
from lect.core.messages import progress
from lect.core.results import format_cell
from lect.io.storage.modelfile import ModelFile
from lect.stats.evaluation import NO_BETTER, Evaluation
from lect.stats.metrics import ClusterBootstrap, Scores, r_squared, regression_draws, score_numbers
from lect.stats.splits import ValidationPlan
from lect.stats.weights import sample_weights

METHODS = ("ridge", "lasso", "elastic-net")
_TRAINING_VARIANCE = 0.3  # as measured by the validity benchmark


@dataclass(frozen=True, repr=False)
class PredictedNumbers:
    """Predictions beside the truth."""

    truth: Floats
    predicted: Floats
    path: Any = None
    """The final featurizer, scorer and penalty path, unless the predictions come from a test."""


def _inner_scores(
    corpus: TrainingSet, plan: ValidationPlan, inner: list[tuple[Ints, Floats]]
) -> tuple[Scores, float] | None:
    """The inner folds' scores, and the factor that carries their learning curve on."""
    rows, predicted = map(np.concatenate, zip(*inner, strict=True))
    if not len(rows):
        return None
    return score_numbers(corpus.targets[rows], predicted, corpus.resampler(rows, 0)), curve_factor(
        corpus, plan
    )


def _stretched(scores: Scores, inner: Scores, factor: float) -> Scores:
    """Intervals that reach toward the final model, which has more rows than a fold's."""
    overall = {}
    for name, found in scores.overall.items():
        gain = factor * float(np.nan_to_num(found.value - inner.overall[name].value))
        if name == "correlation":
            # Each pair of rows counts twice in it, once as training and once as test.
            wider = (2 / (1 + _TRAINING_VARIANCE)) ** 0.5
            low, high = (
                found.value + wider * (end - found.value) for end in (found.low, found.high)
            )
            overall[name] = replace(found, low=max(low, -1), high=min(high + max(gain, 0), 1))
        else:
            overall[name] = replace(found, low=max(found.low + min(gain, 0), 0))
    return Scores(overall)


def _evaluate(
    found: PredictedNumbers,
    means: Floats,
    resampler: ClusterBootstrap,
    opening: str,
    inner: tuple[Scores, float] | None = None,
    **facts: Any,
) -> Evaluation:
    """Errors beside those of always guessing the training rows' `means`."""
    ours, theirs = (regression_draws(found.truth, y, resampler) for y in (found.predicted, means))
    scores, baseline = score_numbers(found.truth, found.predicted, resampler), theirs["rmse"][0]
    if inner is not None:
        scores = _stretched(scores, *inner)
    warnings = []
    if resampler.interval(theirs["rmse"] - ours["rmse"]).low <= 0:
        warnings.append(NO_BETTER)
    return Evaluation(
        [
            opening,
            f"  RMSE {scores.overall['rmse']}; always guessing the mean gives "
            f"{format_cell(baseline)}",
        ],
        scores,
        {"rmse": baseline},
        {**facts, "rows_scored": len(means)},
        warnings,
        {"": scores.to_frame()},
        held_out=found,
    )


@dataclass(eq=False, repr=False)
class TextRegressor(TextModel):
    """Learns a number from texts by penalised least squares, scored by nested cross-validation.

    The other settings are those of `TextClassifier`.

    Args:
        method: 'ridge', 'lasso', 'elastic-net', or 'auto' for the better of the first two.

    Example::

        model = lect.TextRegressor().fit_table("manifestos.csv", "text", "left_right")
    """

    role = "regressor"
    kind = "text-regressor"
    _target = Quantity()

    def _fit(
        self, X: Any, y: Any, groups: Any, times: Any, sample_weight: Any, scored: Any = None
    ) -> Self:
        from lect.classify.methods.penalized import fit_trials

        check_choice("method for numeric labels", self.method, ("auto", *METHODS))
        corpus, settings = self._prepare(X, y, groups, times, sample_weight, scored)
        plan = self._plan(corpus)
        methods = METHODS[:2] if self.method == "auto" else (self.method,)
        with progress("Training", len(methods)) as advance:
            fits = {m: fit_trials(corpus, settings, m, plan.all_trials, advance) for m in methods}
        *tested, final = (
            min(rivals, key=lambda f: f.error) for rivals in zip(*fits.values(), strict=True)
        )
        method = next(name for name, found in fits.items() if found[-1] is final)
        assert final.model is not None
        fitted, facts = Fitted(*final.model[:2]), {}
        rows = np.concatenate([fit.test.rows for fit in tested])
        predicted = np.concatenate([fit.test.scores[0, 0] for fit in tested])
        inner = [(fit.inner.rows, fit.inner.scores[0, 0]) for fit in tested]
        if corpus.embedded is not None:
            from lect.classify.embeddings.regression import stack_numbers

            predicted, inner, fitted = stack_numbers(corpus, plan.all_trials, [*tested, final])
            facts["encoder"] = corpus.embedded.embedder.name
        stacked = f", stacked with {facts['encoder']}," if facts else ""
        means = [np.full(trial.test.sum(), corpus.mean(trial.train)) for trial in plan.trials]
        evaluation = _evaluate(
            PredictedNumbers(corpus.targets[rows], predicted, final.model),
            np.concatenate(means),
            corpus.resampler(rows, _TRAINING_VARIANCE),
            f"Trained {method} ({format_cell(final.settings)}){stacked} on {len(corpus):,} texts. "
            f"By {plan.description}, with 95% confidence intervals:",
            _inner_scores(corpus, plan, inner),
            method=method,
            settings=final.settings,
            rows=len(corpus),
            validation=plan.description,
            **facts,
        )
        self.mean_ = corpus.mean()
        self._adopt(corpus, fitted, evaluation)
        return self

    def predict(self, X: Any) -> Floats:
        """Predict each text's number.

        Args:
            X: A list or series of texts.

        Returns:
            An array of numbers, with the training mean for a text with no known word.

        Example::

            model.predict(["We will cut taxes."])
        """
        return self._predictions(X)["predicted"].to_numpy(writable=True)

    def _predictions(self, texts: Any) -> pl.DataFrame:
        scores, flags = self._scores(texts)
        notes = pl.Series(FLAG_NOTES).gather(flags)
        return pl.DataFrame(
            {"predicted": np.where(flags, self.mean_, scores[0]), "prediction_note": notes}
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Score in the way that scikit-learn's searches expect.

        Args:
            X: A list or series of texts.
            y: Their true numbers.
            sample_weight: How much each text counts.

        Returns:
            R², the share of the variance that is explained.

        Example::

            model.score(held_out["text"], held_out["left_right"])
        """
        truth, known, _ = self._target.encode(y)
        weights = sample_weights(sample_weight, len(truth))
        return r_squared(truth[known], self.predict(X)[known], weights[known])

    def _test(self, texts: list[str], given: pl.Series, keys: Keys) -> Evaluation:
        truth, known, _ = self._target.encode(given)
        if not known.any():
            raise LectError("No row has a label. Check <<label>>, or use `predict` instead.")
        texts = [texts[at] for at in np.flatnonzero(known)]
        return _evaluate(
            PredictedNumbers(truth[known], self.predict(texts)),
            np.full(len(texts), self.mean_),
            ClusterBootstrap(keys[known], self.seed),
            f"On {len(texts):,} labelled texts, with 95% confidence intervals:",
        )

    def _verdict(self, text: str) -> tuple[tuple[int, int], str, dict[str, Any]]:
        value, remark = self._predictions([text]).row(0)
        headline = f"Predicted {format_cell(value)}" + (f" ({remark})." if remark else ".")
        return (0, 0), headline, {"predicted": value, "note": remark}

    def _store(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        metadata, arrays = super()._store()
        return {**metadata, "mean": self.mean_}, arrays

    @classmethod
    def _restore(cls, stored: ModelFile) -> Self:
        stored.require(stored.metadata["scorer"]["name"] == "linear", "it isn't linear")
        model = super()._restore(stored)
        model.mean_ = float(stored.metadata["mean"])
        return model
