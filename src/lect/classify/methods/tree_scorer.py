"""A sum of decision trees as plain arrays, whichever library grew them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lect.classify.features.ngrams import Featurizer
from lect.classify.methods.candidates import Scorer, evidence_flags, has_features
from lect.core.arrays import Bytes, Floats, Integers, Ints, Ints32, Singles
from lect.io.storage.modelfile import ModelFile
from lect.runtime.kernels import kernel
from lect.text.ngrams import Counts

MOST_DEPTH = 200
_BLOCK_ROWS = 32
Tree = tuple[Any, ...]


class Nodes(NamedTuple):
    """A row goes left if its value of the feature is at most the threshold. A leaf is its own
    child, and adds its value to one column of the scores."""

    features: Ints32
    thresholds: Floats
    left: Ints32
    right: Ints32
    columns: Ints32
    values: Floats


@dataclass(frozen=True)
class TreeScorer(Scorer):
    name = "trees"
    roots: Ints
    nodes: Nodes
    classes: int

    @classmethod
    def join(cls, trees: list[Tree], features: Integers, classes: int) -> Self:
        """From trees laid out like `Nodes`, with -1 for a leaf's children and their own
        numbering of `features`."""
        sizes = [len(tree[0]) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]], dtype=np.int64)
        local, thresholds, left, right, columns, values = map(
            np.concatenate, zip(*trees, strict=True)
        )
        offsets, own = np.repeat(roots, sizes), np.arange(len(left))
        nodes = Nodes(
            features[np.maximum(local, 0)].astype(np.int32),
            thresholds.astype(np.float64),
            np.where(left < 0, own, left + offsets).astype(np.int32),
            np.where(left < 0, own, right + offsets).astype(np.int32),
            columns.astype(np.int32),
            values.astype(np.float64),
        )
        return cls(roots, nodes, classes)

    @cached_property
    def _compact(self) -> tuple[Ints32, Nodes]:
        """Each feature's number among those that nodes ask about, and the nodes with those numbers.

        All other features share the highest number, which is also the last entry.
        """
        used = np.unique(self.nodes.features)
        places = np.full(used.max(initial=0) + 2, len(used), np.int32)
        places[used] = np.arange(len(used))
        return places, self.nodes._replace(features=places[self.nodes.features])

    def score(self, rows: Counts) -> tuple[Floats, Bytes]:
        sums = np.zeros((len(rows), self.classes))
        places, nodes = self._compact
        sparse = (rows.bounds, places.take(rows.columns, mode="clip"), rows.values)
        _add_leaves(sparse, int(places[-1]) + 1, self.roots, tuple(nodes), sums)
        return sums.T, evidence_flags(has_features(rows))

    def contributions(self, row: Counts, label: int, rival: int) -> Floats:
        """How much of the lead is lost when each feature alone is taken away."""
        used = np.flatnonzero(np.isin(row.columns, self.nodes.features))
        values = np.vstack([np.ones(len(used)), 1 - np.eye(len(used))]) * row.values[used]
        bounds = np.arange(len(used) + 2) * len(used)
        columns = np.tile(row.columns[used], len(used) + 1)
        variants = Counts(bounds, bounds[1:], columns, values.astype(np.float32).ravel(), row.width)
        scores = self.score(variants)[0]
        leads, lost = scores[label] - scores[rival], np.zeros(len(row.values))
        lost[used] = leads[0] - leads[1:]
        return lost

    def store(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        return {}, {"roots": self.roots, **self.nodes._asdict()}

    @classmethod
    def restore(cls, stored: ModelFile, featurizer: Featurizer, classes: int) -> Self:
        size = len(stored.array("values", np.float64))
        nodes = Nodes(
            stored.array("features", np.int32, (size,), len(featurizer.vocabulary)),
            stored.array("thresholds", np.float64, (size,)),
            stored.array("left", np.int32, (size,), size),
            stored.array("right", np.int32, (size,), size),
            stored.array("columns", np.int32, (size,), classes),
            stored.array("values", np.float64),
        )
        return cls(stored.array("roots", np.int64, below=size), nodes, classes)


@kernel
def _add_leaves(
    rows: tuple[Ints, Ints32, Singles], width: int, roots: Ints, nodes: Any, sums: Floats
) -> None:
    bounds, present, amounts = rows
    features, thresholds, left, right, columns, values = nodes
    dense, reached = np.zeros((width, _BLOCK_ROWS), np.float32), np.empty(_BLOCK_ROWS, np.uint32)
    for first in range(0, len(sums), _BLOCK_ROWS):
        count = min(_BLOCK_ROWS, len(sums) - first)
        for row in range(count):
            for entry in range(bounds[first + row], bounds[first + row + 1]):
                dense[present[entry], row] = amounts[entry]
        for root in roots:
            # Most rows go left at most nodes, so those that do walk as one set of bits.
            together, shared = (1 << count) - 1, np.uint32(root)
            for _ in range(MOST_DEPTH):
                if not together or left[shared] == shared:
                    break
                line, threshold, above = dense[features[shared]], thresholds[shared], 0
                for row in range(_BLOCK_ROWS):
                    above |= int(line[row] > threshold) << row
                if above & together:
                    for row in range(count):
                        if (above & together) >> row & 1:
                            reached[row] = right[shared]
                together, shared = together & ~above, np.uint32(left[shared])
            for row in range(count):
                node = shared if together >> row & 1 else reached[row]
                for _ in range(MOST_DEPTH):
                    if left[node] == node:
                        break
                    goes_right = dense[np.uint32(features[node]), row] > thresholds[node]
                    node = np.uint32(right[node] if goes_right else left[node])
                sums[first + row, columns[node]] += values[node]
        for entry in range(bounds[first], bounds[first + count]):
            dense[present[entry]] = 0
