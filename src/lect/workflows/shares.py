"""What share of a corpus has each label: cross-fitted prediction-powered inference."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from lect.classify.classifier import TextClassifier
from lect.core.arrays import Bools, Floats, Ints
from lect.core.errors import LectError, listed, quoted
from lect.core.estimator import DEFAULT_SEED
from lect.core.hashing import mix, text_keys
from lect.core.messages import collect_notes, muted, note, progress, working
from lect.core.parameters import worded
from lect.core.results import Result, follows_input
from lect.inference.groups import group_rows
from lect.inference.labelled_sample import LabelledSample, read_labels
from lect.inference.prevalence import corrected_shares, plainest_difference, power_tuning
from lect.io import ReadOptions, as_table
from lect.io.columns.cells import Categories
from lect.runtime.parallel import map_shards
from lect.text.ngrams import count_and_learn
from lect.text.units import FeatureOptions

FOLDS = 5
_FEW_LABELS = 10
_WORDS_COMPARED = 500


@dataclass(frozen=True, repr=False)
class Shares(Result):
    """Each label's share of the corpus, with a 95% interval unless the sample isn't random."""

    source: str
    overall: pl.DataFrame
    """label, estimate, low, high; the `naive` share of predictions; and the share in the sample
    alone, as labelled_only, labelled_low and labelled_high."""
    groups: pl.DataFrame
    """The same for each group, with its rows and labelled rows. Empty without `by`."""
    by: str | None
    rows: int
    labelled: int
    effective_labels: float
    """How many labels alone would be as precise."""
    difference: str | None
    """How the labelled rows differ from the rest, if they plainly do."""
    notes: list[str]

    def main_table(self) -> pl.DataFrame:
        return self.groups if self.by else self.overall

    def to_dict(self) -> dict[str, Any]:
        return {
            "shares": self.overall,
            "groups": self.groups,
            "rows": self.rows,
            "labelled": self.labelled,
            "effective_labels": self.effective_labels,
            "random_sample": self.difference is None,
            "difference": self.difference,
        }

    def summary(self) -> list[str]:
        opening = f"Shares of {self.rows:,} texts, {self.labelled:,} of them labelled"
        if self.difference:
            return [
                f"{opening}.",
                f"The labelled rows are no random sample: {self.difference}. So there is no "
                "interval, and the estimates may be far off. Draw rows to label with "
                + worded("`lect classify sample`, or give their sampling weights with <<weight>>."),
            ]
        sentences = [f"{opening}, with 95% intervals."]
        if self.labelled < self.rows:
            sentences.append(
                f"With the classifier's help, they are worth about {self.effective_labels:,.0f} "
                "labels. The naive count of its predictions is biased: don't publish it."
            )
        return sentences

    def tables(self) -> dict[str, pl.DataFrame]:
        groups = self.groups
        if self.by and self.overall.height == 2:  # the commoner label mirrors the rarer
            groups = groups.filter(pl.col("label") == self.overall.sort("estimate")["label"][0])
        return {"": _readable(self.overall), f"By {self.by}": _readable(groups)}


@working("Estimating shares")
@follows_input
def estimate_shares(
    data: Any,
    text: str = "text",
    label: str = "label",
    *,
    by: str | None = None,
    period: str | None = None,
    weight: str | None = None,
    labels: Any = None,
    missing: Sequence[str] = (),
    method: str = "auto",
    seed: int = DEFAULT_SEED,
    options: ReadOptions | None = None,
) -> Shares:
    """Estimate each label's share of a corpus, of which a random sample is labelled.

    A classifier predicts every text, and the labelled rows correct its errors. A poor classifier
    costs precision, not validity.

    Args:
        data: A file's path or a data frame with the whole corpus.
        text: The column of texts.
        label: The column of labels, blank outside the sample.
        by: A column of groups or dates to give shares for.
        period: If `by` holds dates: 'year', 'quarter', 'month', 'week' or 'day'.
        weight: The column of sampling weights, one over each labelled row's chance of being drawn.
            By default `sampling_weight`, if there is one.
        labels: The labelled sample as a table of its own, whose rows are found by their text, or
            without texts by an id column.
        missing: Labels that mean unlabelled, such as R's 'NA'. By default only a blank does.
        method: The method of `TextClassifier`.
        seed: The seed of every random choice.
        options: How to read the corpus's file.

    Returns:
        Each label's share with its 95% confidence interval, overall and by group.

    Example::

        print(lect.estimate_shares("tweets.csv", labels="to_label.xlsx", by="party"))
    """
    if period is not None and by is None:
        raise LectError("<<period>> needs a column of dates. Name it with <<by>>.")
    with collect_notes() as notes:
        table = as_table(data, [text, by, *([label, weight] if labels is None else [])], options)
        # Folds go by a text's hash, which its spacing and composed accents shouldn't change.
        texts = [" ".join(unicodedata.normalize("NFC", cell).split()) for cell in table.texts(text)]
        apart = None if labels is None else as_table(labels, [text, label, weight])
        sample = read_labels(table, text, label, weight, apart, by, missing)
        groups = None if by is None else group_rows(table.column(by), period, len(sample.rows))
        classifier = TextClassifier(method, folds=3, seed=seed)
        probabilities, predicted = _cross_fit(classifier, texts, sample)
        truth = np.eye(len(sample.names))[sample.codes]
        power = power_tuning(truth, probabilities[sample.rows], sample.weights)
        difference = _difference(texts, probabilities, groups, sample)

        def shares_in(rows: Ints, inside: Ints) -> pl.DataFrame:
            found = np.full((2, 3, len(sample.names)), np.nan)
            for position, factor in enumerate((power, 0.0) if len(inside) else ()):
                guessed = factor * probabilities[sample.rows[inside]]
                mean = factor * probabilities[rows].mean(axis=0)
                weights = sample.weights[inside]
                found[position] = corrected_shares(truth[inside], guessed, weights, mean, len(rows))
            if difference:
                found[:, 1:] = np.nan
            columns = {
                "label": sample.names,
                **dict(zip(("estimate", "low", "high"), found[0], strict=True)),
                "naive": np.bincount(predicted[rows], minlength=len(sample.names)) / len(rows),
                **dict(
                    zip(("labelled_only", "labelled_low", "labelled_high"), found[1], strict=True)
                ),
            }
            return pl.DataFrame(columns).fill_nan(None)

        overall = shares_in(np.arange(len(texts)), np.arange(len(sample.rows)))
        parts = []
        if groups is not None:
            members = zip(_members(groups), _members(groups, sample.rows), strict=True)
            for name, (rows, inside) in zip(groups.names, members, strict=True):
                sizes = {"rows": pl.lit(len(rows)), "labelled": pl.lit(len(inside))}
                parts.append(
                    shares_in(rows, inside).select(pl.lit(name).alias("group"), pl.all(), **sizes)
                )
            if few := [part["group"][0] for part in parts if part["labelled"][0] < _FEW_LABELS]:
                note(
                    f"{listed(few)} has under {_FEW_LABELS} labelled rows, so its shares are vague "
                    "or missing. A sample drawn with <<by>> comes from all groups alike."
                )
    variances = [
        np.cov((truth - factor * probabilities[sample.rows]).T, aweights=sample.weights**2).trace()
        for factor in (0.0, power)
    ]
    # A sample's variance goes with 1 / labelled - 1 / rows.
    left = variances[1] / variances[0]
    effective = 1 / (left / len(truth) + (1 - left) / len(texts))
    by_group = pl.concat(parts) if parts else pl.DataFrame()
    return Shares(
        table.source,
        overall,
        by_group,
        by,
        len(texts),
        len(truth),
        float(effective),
        difference,
        notes,
    )


def _members(groups: Categories, rows: Any = slice(None)) -> list[Ints]:
    """For each group, the positions among `rows` that belong to it."""
    codes = groups.codes[rows]
    sizes = np.bincount(codes, minlength=len(groups.names))
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(sizes)[:-1])


def _cross_fit(
    classifier: TextClassifier, texts: list[str], sample: LabelledSample
) -> tuple[Floats, Ints]:
    """Every row's probabilities and label, from a model that saw no label of the row's fold.

    Unlabelled rows have folds too, and folds depend on the text alone. So a row's prediction is
    the same whether or not it was drawn, and the sample's errors are a fair sample of all errors.
    """
    folds = mix(text_keys(texts), classifier.seed + 1_000) % np.uint64(FOLDS)
    members = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    labelled = [texts[row] for row in sample.rows.tolist()]
    shared = (classifier, labelled, sample.codes, len(sample.names))
    jobs = (
        (folds[sample.rows] != folds[rows[0]], [texts[r] for r in rows.tolist()])
        for rows in members
    )
    probabilities, predicted = (
        np.zeros((len(texts), len(sample.names))),
        np.zeros(len(texts), np.int64),
    )
    with progress("Training and predicting", len(members)) as advance:
        for rows, found in zip(members, map_shards(_predict_fold, shared, jobs), strict=True):
            probabilities[rows], predicted[rows] = found
            advance()
    return probabilities, predicted


def _predict_fold(
    shared: tuple[TextClassifier, list[str], Ints, int],
    job: tuple[Bools, list[str]],
) -> tuple[Floats, Ints]:
    (template, labelled, codes, classes), (training, texts) = shared, job
    examples, counts = (
        [labelled[at] for at in np.flatnonzero(training)],
        np.bincount(codes[training], minlength=classes),
    )
    if np.count_nonzero(counts) < 2 or len(set(examples)) < 2:
        priors = (counts + 0.01) / (counts + 0.01).sum()
        return np.tile(priors, (len(texts), 1)), np.full(len(texts), counts.argmax())
    with muted():
        model = TextClassifier(**template.get_params()).fit(examples, codes[training])
        frame = model.predict_frame(texts)
    probabilities = np.zeros((len(texts), classes))
    probabilities[:, model.classes_] = frame.select(
        f"p_{code}" for code in model.classes_
    ).to_numpy()
    return probabilities, frame["predicted"].cast(pl.Int64).fill_null(
        int(counts.argmax())
    ).to_numpy()


def _difference(
    texts: list[str], probabilities: Floats, groups: Categories | None, sample: LabelledSample
) -> str | None:
    """How the labelled rows plainly differ: in predicted labels, length, groups or words."""
    from scipy import sparse

    if sample.targeted:
        return "the coding round put the classifier's least certain texts first"
    counts, vocabulary = count_and_learn(texts, FeatureOptions((1, 1), None), 1, _WORDS_COMPARED)
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    limits = np.unique(np.quantile(lengths, [0.2, 0.5, 0.8]).astype(np.int64))
    blocks = [probabilities, lengths[:, None] > limits, counts.to_scipy() > 0]
    traits = [
        *(f"look like {quoted(name)}" for name in sample.names),
        *(f"are longer than {limit:,} characters" for limit in limits),
        *(f"contain {quoted(word)}" for word in vocabulary.names()),
    ]
    if groups is not None:
        blocks.append(sparse.identity(len(groups.names), format="csr")[groups.codes])
        traits += [f"are in {quoted(name)}" for name in groups.names]
    matrix = sparse.hstack([sparse.csr_matrix(block, dtype=np.float64) for block in blocks], "csr")
    found = plainest_difference(matrix, sample.rows, sample.weights)
    if found is None:
        return None
    return f"{found[1]:.1%} of them {traits[found[0]]}, against {found[2]:.1%} of all rows"


def _readable(shares: pl.DataFrame) -> pl.DataFrame:
    def percent(value: float | None, low: float | None = None, high: float | None = None) -> str:
        shown = "" if value is None else f"{value:.1%}"
        return shown if low is None else f"{shown} ({low:.1%} to {high:.1%})"

    if shares.is_empty():
        return shares
    columns = {
        "share": ("estimate", "low", "high"),
        "labelled rows alone": ("labelled_only", "labelled_low", "labelled_high"),
        "naive count": ("naive",),
    }
    return shares.select(pl.col("^(group|label|rows|labelled)$")).with_columns(
        pl.Series(title, [percent(*row) for row in shares.select(names).iter_rows()])
        for title, names in columns.items()
    )
