"""What share of a corpus has each label: cross-fitted prediction-powered inference."""

import os
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from lect.classify.classifier import TextClassifier
from lect.core.arrays import Bools, Floats, Ints
from lect.core.errors import LectError, quoted
from lect.core.estimator import DEFAULT_SEED
from lect.core.hashing import mix, text_keys
from lect.core.messages import collect_notes, muted, progress, working
from lect.core.results import follows_input
from lect.inference.groups import group_rows
from lect.inference.labelled_sample import LabelledSample, read_labels
from lect.inference.prevalence import plainest_difference
from lect.inference.shares import ShareEstimator, Shares
from lect.io import ReadOptions, as_table
from lect.io.columns.cells import Categories, codes_among
from lect.io.roles import named_group
from lect.runtime.parallel import map_shards
from lect.stats.coded_items import one_row_per_item
from lect.text.ngrams import count_and_learn
from lect.text.units import FeatureOptions

FOLDS = 5
_WORDS_COMPARED = 500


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
    survey_weight: str | None = None,
    group: str | None = None,
    labels: Any = None,
    missing: Sequence[str] = (),
    method: str = "auto",
    pretrained: bool = False,
    encoder: Any = None,
    codebook: Any = None,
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
        survey_weight: A column that says how much each row counts, labelled or not.
        group: A column, such as the document, whose rows were drawn for labelling together. By
            default it is found where the sample plainly comes in clusters; 'none' is none.
        labels: The labelled sample as a table or coding round of its own, whose rows are found by
            an id or by their text. Several codes of one text count once.
        missing: Labels that mean unlabelled, such as R's 'NA'. By default only a blank does.
        method: The method of `TextClassifier`.
        pretrained: As for `TextClassifier`. A better classifier narrows the intervals.
        encoder: As for `TextClassifier`.
        codebook: As for `TextClassifier`.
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
        wanted = [text, by, survey_weight, named_group(group)]
        table = as_table(data, [*wanted, *([label, weight] if labels is None else [])], options)
        if labels is None:
            table, apart = one_row_per_item(table, text, label, missing), None
        else:
            apart = one_row_per_item(as_table(labels, [text, label, weight]), text, label, missing)
        # Folds go by a text's hash, which its spacing and composed accents shouldn't change.
        texts = [" ".join(unicodedata.normalize("NFC", cell).split()) for cell in table.texts(text)]
        sample = read_labels(table, text, label, weight, apart, by, missing, survey_weight, group)
        groups = None if by is None else group_rows(table.column(by), period, len(sample.rows))
        if pretrained and encoder is None:  # the folds must agree on one
            from lect.pretrained.defaults import default_encoder

            encoder = default_encoder(texts)
        classifier = TextClassifier(method, folds=3, seed=seed, encoder=encoder, codebook=codebook)
        if isinstance(encoder, str | os.PathLike):
            from lect.pretrained.embeddings import Embedder

            Embedder.choose(encoder, texts)  # downloads it here, where its note is heard
        probabilities, predicted = _cross_fit(classifier, texts, sample)
        difference = _difference(texts, probabilities, groups, sample)
        estimator = ShareEstimator(sample, probabilities, predicted, difference is None)
        by_group = pl.DataFrame() if groups is None else estimator.by_group(groups)
    return Shares(
        table.source, estimator.overall(), by_group, by, len(texts), len(sample.rows),
        estimator.effective_labels(), difference, notes,
    )  # fmt: skip


def _cross_fit(
    classifier: TextClassifier, texts: list[str], sample: LabelledSample
) -> tuple[Floats, Ints]:
    """Every row's probabilities and label, from a model that saw no label of the row's fold.

    Unlabelled rows have folds too, and folds depend on the text or cluster alone. So a row's
    prediction is the same whether or not it was drawn, and the sample's errors are a fair sample.
    """
    keys = text_keys(texts) if sample.clusters is None else sample.clusters
    folds = mix(keys, classifier.seed + 1_000) % np.uint64(FOLDS)
    members = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    labelled = [texts[row] for row in sample.rows.tolist()]
    shared = (classifier, labelled, sample.codes, sample.names)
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
    shared: tuple[TextClassifier, list[str], Ints, list[str]],
    job: tuple[Bools, list[str]],
) -> tuple[Floats, Ints]:
    (template, labelled, codes, names), (training, texts) = shared, job
    classes = len(names)
    examples, counts = (
        [labelled[at] for at in np.flatnonzero(training)],
        np.bincount(codes[training], minlength=classes),
    )
    if np.count_nonzero(counts) < 2 or len(set(examples)) < 2:
        priors = (counts + 0.01) / (counts + 0.01).sum()
        return np.tile(priors, (len(texts), 1)), np.full(len(texts), counts.argmax())
    with muted():
        labels = [names[code] for code in codes[training]]
        model = TextClassifier(**template.get_params()).fit(examples, labels)
        frame = model.predict_frame(texts)
    # A codebook may have labels that the sample lacks.
    places, probabilities = codes_among(model.labels_, names), np.zeros((len(texts), classes))
    found = frame.select(f"p_{label}" for label in model.labels_).to_numpy()
    probabilities[:, places[places >= 0]] = found[:, places >= 0]
    predicted = codes_among(frame["predicted"], names)
    return probabilities, np.where(predicted < 0, probabilities.argmax(axis=1), predicted)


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
    found = plainest_difference(matrix, sample.rows, sample.weights, sample.clusters)
    if found is None:
        return None
    return f"{found[1]:.1%} of them {traits[found[0]]}, against {found[2]:.1%} of all rows"
