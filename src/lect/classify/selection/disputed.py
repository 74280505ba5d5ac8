"""The labelled rows that a model, without having seen them, most confidently disputes."""

from typing import Any

import numpy as np
import polars as pl

from lect.classify.evaluation import Predictions
from lect.classify.multilabel.evaluation import PredictedSets
from lect.core.errors import LectError
from lect.io.columns.cells import text_series
from lect.io.columns.label_sets import joined_labels


def disputed_rows(held_out: Any) -> pl.DataFrame:
    """The held-out errors, the surest first."""
    if isinstance(held_out, Predictions):
        names, rows = pl.Series([*held_out.labels, None]), np.arange(len(held_out.truth))
        given, predicted = names.gather(held_out.truth), names.gather(held_out.predicted)
        sureness = held_out.probabilities[held_out.predicted, rows]
    elif isinstance(held_out, PredictedSets):
        given, predicted = (
            joined_labels(t, held_out.labels) for t in (held_out.truth, held_out.predicted)
        )
        against = np.abs(held_out.truth - held_out.probabilities)
        sureness = (against * (held_out.truth != held_out.predicted)).max(axis=1)
    else:
        raise LectError("Disputed rows come from a classifier's training or test, not its file.")
    columns = {"text": text_series("text", held_out.texts), "label": given, "predicted": predicted}
    frame = pl.DataFrame(columns | {"probability": sureness}).filter(given != predicted)
    frame = frame.sort("probability", "text", descending=[True, False])
    return frame.unique(["text", "label"], keep="first", maintain_order=True)
