"""A classifier from a codebook and unlabelled texts alone."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lect.classify.embeddings.descriptions import entries_for, label_vectors
from lect.classify.embeddings.ridge import Ridge
from lect.classify.embeddings.scorers import EmbeddingWeights
from lect.core.arrays import Singles
from lect.core.errors import LectError, counted
from lect.core.hashing import text_keys
from lect.io.codebook import Code, read_codebook
from lect.io.columns.cells import categories, codes_among
from lect.pretrained.embeddings import Embedder
from lect.pretrained.encoder import unit_rows
from lect.runtime.blas import single_blas
from lect.stats.calibration import softmax
from lect.stats.evaluation import Evaluation

_MOST_TEXTS, _FEWEST_TEXTS = 2000, 10
_PENALTY = 0.03  # for each row
_SHARPNESS = 2.0
_FEWEST_LABELS = (12, 24)  # three for each of the codebook's, within these bounds
_NEGATION = re.compile(r"(?i)(not|non|no|other|(any|every)thing else|all others?)\b")


def labels_are_too_few(given: Sequence[str], codebook: Any, variable: str | None) -> bool:
    """Whether a model fitted to these would be worse than the codebook alone."""
    labels = list(filter(None, given))
    question = read_codebook(codebook).question(variable, sorted(set(labels)))
    is_described = all(entry.description or entry.examples for entry in question.entries)
    fewest = np.clip(3 * len(question.entries), *_FEWEST_LABELS)
    return not labels or (is_described and len(labels) < fewest)


def from_codebook(
    texts: Sequence[str], given: Sequence[str], encoder: Any, codebook: Any, variable: str | None
) -> tuple[list[str], EmbeddingWeights, Evaluation]:
    """Each label scores a text by its likeness to the description, and to any texts `given` it."""
    seen = categories([label for label in given if label]).names if any(given) else []
    entries = entries_for(seen, read_codebook(codebook).question(variable, seen).entries)
    entries += [Code(label) for label in seen if label not in (e.label for e in entries)]
    labels, distinct = [entry.label for entry in entries], list(filter(str.strip, set(texts)))
    # Examples for only some labels would draw every text to those.
    labelled = sum(map(bool, given)) * (len(seen) == len(labels))
    if labelled:
        codes = codes_among(given, labels)
        entries = [
            replace(
                e,
                examples=[
                    *e.examples,
                    *sorted(texts[n] for n in np.flatnonzero(codes == at).tolist()),
                ],
            )
            for at, e in enumerate(entries)
        ]
    if len(labels) == 2 and any(_NEGATION.match(e.description or e.label) for e in entries):
        raise LectError(
            "An encoder can't tell a topic from 'not' that topic by the codebook alone. Describe "
            "what the other texts are about, as labels of their own, or label 20 texts."
        )
    if len(distinct) < _FEWEST_TEXTS:
        raise LectError(
            f"With so few labels, training needs {_FEWEST_TEXTS} or more different texts, to learn "
            f"what is usual in them; there are {len(distinct)}."
        )
    sample = [distinct[at] for at in text_keys(distinct).argsort()[:_MOST_TEXTS]]
    embedder = Embedder.choose(encoder, sample)
    described = label_vectors(labels, entries, embedder)
    if described is None or not described.any(axis=1).all():
        raise LectError("With no labels, the codebook must describe two or more labels, and all.")
    vectors, directions = embedder.embed(sample), unit_rows(described - described.mean(axis=0))
    # Centred on the texts alone, every label would get about as many of them.
    centre = (vectors.mean(axis=0) + described.mean(axis=0)) / 2
    with single_blas():
        ridge, penalty = Ridge(vectors), _PENALTY * len(sample)

        def similarity(toward: Singles) -> tuple[Singles, Singles]:
            weights = ridge.whitened(toward.T, [penalty])[0][0]
            scores = ((vectors - centre) @ weights).T
            factor = np.float32(_SHARPNESS / max(scores.std(), 1e-9))
            return factor * weights, factor * scores

        # One round of self-training moves each description toward the texts that it picks out.
        picked = softmax(2 * similarity(directions)[1])
        means = (picked @ vectors) / picked.sum(axis=1, keepdims=True) - vectors.mean(axis=0)
        means /= np.maximum(np.linalg.norm(means, axis=1, keepdims=True), 1e-9)
        weights = similarity(directions + means)[0]
    examples = f", with {counted(labelled, 'labelled text')} as examples" * bool(labelled)
    evaluation = Evaluation(
        [
            f"Made a classifier of {len(labels)} labels from the codebook and "
            f"{embedder.name}{examples}."
        ],
        facts={"method": "codebook", "rows": 0, "encoder": embedder.name, "validated": False},
        warnings=[
            "It is unvalidated: too few texts were labelled to know its accuracy. "
            "Its probabilities are only a ranking, and it gives rare labels too "
            "often. Draw 200 texts with `lect classify sample`, label them, and run "
            "`lect classify test`."
        ],
    )
    scorer = EmbeddingWeights(embedder, weights, (-centre @ weights).astype(float))
    return labels, scorer, evaluation
