"""Adding embeddings, and what is known of the labels' meanings, to a training set."""

from dataclasses import replace
from typing import Any

import numpy as np

from lect.classify.embeddings.descriptions import (
    entries_for,
    label_directions,
    without_examples_among,
)
from lect.classify.training_set import Embedded, TrainingSet
from lect.core.errors import listed
from lect.core.messages import note
from lect.io.codebook import read_codebook
from lect.pretrained.embeddings import Embedder


def with_embeddings(
    corpus: TrainingSet, encoder: Any, codebook: Any, variable: str | None, every_text: list[str]
) -> TrainingSet:
    """The codebook's labels become classes even if no text has them."""
    entries = []
    if codebook is not None:
        listing = read_codebook(codebook).question(variable, corpus.labels).entries
        entries = without_examples_among(entries_for(corpus.labels, listing), corpus.texts)
    if unseen := [entry.label for entry in entries if entry.label not in corpus.labels]:
        note(f"No text is labelled {listed(unseen)}. The codebook alone predicts that, unchecked.")
    labels, embedder = [*corpus.labels, *unseen], Embedder.choose(encoder, every_text)
    directions = label_directions(labels, entries, embedder) if labels else None
    embedded = Embedded(embedder, embedder.embed(corpus.texts), directions)
    sets = corpus.label_sets
    if sets is not None:
        sets = np.pad(sets, ((0, 0), (0, len(labels) - corpus.classes)))
    return replace(corpus, labels=labels, label_sets=sets, embedded=embedded)
