"""A regression whose outcome or regressor is labelled for only a sample of a corpus."""

from dataclasses import replace
from typing import Any

import polars as pl

from lect.core.errors import LectError, check_choice, quoted
from lect.core.messages import collect_notes, muted, working
from lect.core.results import follows_input
from lect.inference.labelled_sample import SEVERAL
from lect.inference.precision import check_margin
from lect.inference.predictions import holds_fractions
from lect.inference.regression import LabelRegression
from lect.inference.regression_result import CorrectedRegression
from lect.io import Table
from lect.io.columns.cells import as_text
from lect.io.columns.numbers import looks_numeric
from lect.io.roles import cluster_column
from lect.stats.coded_items import stacked_codes
from lect.stats.regression.formula import Formula
from lect.stats.regression.glm import FAMILIES
from lect.workflows.labelled_corpus import Design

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
        design = Design(text=text, label=label, **settings)
        table, apart = design.tables(data, ())
        name = table.match(label) or label
        shell = table.with_frame(table.frame.with_columns(pl.lit(None).alias(name)))
        unused = [text, design.predicted, design.weight, design.survey_weight, design.group]
        parsed = Formula.parse(formula, shell, [table.match(n) for n in unused if n])
        columns = {*parsed.predictors, *parsed.outcome.columns.values()}
        if name not in columns or table.match(design.predicted or "") in columns:
            raise LectError(
                f"Write the formula with {quoted(name)}, as if every row had its true label. "
                "lect brings in the predictions itself."
            )
        if design.group is None:
            design = replace(design, group=cluster_column(table, None, columns))
        numeric = _is_quantity(table, table if apart is None else apart, design)
        table, sample = design.sample(table, apart, sorted(columns - {name}), numeric)
        if sample.kind == SEVERAL:
            raise LectError(
                "A regression takes one label at a time. Give it a column of yes or no."
            )
        model = LabelRegression(table, parsed, name, sample)
        predictions, difference = design.predictions(table, sample, covariates=model.data)
        fits = model.fit(predictions, family, power)
    agreement = predictions.agreement(sample), predictions.sentence(sample)
    return CorrectedRegression(formula, fits, *agreement, difference, margin, notes)


def _is_quantity(table: Table, coded: Table, design: Design) -> bool:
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
