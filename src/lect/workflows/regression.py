"""A regression whose outcome or regressor is labelled for only a sample of a corpus."""

from dataclasses import replace
from typing import Any

import polars as pl

from lect.core.errors import LectError, check_choice, listed, quoted
from lect.core.messages import collect_notes, muted, working
from lect.core.results import follows_input
from lect.inference.precision import check_margin
from lect.inference.predictions import holds_fractions
from lect.inference.regression import LabelRegression
from lect.inference.regression_result import CorrectedRegression
from lect.io import Table
from lect.io.columns.cells import as_text
from lect.io.columns.label_sets import label_matrix
from lect.io.columns.numbers import looks_numeric
from lect.io.roles import cluster_column
from lect.stats.coded_items import is_multilabel, one_set_per_item, stacked_codes
from lect.stats.regression.formula import Formula
from lect.stats.regression.glm import FAMILIES
from lect.workflows.labelled_corpus import SampleDesign

_MOST_NUMBERED_CLASSES = 10


@working("Fitting the regression")
@follows_input
def regress_labels(
    data: Any,
    formula: str,
    text: str = "text",
    label: str = "label",
    *,
    family: str | None = None,
    margin: float | None = None,
    power: float | None = None,
    **settings: Any,
) -> CorrectedRegression:
    """Fit a regression in which one variable is predicted, and labelled for a random sample.

    The labelled rows correct the predictions' errors, so poor ones cost precision, not validity.

    Args:
        data: A file or frame with the whole corpus.
        formula: As for `regress_table`, with `label`'s name as the outcome or among the terms.
        text: The column of texts, unless `predicted` is given.
        label: The column of labels, blank outside the sample.
        family: 'linear' or 'logistic'; by default logistic if the outcome has two values.
        margin: Say how many labels it would take to know every slope to within this.
        power: How far to rely on the predictions, from 0 to 1. By default it is tuned.
        settings: Those of `estimate_shares`, such as `predicted`, `labels` and `survey_weight`.
            `group` names clusters: by default a repeating id or document; 'none' is none.

    Returns:
        The corrected coefficients, beside the naive ones and those of the labelled rows alone.

    Example::

        print(lect.regress_labels("posts.csv", "uncivil ~ party + age", label="uncivil"))
    """
    if family is not None:
        check_choice("family", family, FAMILIES)
    if power is not None and not 0 <= power <= 1:
        raise LectError(f"<<power>> is from 0 to 1, not {power}.")
    check_margin(margin)
    with collect_notes() as notes:
        design = SampleDesign(text=text, label=label, **settings)
        table, apart = design.tables(data, ())
        name = table.match(label) or label
        ticked = _tickable(table if apart is None else apart, design)
        added = (pl.lit(None).alias(n) for n in (name, *ticked) if n == name or not table.match(n))
        shell = table.with_frame(table.frame.with_columns(added))
        unused = [text, design.predicted, design.weight, design.survey_weight, design.group]
        parsed = Formula.parse(
            formula, shell, [table.match(n) for n in unused if n and table.match(n) != name]
        )
        columns = {*parsed.predictors, *parsed.outcome.columns.values()}
        if ticked:
            used = [n for n in ticked if n in columns and not table.match(n)]
            if len(used) != 1:
                raise LectError(
                    f"Texts have several labels, so write the formula with one of {listed(ticked)}"
                    ", as if it were a column of 1 and 0. No real column may have its name."
                )
            name = used[0]
        if name not in columns or table.match(design.predicted or "") in columns - {name}:
            raise LectError(
                f"Write the formula with {quoted(name)}, as if every row had its true label. "
                "lect brings in the predictions itself."
            )
        if design.group is None:
            design = replace(design, group=cluster_column(table, None, columns))
        numeric = not ticked and _is_quantity(table, table if apart is None else apart, design)
        table, sample = design.sample(table, apart, sorted(columns - {name}), numeric)
        own = sample.for_label(sample.names.index(name), ["0", "1"]) if ticked else sample
        model = LabelRegression(table, parsed, name, own)
        predictions, difference = design.predictions(table, sample, covariates=model.data)
        if ticked:
            sample, predictions = own, predictions.for_label(sample.names.index(name))
        fits = model.fit(predictions, family, power)
    agreement = predictions.agreement(sample), predictions.sentence(sample)
    return CorrectedRegression(formula, fits, *agreement, difference, margin, notes)


def _tickable(coded: Table, design: SampleDesign) -> list[str]:
    """The labels, if a text may have several."""
    if not is_multilabel(coded, design.label, design.multilabel):
        return []
    with muted():
        merged = one_set_per_item(coded, design.text, design.label, design.missing)
        return label_matrix(merged.column(design.label))[2]


def _is_quantity(table: Table, coded: Table, design: SampleDesign) -> bool:
    """Whether the labels are measurements, or ratings whose predictions fall between them."""
    with muted():
        coded = stacked_codes(coded, design.label)
        distinct = as_text(coded.labels(design.label, design.missing)).drop_nulls().unique()
        if len(distinct) <= 2 or not looks_numeric(distinct).all():
            return False
    between = (
        design.predicted is not None
        and table.match(design.predicted)
        and holds_fractions(table, design.predicted)
    )
    return bool(
        between or len(distinct) > _MOST_NUMBERED_CLASSES or holds_fractions(coded, design.label)
    )
