"""Predictions for every row of a corpus, from models that saw no label of the row's fold."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from lect.classify.base import TextModel
from lect.classify.classifier import TextClassifier
from lect.classify.multilabel.classifier import MultilabelClassifier
from lect.classify.regressor import TextRegressor
from lect.core.arrays import Bools, Floats
from lect.core.hashing import mix, text_keys
from lect.core.messages import muted, progress
from lect.inference.labelled_sample import NUMBER, SEVERAL, LabelledSample
from lect.inference.predictions import CorpusPredictions
from lect.io.columns.cells import codes_among
from lect.io.columns.label_sets import joined_labels, label_matrix
from lect.runtime.parallel import map_shards

FOLDS = 5


def cross_fit(
    texts: list[str], sample: LabelledSample, method: str, pretrained: bool, encoder: Any,
    codebook: Any, seed: int,
) -> CorpusPredictions:  # fmt: skip
    """Unlabelled rows have folds too, by their text or cluster alone. So a row's prediction is the
    same whether or not it was drawn, and the sample's errors are a fair sample of all errors."""
    if (pretrained and encoder is None) or isinstance(encoder, str | os.PathLike):
        from lect.pretrained.embeddings import Embedder

        # Chosen and downloaded once, for all folds.
        encoder = Embedder.choose(encoder, texts).name
    settings: dict[str, Any] = {"folds": 3, "seed": seed, "encoder": encoder}
    model: TextModel
    if sample.kind == NUMBER:
        model = TextRegressor("ridge" if method == "auto" else method, **settings)
    else:
        kind = MultilabelClassifier if sample.kind == SEVERAL else TextClassifier
        model = kind(method, codebook=codebook, **settings)
    keys = text_keys(texts) if sample.clusters is None else sample.clusters
    folds = mix(keys, seed + 1_000) % np.uint64(FOLDS)
    members = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    if sample.extra is not None:
        names = ("rows", "codes", "truth")
        both: Any = {
            n: np.concatenate([getattr(sample, n), getattr(sample.extra, n)]) for n in names
        }
        sample = replace(sample, **both)
    shared = (model, [texts[row] for row in sample.rows.tolist()], sample)
    jobs = (
        (folds[sample.rows] != folds[rows[0]], [texts[r] for r in rows.tolist()])
        for rows in members
    )
    probabilities, labels = np.zeros((2, len(texts), sample.truth.shape[1]))
    with progress("Training and predicting", len(members)) as advance:
        for rows, found in zip(members, map_shards(_predict_fold, shared, jobs), strict=True):
            probabilities[rows], labels[rows] = found
            advance()
    name = encoder if encoder is None or isinstance(encoder, str) else "embeddings"
    return CorpusPredictions(probabilities, labels, encoder=name)


def _predict_fold(
    shared: tuple[TextModel, list[str], LabelledSample], job: tuple[Bools, list[str]]
) -> tuple[Floats, Floats]:
    (template, labelled, sample), (training, texts) = shared, job
    examples, truth = [labelled[at] for at in np.flatnonzero(training)], sample.truth[training]
    given: Any = [sample.names[code] for code in sample.codes[training]]
    if sample.kind == NUMBER:
        given = truth[:, 0]
    elif sample.kind == SEVERAL:
        given = joined_labels(truth > 0, sample.names)
    usual = np.tile(truth.sum(axis=0) / max(len(truth), 1), (len(texts), 1))
    is_one = sample.kind not in (NUMBER, SEVERAL)
    too_few = sample.kind == SEVERAL and truth.any(axis=0).sum() < 2
    if too_few or len(set(given)) < 2 or len(set(examples)) < 2:
        return usual, np.eye(usual.shape[1])[usual.argmax(axis=1)] if is_one else usual
    with muted():
        model = type(template)(**template.get_params()).fit(examples, given)
        frame = model.predict_frame(texts)
    if sample.kind == NUMBER:
        return (frame.select("predicted").to_numpy(),) * 2
    # A codebook may have labels that the sample lacks, and a fold may lack some.
    places, probabilities = codes_among(model.labels_, sample.names), 0 * usual
    found = frame.select(f"p_{label}" for label in model.labels_).to_numpy()
    probabilities[:, places[places >= 0]] = found[:, places >= 0]
    if not is_one:
        return probabilities, label_matrix(frame["predicted"], sample.names)[0][
            :, : len(sample.names)
        ].astype(float)
    predicted = codes_among(frame["predicted"], sample.names)
    return probabilities, np.eye(len(sample.names))[
        np.where(predicted < 0, probabilities.argmax(axis=1), predicted)
    ]
