"""Adding embeddings, and what is known of the labels' meanings, to a training set."""

from dataclasses import replace
from typing import Any

import numpy as np

from lect.classify.embeddings.descriptions import label_directions, unseen_labels
from lect.classify.training_set import Embedded, TrainingSet
from lect.io.codebook import read_codebook
from lect.pretrained.embeddings import Embedder


def with_embeddings(
    corpus: TrainingSet, encoder: Any, codebook: Any, variable: str | None
) -> TrainingSet:
    """The codebook's labels become classes even if no text has them."""
    entries = (
        ()
        if codebook is None
        else read_codebook(codebook).question(variable, corpus.labels).entries
    )
    labels = [*corpus.labels, *(unseen_labels(corpus.labels, entries) if entries else ())]
    embedder = Embedder.choose(encoder, corpus.texts)
    directions = label_directions(labels, entries, embedder) if labels else None
    embedded = Embedded(embedder, embedder.embed(corpus.texts), directions)
    sets = corpus.label_sets
    if sets is not None:
        sets = np.pad(sets, ((0, 0), (0, len(labels) - corpus.classes)))
    return replace(corpus, labels=labels, label_sets=sets, embedded=embedded)
