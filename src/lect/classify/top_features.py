"""The words that a trained model leans on, for each label."""

import numpy as np
import polars as pl

from lect.classify.features.ngrams import Featurizer
from lect.classify.methods.candidates import Scorer
from lect.classify.training_set import TrainingSet
from lect.text.weighting import texts_with

_CANDIDATES = 6000


def top_features(
    corpus: TrainingSet, featurizer: Featurizer, scorer: Scorer, most: int = 12
) -> pl.DataFrame:
    """For each label, frequent words and phrases by how far each, alone, moves the model to it."""
    counts, vocabulary = corpus.counted(featurizer.options)
    having = texts_with(counts)[: vocabulary.word_features]
    columns = np.argsort(-having, kind="stable")[:_CANDIDATES]
    words = vocabulary.names(columns)
    scores = scorer.score(featurizer.transform(["", *words]))[0]
    pulls = scores[:, 1:] - scores[:, :1]
    pulls -= pulls.mean(axis=0)
    presence = (counts.to_scipy()[:, columns] > 0).astype(np.int32)
    rows = []
    for label, name in enumerate(corpus.labels):
        inside = presence.T @ (corpus.targets == label)
        # A word must be commoner in its class than overall, and counts for more if it is common.
        typical = inside > having[columns] * (corpus.targets == label).mean()
        merit = pulls[label] * np.log(np.maximum(inside, 1)) * typical
        for at in np.argsort(-merit, kind="stable")[:most]:
            if merit[at] > 0:
                rows.append((name, words[at], pulls[label, at], inside[at], having[columns[at]]))
    schema = {"label": str, "word": str, "pull": float, "texts_with_label": int, "texts": int}
    return pl.DataFrame(rows, schema, orient="row")
