"""The words that a trained model leans on, for each label."""

from dataclasses import replace

import numpy as np
import polars as pl

from lect.classify.methods.fitted import Fitted
from lect.classify.training_set import TrainingSet
from lect.text.weighting import texts_with

_CANDIDATES, _EMBEDDED_CANDIDATES = 6000, 600


def top_features(corpus: TrainingSet, fitted: Fitted, most: int = 12) -> pl.DataFrame:
    """For each label, frequent words and phrases by how far each, alone, moves the model to it."""
    counts, vocabulary = corpus.counted(fitted.featurizer.options)
    having = texts_with(counts)[: vocabulary.word_features]
    columns = np.argsort(-having, kind="stable")[
        : _CANDIDATES if fitted.embedding is None else _EMBEDDED_CANDIDATES
    ]
    words = vocabulary.names(columns)
    if fitted.embedding is not None and fitted.embedding.embedder.identity is None:
        fitted = replace(fitted, embedding=None)  # the user's own embeddings hold no single words
    scores = fitted.score(["", *words])[0]
    usual = scores[:, :1] if fitted.embedding is None else scores[:, 1:].mean(axis=1, keepdims=True)
    pulls = scores[:, 1:] - usual
    if corpus.label_sets is None:
        pulls -= pulls.mean(axis=0)
    presence = (counts.to_scipy()[:, columns] > 0).astype(np.int32)
    rows = []
    for label, name in enumerate(corpus.labels):
        inside = presence.T @ corpus.members(label)
        # A word must be commoner in its class than overall, and counts for more if it is common.
        typical = inside > having[columns] * corpus.members(label).mean()
        merit = pulls[label] * np.log(np.maximum(inside, 1)) * typical
        for at in np.argsort(-merit, kind="stable")[:most]:
            if merit[at] > 0:
                rows.append((name, words[at], pulls[label, at], inside[at], having[columns[at]]))
    schema = {"label": str, "word": str, "pull": float, "texts_with_label": int, "texts": int}
    return pl.DataFrame(rows, schema, orient="row")
