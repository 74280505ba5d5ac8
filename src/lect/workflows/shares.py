"""What share of a corpus has each label: prediction-powered inference."""

from collections.abc import Sequence
from typing import Any

from lect.core.errors import LectError
from lect.core.estimator import DEFAULT_SEED
from lect.core.messages import collect_notes, working
from lect.core.results import follows_input
from lect.inference.groups import crossed_groups
from lect.inference.precision import check_margin
from lect.inference.shares import Shares, shares_of
from lect.io import ReadOptions
from lect.workflows.labelled_corpus import SampleDesign


@working("Estimating shares")
@follows_input
def estimate_shares(
    data: Any,
    text: str = "text",
    label: str = "label",
    *,
    predicted: str | None = None,
    by: str | Sequence[str] | None = None,
    period: str | None = None,
    weight: str | None = None,
    survey_weight: str | None = None,
    group: str | None = None,
    labels: Any = None,
    missing: Sequence[str] = (),
    multilabel: bool | None = None,
    margin: float | None = None,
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
        predicted: In place of the texts, your own predictions for every row: a column of labels
            or of one label's probability, or a column for each label, as 'p_*'. Their model must
            not have learned from the sample.
        by: A column of groups or dates to give shares for, or several to cross.
        period: If `by` holds dates: 'year', 'quarter', 'month', 'week' or 'day'.
        weight: The column of sampling weights, one over each labelled row's chance of being drawn.
            By default `sampling_weight`, if there is one.
        survey_weight: A column that says how much each row counts, labelled or not.
        group: A column, such as the document, whose rows were drawn for labelling together. By
            default it is found where the sample plainly comes in clusters; 'none' is none.
        labels: The labelled sample as a table or coding round of its own, whose rows are found by
            an id or by their text. Several codes of one text count once.
        missing: Labels that mean unlabelled, such as R's 'NA'. By default only a blank does.
        multilabel: Whether a text may have several labels.
        margin: Say how many labels it would take to know every share to within this, such as 0.02.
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
    columns = [by] if isinstance(by, str) else list(by or ())
    if period is not None and not columns:
        raise LectError("<<period>> needs a column of dates. Name it with <<by>>.")
    check_margin(margin)
    design = SampleDesign(
        text=text, label=label, predicted=predicted, weight=weight, survey_weight=survey_weight,
        group=group, labels=labels, missing=missing, multilabel=multilabel, method=method,
        pretrained=pretrained, encoder=encoder, codebook=codebook, seed=seed, options=options,
    )  # fmt: skip
    with collect_notes() as notes:
        table, sample = design.sample(*design.tables(data, columns), columns)
        groups = crossed_groups(list(map(table.column, columns)), period, len(sample.rows))
        predictions, difference = design.predictions(table, sample, groups)
        by = " and ".join(columns) or None
        return shares_of(table.source, sample, predictions, difference, groups, by, margin, notes)
