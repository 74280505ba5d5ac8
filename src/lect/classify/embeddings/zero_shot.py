"""A classifier from a codebook and unlabelled texts alone."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lect.classify.embeddings.descriptions import label_directions
from lect.classify.embeddings.ridge import Ridge, linear_scores
from lect.classify.embeddings.scorers import EmbeddingWeights
from lect.core.errors import LectError
from lect.core.hashing import text_keys
from lect.io.codebook import read_codebook
from lect.pretrained.embeddings import Embedder
from lect.runtime.blas import single_blas
from lect.stats.calibration import softmax
from lect.stats.evaluation import Evaluation

_MOST_TEXTS, _FEWEST_TEXTS = 2000, 10
_PENALTY = 0.03  # for each row
_SHARPNESS = 2.0


def from_codebook(
    texts: Sequence[str], encoder: Any, codebook: Any, variable: str | None
) -> tuple[list[str], EmbeddingWeights, Evaluation]:
    """Each label scores a text by its likeness to the description, against the corpus's mean."""
    entries = read_codebook(codebook).question(variable).entries
    labels, distinct = [entry.label for entry in entries], list(filter(str.strip, set(texts)))
    if len(distinct) < _FEWEST_TEXTS:
        raise LectError(
            f"With no labels, training needs {_FEWEST_TEXTS} or more different texts, to learn "
            f"what is usual in them; there are {len(distinct)}."
        )
    sample = [distinct[at] for at in text_keys(distinct).argsort()[:_MOST_TEXTS]]
    embedder = Embedder.choose(encoder, sample)
    directions = label_directions(labels, entries, embedder)
    if directions is None or not directions.any(axis=1).all():
        raise LectError("With no labels, the codebook must describe two or more labels, and all.")
    vectors = embedder.embed(sample)
    with single_blas():
        ridge, penalty = Ridge(vectors), _PENALTY * len(sample)
        models = ridge.whitened(directions.T, [penalty])
        scores = linear_scores(models, vectors)[0]
        # One round of self-training moves each description toward the texts that it picks out.
        picked = softmax(2 * _SHARPNESS * scores / scores.std())
        means = (picked @ vectors) / picked.sum(axis=1, keepdims=True) - vectors.mean(axis=0)
        means /= np.maximum(np.linalg.norm(means, axis=1, keepdims=True), 1e-9)
        weights, intercepts = models = ridge.whitened((directions + means).T, [penalty])
        factor = np.float32(_SHARPNESS / linear_scores(models, vectors).std())
    evaluation = Evaluation(
        [f"Made a classifier of {len(labels)} labels from the codebook and {embedder.name}."],
        facts={"method": "codebook", "rows": 0, "encoder": embedder.name, "validated": False},
        warnings=[
            "It is unvalidated: no text was labelled, so its accuracy is unknown and its "
            "probabilities are only a ranking. Draw 200 texts with `lect classify sample`, label "
            "them, and run `lect classify test`."
        ],
    )
    scorer = EmbeddingWeights(embedder, factor * weights[0], (factor * intercepts[0]).astype(float))
    return labels, scorer, evaluation
