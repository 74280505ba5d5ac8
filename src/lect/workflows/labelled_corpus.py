"""A corpus, its labelled sample and predictions for it: what shares and regressions start from."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lect.core.arrays import Floats
from lect.core.errors import LectError, quoted
from lect.core.estimator import DEFAULT_SEED
from lect.inference.labelled_sample import NUMBER, ONE, SEVERAL, LabelledSample, read_labels
from lect.inference.predictions import CorpusPredictions, given_predictions
from lect.inference.prevalence import plainest_difference
from lect.io import ReadOptions, Table, as_table
from lect.io.columns.cells import Categories
from lect.io.roles import named_group
from lect.io.table import name_key
from lect.stats.coded_items import (
    is_multilabel,
    one_row_per_item,
    one_set_per_item,
    with_inapplicable,
)
from lect.text.ngrams import count_and_learn
from lect.text.units import FeatureOptions
from lect.workflows.cross_fitting import cross_fit

_WORDS_COMPARED = 500


@dataclass(frozen=True, kw_only=True)
class SampleDesign:
    """The settings that `estimate_shares` describes."""

    text: str
    label: str
    predicted: str | None = None
    weight: str | None = None
    survey_weight: str | None = None
    group: str | None = None
    labels: Any = None
    missing: Sequence[str] = ()
    multilabel: bool | None = None
    method: str = "auto"
    pretrained: bool = False
    encoder: Any = None
    codebook: Any = None
    seed: int = DEFAULT_SEED
    options: ReadOptions | None = None

    def tables(self, data: Any, columns: Sequence[str]) -> tuple[Table, Table | None]:
        """The corpus, and the labels if they are apart."""
        own = [self.label, self.weight]
        wanted = [
            self.predicted or self.text,
            *columns,
            self.survey_weight,
            named_group(self.group),
        ]
        table = as_table(data, [*wanted, *(own if self.labels is None else [])], self.options)
        apart = None if self.labels is None else labels_apart(self.labels, self.text, own)
        if self.predicted and apart is None and name_key(self.predicted) == name_key(self.label):
            raise LectError("<<label>> holds people's labels, and <<predicted>> another column.")
        return table, apart

    def sample(
        self, table: Table, apart: Table | None, traits: Sequence[str], numeric: bool = False
    ) -> tuple[Table, LabelledSample]:
        """The corpus with each item once, and its labelled rows."""
        coded = with_inapplicable(table if apart is None else apart, self.label, self.codebook)
        kind = (
            SEVERAL
            if is_multilabel(coded, self.label, self.multilabel)
            else NUMBER
            if numeric
            else ONE
        )
        if kind == SEVERAL:
            coded = one_set_per_item(coded, self.text, self.label, self.missing)
        else:
            coded = one_row_per_item(coded, self.text, self.label, self.missing, numeric)
        table, apart = (coded, None) if apart is None else (table, coded)
        columns = self.text, self.label, self.weight, self.survey_weight, self.group
        return table, read_labels(table, apart, *columns, traits, self.missing, kind)

    def predictions(
        self, table: Table, sample: LabelledSample, groups: Categories | None = None,
        covariates: Mapping[str, Floats] | None = None,
    ) -> tuple[CorpusPredictions, str | None]:  # fmt: skip
        """Also how the labelled rows plainly differ from the rest, if they do."""
        texts = None
        if self.predicted is None or table.match(self.text):
            # Folds go by a text's hash, which its spacing and composed accents shouldn't change.
            cells = table.texts(self.text)
            texts = [" ".join(unicodedata.normalize("NFC", cell).split()) for cell in cells]
        if self.predicted is None:
            assert texts is not None
            model = self.method, self.pretrained, self.encoder, self.codebook, self.seed
            found = cross_fit(texts, sample, *model)
        elif self.pretrained or self.encoder is not None or self.method != "auto":
            raise LectError("With <<predicted>> no model is trained. Leave out its settings.")
        else:
            found = given_predictions(table, self.predicted, sample)
        return found, _difference(texts, found, groups, covariates or {}, sample)


def labels_apart(source: Any, text: str, columns: Sequence[str | None]) -> Table:
    """A table of labels, whose texts' column has the name that it has in the corpus."""
    table = as_table(source, [text, *columns])
    # A round, and what is merged from it, calls it `text`.
    if not table.match(text) and (name := table.match("text")):
        return table.with_frame(table.frame.rename({name: text}))
    return table


def _difference(
    texts: list[str] | None, predictions: CorpusPredictions, groups: Categories | None,
    covariates: Mapping[str, Floats], sample: LabelledSample,
) -> str | None:  # fmt: skip
    """In predicted labels, length, words, groups or covariates."""
    from scipy import sparse

    if sample.targeted:
        return "the coding round put the classifier's least certain texts first"
    blocks: list[Any] = [predictions.probabilities]
    traits = [f"look like {quoted(name)}" for name in sample.names]
    if sample.kind == NUMBER:
        blocks, traits, covariates = [], [], {**covariates, "the prediction": blocks[0][:, 0]}
    for name, values in covariates.items():
        if np.isnan(values).any():  # a blank is in neither part
            continue
        blocks.append(
            values[:, None]
            > np.nanmedian(values) - 1e-9 * (np.nanmedian(values) == np.nanmax(values))
        )
        traits.append(f"are in the upper part of {name}")
    if texts is not None:
        counts, vocabulary = count_and_learn(
            texts, FeatureOptions((1, 1), None), 1, _WORDS_COMPARED
        )
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        limits = np.unique(np.quantile(lengths, [0.2, 0.5, 0.8]).astype(np.int64))
        blocks += [lengths[:, None] > limits, counts.to_scipy() > 0]
        traits += [f"are longer than {limit:,} characters" for limit in limits]
        traits += [f"contain {quoted(word)}" for word in vocabulary.names()]
    if groups is not None:
        blocks.append(sparse.identity(len(groups.names), format="csr")[groups.codes])
        traits += [f"are in {quoted(name)}" for name in groups.names]
    matrix = sparse.hstack([sparse.csr_matrix(block, dtype=np.float64) for block in blocks], "csr")
    found = plainest_difference(matrix, sample.rows, sample.weights, sample.clusters)
    if found is None:
        return None
    return f"{found[1]:.1%} of them {traits[found[0]]}, against {found[2]:.1%} of all rows"
