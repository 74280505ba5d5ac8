"""The fitted part of a model that scores embeddings."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lect.classify.methods.knn import log_votes
from lect.core.arrays import Floats, Integers, Ints, Singles
from lect.io.storage.modelfile import ModelFile
from lect.neighbors.votes import Neighbors
from lect.pretrained.embeddings import Embedder
from lect.pretrained.encoder import unit_rows
from lect.runtime.parallel import map_threads, spans

_BLOCK_CELLS = 2_000_000


def nearest(
    queries: Singles, voters: Singles, k: int, exclude: tuple[Integers, Integers] | None = None
) -> Neighbors:
    """The `k` nearest by cosine distance about the voters' mean, outside the query's own group."""
    centre, k = voters.mean(axis=0), min(k, len(voters))
    # In double precision, a block's size changes no neighbour.
    targets = unit_rows(voters - centre).astype(float).T

    def search(span: tuple[int, int]) -> Neighbors:
        rows = slice(*span)
        distances = (1 - unit_rows(queries[rows] - centre) @ targets).round(9).clip(min=0)
        distances[~queries[rows].any(axis=1)] = np.inf
        if exclude is not None:
            distances[exclude[0][rows, None] == exclude[1]] = np.inf
        edge = np.minimum(np.partition(distances, k - 1, axis=1)[:, k - 1], 3)
        query, voter = np.nonzero(distances <= edge[:, None])
        order = np.lexsort((distances[query, voter], query))
        bounds: Ints = np.searchsorted(query, np.arange(len(edge) + 1))
        return Neighbors(bounds, voter[order].astype(np.int32), distances[query, voter][order])

    blocks = spans(len(queries), _BLOCK_CELLS // len(voters) + 1)
    return Neighbors.concatenate(map_threads(search, blocks))


@dataclass(frozen=True)
class EmbeddingWeights:
    """Linear in the embedding."""

    embedder: Embedder
    weights: Singles
    """Shape (dimensions, outputs)."""
    intercepts: Floats

    def score(self, vectors: Singles) -> Floats:
        """Shape (outputs, rows). BLAS would round a row differently in another batch."""
        found = np.einsum("nd,kd->kn", vectors.astype(float), self.weights.T.astype(float, "C"))
        return np.asarray(found + self.intercepts[:, None])

    def store(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        arrays: dict[str, NDArray[Any]]
        arrays = {"embedding_weights": self.weights, "embedding_intercepts": self.intercepts}
        return self.embedder.store(), arrays


@dataclass(frozen=True)
class EmbeddingVotes:
    """A vote of the nearest labelled texts."""

    embedder: Embedder
    voters: Singles
    targets: Ints
    classes: int
    k: int
    vote: str
    sharpness: float

    def score(self, vectors: Singles) -> Floats:
        found = nearest(vectors, self.voters, self.k)
        return self.sharpness * log_votes(found, self.k, self.vote, self.targets, self.classes)[0]

    def store(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """The voters are the model's examples."""
        votes = {"k": self.k, "vote": self.vote, "sharpness": self.sharpness}
        return self.embedder.store() | votes, {}


EmbeddingScorer = EmbeddingWeights | EmbeddingVotes


def restore_scorer(stored: ModelFile, classes: int) -> EmbeddingScorer:
    saved = stored.metadata["embedding"]
    embedder, outputs = Embedder.restore(saved), max(classes, 1)
    if "k" in saved:
        targets = stored.array("example_targets", np.int64, below=classes)
        voters = stored.array("example_vectors", np.float32, (len(targets), embedder.width))
        stored.require(int(saved["k"]) > 0 and len(targets) > 0, "it has no voters")
        settings = int(saved["k"]), str(saved["vote"]), float(saved["sharpness"])
        return EmbeddingVotes(embedder, voters, targets, classes, *settings)
    weights = stored.array("embedding_weights", np.float32, (embedder.width, outputs))
    return EmbeddingWeights(
        embedder, weights, stored.array("embedding_intercepts", np.float64, (outputs,))
    )
