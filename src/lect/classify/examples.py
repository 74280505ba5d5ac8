"""Labelled texts that a model keeps, to vote or to show as evidence."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lect.classify.features.ngrams import Featurizer
from lect.core.arrays import Singles
from lect.io.storage.modelfile import ModelFile, pack_strings
from lect.neighbors.sparse import SparseIndex
from lect.neighbors.votes import Neighbors
from lect.text.ngrams import Counts


def sparse_parts(rows: Counts) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    return rows.bounds, rows.columns, rows.values


@dataclass
class Examples:
    texts: list[str]
    targets: NDArray[Any]
    featurizer: Featurizer
    distance: str = "cosine"
    vectors: Singles | None = None
    """Their embeddings, by which the nearest are then found."""
    names: list[str] | None = None
    """What `targets` number, if not the model's labels."""

    @cached_property
    def rows(self) -> Counts:
        return self.featurizer.transform(self.texts)

    @cached_property
    def index(self) -> SparseIndex:
        return SparseIndex(sparse_parts(self.rows), self.distance, self.rows.width)

    def nearest(self, rows: Counts, k: int | None, radius: float | None = None) -> Neighbors:
        return self.index.search(sparse_parts(rows), k and min(k, len(self.texts)), radius)

    def store(self) -> dict[str, NDArray[Any]]:
        vectors = {} if self.vectors is None else {"example_vectors": self.vectors}
        return {**pack_strings("examples", self.texts), "example_targets": self.targets, **vectors}

    @classmethod
    def restore(
        cls, stored: ModelFile, featurizer: Featurizer, classes: int, distance: str = "cosine"
    ) -> "Examples":
        texts = stored.strings("examples")
        names = stored.metadata.get("example_names")
        names = names and list(map(str, names))
        classes = len(names or ()) or classes
        dtype = np.int64 if classes else np.float64
        targets = stored.array("example_targets", dtype, (len(texts),), classes or None)
        vectors = None
        if "embedding" in stored.metadata:
            shape = (len(texts), stored.metadata["embedding"]["width"])
            vectors = stored.array("example_vectors", np.float32, shape)
        return cls(texts, targets, featurizer, distance, vectors, names)
