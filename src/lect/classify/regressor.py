"""Predicting a quantity, such as a left-right score, from texts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lect.classify.base import TextModel
from lect.classify.explanation import TextExplanation
from lect.classify.methods.candidates import FLAG_NOTES
from lect.classify.selection.cross_validation import plan_for
from lect.core.arrays import Bools, Floats, Keys
from lect.core.errors import LectError, check_choice, listed, quoted
from lect.core.hashing import text_keys
from lect.core.messages import muted, note, progress, working
from lect.core.results import Estimate, Result, estimate_frame, format_cell, with_intervals
from lect.io import ReadOptions, Table
from lect.io.columns.cells import as_text, as_texts
from lect.io.columns.numbers import LARGEST_WEIGHT, holds_codes, looks_numeric, numbers
from lect.io.storage.modelfile import ModelFile
from lect.stats.metrics import ClusterBootstrap, estimate, regression_draws

METHODS = ("ridge", "lasso", "elastic-net")


def holds_quantities(table: Table, label: str, method: str, missing: Sequence[str] = ()) -> bool:
    """Whether labels are measurements: numbers with fractions, or too varied to be classes."""
    if method not in ("auto", *METHODS):
        return False
    with muted():
        cells = as_text(table.labels(label, missing)).drop_nulls()
        distinct = cells.unique().sort()
        if len(distinct) <= 5 or table.variable(cells.name).categories:
            return False
        is_number = looks_numeric(distinct)
        if len(distinct) > 20 and 0.9 * len(distinct) < is_number.sum() < len(distinct):
            raise LectError(
                f"The labels in {quoted(cells.name)} are numbers, except for "
                f"{listed(distinct.filter(~is_number).to_list())}. Correct those, or set them "
                "aside with --missing; if the numbers name classes, give --classes."
            )
        if not is_number.all() or holds_codes(cells, table.conventions):
            return False
        values = np.unique(numbers(table.labels(label, missing), table.conventions))
    values = values[~np.isnan(values)]
    varied = len(values) > 20 and (method != "auto" or 10 * len(values) > len(cells))
    if varied or (values % 1).any():
        note("The labels look like quantities, so the model predicts a number; --classes won't.")
        return True
    note(f"The labels are taken as {len(values)} classes. If they are quantities, add --numeric.")
    return False


@dataclass(frozen=True, repr=False)
class NumberEvaluation(Result):
    """Errors on unseen rows, with 95% intervals, beside those of always guessing the mean."""

    opening: str
    scores: dict[str, Estimate]
    baseline_rmse: float
    warnings: list[str]
    facts: dict[str, Any]
    predictions: tuple[Floats, Floats] | None
    """The true and the predicted values."""
    study: Any = None
    """The final featurizer, scorer and path."""

    def to_frame(self) -> pl.DataFrame:
        return estimate_frame(self.scores)

    def to_dict(self) -> dict[str, Any]:
        return {
            **with_intervals(self.scores),
            "baseline": {"rmse": self.baseline_rmse},
            "warnings": self.warnings,
            **self.facts,
        }

    def summary(self) -> list[str]:
        baseline = f"Always guessing the mean gives an RMSE of {format_cell(self.baseline_rmse)}."
        return [self.opening, baseline, *self.warnings]


def _evaluate(
    truth: Floats, predicted: Floats, means: Floats, groups: Keys, seed: int, opening: str,
    facts: dict[str, Any], study: Any = None,
) -> NumberEvaluation:  # fmt: skip
    resampler = ClusterBootstrap(groups, seed)
    ours, theirs = (regression_draws(truth, guess, resampler) for guess in (predicted, means))
    useless = estimate(theirs["rmse"] - ours["rmse"]).low <= 0
    warnings = ["This model does no better than the baseline, within noise."] * useless
    scores = {name: estimate(draws) for name, draws in ours.items()}
    facts = {**facts, "rows_scored": len(truth)}
    return NumberEvaluation(
        opening, scores, theirs["rmse"][0], warnings, facts, (truth, predicted), study
    )


@dataclass(eq=False, repr=False)
class TextRegressor(TextModel):
    """Learns a number from texts by penalised least squares.

    `method` is 'ridge', 'lasso', 'elastic-net', or 'auto' for the better of the first two. The
    other settings are those of `TextClassifier`. After `fit`, `evaluation_` holds the errors on
    rows that had no part in any choice.
    """

    role = "regressor"
    kind = "text-regressor"

    @working("Training")
    def fit(self, X: Any, y: Any, groups: Any = None, times: Any = None) -> Self:
        from lect.classify.methods.penalized import fit_trials

        check_choice("method for numeric labels", self.method, ("auto", *METHODS))
        corpus, settings = self._prepare(X, y, groups, times)
        plan = plan_for(corpus, self.validation, self.folds, self.repeats)
        methods = METHODS[:2] if self.method == "auto" else (self.method,)
        with progress("Training", len(methods)) as advance:
            fits = {m: fit_trials(corpus, settings, m, plan.all_trials, advance) for m in methods}
        *tested, final = (
            min(rivals, key=lambda f: f.error) for rivals in zip(*fits.values(), strict=True)
        )
        method = next(name for name, found in fits.items() if found[-1] is final)
        assert final.model is not None
        featurizer, scorer, _ = final.model
        rows = np.concatenate([fit.test.rows for fit in tested])
        means = [np.full(t.test.sum(), corpus.targets[t.train].mean()) for t in plan.trials]
        self.evaluation_ = _evaluate(
            corpus.targets[rows],
            np.concatenate([fit.test.scores[0, 0] for fit in tested]),
            np.concatenate(means),
            corpus.groups[rows],
            self.seed,
            f"Trained {method} ({format_cell(final.settings)}) on {len(corpus):,} texts. "
            f"By {plan.description}, with 95% intervals:",
            {
                "method": method,
                "settings": final.settings,
                "rows": len(corpus),
                "validation": plan.description,
            },
            final.model,
        )
        self.mean_ = float(corpus.targets.mean())
        self._adopt(
            corpus, featurizer, scorer, {**self.evaluation_.facts, **self.evaluation_.scores}
        )
        return self

    def predict(self, X: Any) -> Floats:
        """Each text's number; the training mean for a text with no known word."""
        return self.predict_frame(X)["predicted"].to_numpy(writable=True)

    def predict_frame(self, texts: Any) -> pl.DataFrame:
        scores, flags = self._scores(texts)
        notes = pl.Series(FLAG_NOTES).gather(flags)
        return pl.DataFrame(
            {"predicted": np.where(flags, self.mean_, scores[0]), "prediction_note": notes}
        )

    def score(self, X: Any, y: Any) -> float:
        """R², as scikit-learn expects."""
        truth, known = self._known_targets(y)
        return float(1 - np.mean((self.predict(X) - truth)[known] ** 2) / truth[known].var())

    def test(
        self,
        data: Any,
        text: str | None = None,
        label: str | None = None,
        options: ReadOptions | None = None,
    ) -> NumberEvaluation:
        """Score the model on the labelled rows of a file or frame."""
        texts, given = self._test_rows(data, text, label, options)
        truth, known = self._known_targets(given)
        if not known.any():
            raise LectError("No row has a label. Check --label, or use `predict` instead.")
        texts, means = [texts[at] for at in np.flatnonzero(known)], np.full(known.sum(), self.mean_)
        opening = f"On {len(texts):,} labelled texts, with 95% intervals:"
        predicted = self.predict(texts)
        return _evaluate(truth[known], predicted, means, text_keys(texts), self.seed, opening, {})

    def explain(
        self, text: str, data: Any = None, examples: int = 5, options: ReadOptions | None = None
    ) -> TextExplanation:
        """A text's number, the words that raise and lower it, and its nearest labelled texts."""
        [text] = as_texts([text])
        value, remark = self.predict_frame([text]).row(0)
        headline = f"Predicted {format_cell(value)}" + (f" ({remark})." if remark else ".")
        facts = {"predicted": value, "note": remark}
        return self._explanation(text, (0, 0), headline, facts, data, examples, options)

    def _known_targets(self, labels: Any) -> tuple[NDArray[Any], Bools]:
        values = numbers(labels, largest=LARGEST_WEIGHT)
        return values, ~np.isnan(values)

    def _store(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        metadata, arrays = super()._store()
        return {**metadata, "mean": self.mean_}, arrays

    @classmethod
    def _restore(cls, stored: ModelFile) -> Self:
        stored.require(stored.metadata["scorer"]["name"] == "linear", "it isn't linear")
        model = super()._restore(stored)
        model.mean_ = float(stored.metadata["mean"])
        return model
