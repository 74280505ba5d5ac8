"""Whether labels are classes or quantities, and training the model that suits them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lect.classify.base import TextModel
from lect.classify.classifier import TextClassifier
from lect.classify.labelled_texts import labelled_table
from lect.classify.multilabel.classifier import MultilabelClassifier
from lect.classify.regressor import METHODS, TextRegressor
from lect.core.errors import LectError, listed, quoted
from lect.core.messages import muted, note
from lect.core.results import follows_input
from lect.io import ReadOptions, Table
from lect.io.codebook import ANY_OF, read_codebook
from lect.io.columns.cells import as_text
from lect.io.columns.numbers import holds_codes, looks_numeric, numbers
from lect.io.roles import named_group
from lect.io.table import name_key
from lect.stats.coded_items import is_multilabel, stacked_codes


@follows_input
def train_text_model(
    data: Any,
    text: str = "text",
    label: str = "label",
    *,
    group: str | None = None,
    time: str | None = None,
    numeric: bool | None = None,
    multilabel: bool | None = None,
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
        multilabel: Whether a text may have several labels: joined in a cell, in a list, a row
            each, or a column each (as 'a,b,c' or 'topic_*'). By default the file must declare it.
        options: How to read files.
        settings: Those of `TextClassifier`.

    Returns:
        A fitted `TextClassifier`, `MultilabelClassifier` or `TextRegressor`.

    Example::

        model = lect.train_text_model("manifestos.csv", "text", "left_right")
    """
    codebook = settings.get("codebook")
    table = labelled_table(data, text, label, [named_group(group), time], options, codebook)
    classifier = TextClassifier()
    defaults, model = classifier.get_params(), classifier.set_params(**settings)
    if multilabel is None and codebook is not None:
        kinds = {name_key(q.name): q.kind for q in read_codebook(codebook).questions}
        multilabel = kinds.get(name_key(label)) == ANY_OF or None
    if not numeric and is_multilabel(table, label, multilabel):
        kind: type[TextModel] = MultilabelClassifier
    elif numeric is None and codebook is None:
        holds = _holds_quantities(stacked_codes(table, label), label, model.method, model.missing)
        kind = TextRegressor if holds else TextClassifier
    else:
        kind = TextRegressor if numeric else TextClassifier
    shared = kind().get_params()
    for name in (name for name in settings if name not in shared):
        if settings[name] is not defaults[name] and (
            name == "codebook" or settings[name] != defaults[name]
        ):
            if kind is TextRegressor:
                raise LectError(f"Numeric labels take no <<{name}>>. Give <<numeric=False>>.")
            raise LectError(f"Several labels take no <<{name}>>: each gets its best threshold.")
    chosen = kind(**{name: getattr(classifier, name) for name in shared})
    return chosen.fit_table(table, text, label, group, time)


def _holds_quantities(table: Table, label: str, method: str, missing: Sequence[str]) -> bool:
    """Whether labels are measurements: numbers with fractions, or too varied to be classes."""
    if method not in ("auto", *METHODS):
        return False
    if (declared := table.variable(table.find(label))).literal and declared.level == "scale":
        return True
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
