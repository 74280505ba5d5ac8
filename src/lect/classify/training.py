"""Whether labels are classes or quantities, and training the model that suits them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lect.classify.base import TextModel
from lect.classify.classifier import TextClassifier
from lect.classify.labelled_texts import labelled_table
from lect.classify.regressor import METHODS, TextRegressor
from lect.core.errors import LectError, listed, quoted
from lect.core.messages import muted, note
from lect.core.results import follows_input
from lect.io import ReadOptions, Table
from lect.io.columns.cells import as_text
from lect.io.columns.numbers import holds_codes, looks_numeric, numbers
from lect.io.roles import named_group
from lect.stats.coded_items import stacked_codes


@follows_input
def train_text_model(
    data: Any,
    text: str = "text",
    label: str = "label",
    *,
    group: str | None = None,
    time: str | None = None,
    numeric: bool | None = None,
    options: ReadOptions | None = None,
    **settings: Any,
) -> TextModel:
    """Train a classifier or, if the labels are quantities, a regressor.

    Args:
        data: A file, a list of files or a frame.
        text: The column of texts.
        label: The column of labels, or a column for each coder, as 'ann,bo'. Several codes of one
            text, as in a coding round, count once.
        group: A column, such as the author, whose rows must share a fold. By default it is a
            repeating id, if there is one; 'none' is none.
        time: A column of dates or years: train on earlier rows and score later ones.
        numeric: Whether the labels are quantities. By default they are if they are numbers with
            fractions, or too varied to be classes.
        options: How to read files.
        settings: Those of `TextClassifier`.

    Returns:
        A fitted `TextClassifier` or `TextRegressor`.

    Example::

        model = lect.train_text_model("manifestos.csv", "text", "left_right")
    """
    has_codebook = settings.get("codebook") is not None
    table = labelled_table(data, text, label, [named_group(group), time], options, has_codebook)
    classifier = TextClassifier()
    defaults, shared = classifier.get_params(), TextRegressor().get_params()
    model: TextModel = classifier.set_params(**settings)
    if numeric is None and not has_codebook:
        numeric = _holds_quantities(stacked_codes(table, label), label, model.method, model.missing)
    if numeric:
        if odd := [
            n
            for n, value in settings.items()
            if n not in shared
            and value is not defaults[n]
            and (n == "codebook" or value != defaults[n])
        ]:
            raise LectError(f"Numeric labels take no <<{odd[0]}>>. Give <<numeric=False>>.")
        model = TextRegressor(**{name: getattr(classifier, name) for name in shared})
    return model.fit_table(table, text, label, group, time)


def _holds_quantities(table: Table, label: str, method: str, missing: Sequence[str]) -> bool:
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
                "aside with <<missing>>; if the numbers name classes, give <<numeric=False>>."
            )
        if not is_number.all() or holds_codes(cells, table.conventions):
            return False
        values = np.unique(numbers(table.labels(label, missing), table.conventions))
    values = values[~np.isnan(values)]
    varied = len(values) > 20 and (method != "auto" or 10 * len(values) > len(cells))
    if varied or (values % 1).any():
        note(
            "The labels look like quantities, so the model predicts a number; <<numeric=False>> "
            "won't."
        )
        return True
    note(
        f"The labels are taken as {len(values)} classes. If they are quantities, add "
        "<<numeric=True>>."
    )
    return False
