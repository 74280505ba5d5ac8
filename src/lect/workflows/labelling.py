"""A corpus with people's labels where it has them, and a model's for the rest."""

from typing import Any

import polars as pl

from lect.classify.base import TextModel
from lect.classify.multilabel.classifier import MultilabelClassifier
from lect.classify.regressor import TextRegressor
from lect.inference.matching import locate
from lect.io import ReadOptions, as_table
from lect.io.columns.cells import as_text
from lect.stats.coded_items import one_row_per_item, one_set_per_item, with_inapplicable
from lect.workflows.labelled_corpus import labels_apart


def label_texts(
    model: TextModel, data: Any, labels: Any, text: str = "text", options: ReadOptions | None = None
) -> pl.DataFrame:
    """Label every text, and keep the label of each that people have coded.

    Args:
        model: A fitted text model.
        data: A file or frame with the whole corpus.
        labels: A table or coding round with the model's column of labels, for some of the texts.
        text: The column of texts.
        options: How to read the corpus's file.

    Returns:
        The rows with the columns of `predict_table`, then `final_label` and `labelled_by`.

    Example::

        labelled = lect.label_texts(model, "tweets.xlsx", "round.db")
    """
    table, label = as_table(data, [text], options), model.columns_["label"]
    coded = with_inapplicable(labels_apart(labels, text, [label]), label, None)
    if isinstance(model, MultilabelClassifier):
        coded = one_set_per_item(coded, text, label)
    else:
        coded = one_row_per_item(coded, text, label, numeric=isinstance(model, TextRegressor))
    given, predicted = coded.labels(label), model.predict_frame(table.texts(text))
    rows = given.is_not_null().arg_true().cast(pl.Int64).to_numpy()
    places = locate(table, coded, rows, text, label, ())
    final = predicted["predicted"]
    theirs = as_text(given).gather(rows).cast(final.dtype, strict=False)
    source = pl.repeat("model", len(table), eager=True).scatter(places, "coder")
    added = predicted.with_columns(
        final_label=final.clone().scatter(places, theirs), labelled_by=source
    )
    return table.adding(added)
