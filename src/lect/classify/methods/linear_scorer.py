"""A weight for each feature and class: what every linear method, and their ensemble, saves."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lect.classify.features.ngrams import Featurizer
from lect.classify.methods.candidates import Scorer, evidence_flags
from lect.core.arrays import Bytes, Floats, Ints, Ints32, Singles
from lect.io.storage.modelfile import ModelFile
from lect.runtime.kernels import kernel
from lect.text.ngrams import Counts


def all_classes(scores: NDArray[Any], classes: int) -> NDArray[Any]:
    """Two classes need one column of weights: the first class then scores 0."""
    missing = classes - scores.shape[-2]
    return np.concatenate([np.zeros_like(scores), scores], axis=-2) if missing > 0 else scores


@dataclass(frozen=True)
class LinearScorer(Scorer):
    name = "linear"
    weights: Singles
    """Shape (features, columns)."""
    intercepts: Floats
    classes: int

    def score(self, rows: Counts) -> tuple[Floats, Bytes]:
        sums = _weighted_sums(rows.bounds, rows.columns, rows.values, self.weights)
        scores = all_classes((sums + self.intercepts).T, self.classes)
        return scores, evidence_flags(np.diff(rows.bounds) > 0)

    def contributions(self, row: Counts, label: int, rival: int) -> Floats:
        weights = all_classes(self.weights[row.columns].T, self.classes).astype(float)
        return np.asarray(row.values * (weights[label] - (weights[rival] if rival != label else 0)))

    def store(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        return {}, {"weights": self.weights, "intercepts": self.intercepts}

    @classmethod
    def restore(cls, stored: ModelFile, featurizer: Featurizer, classes: int) -> Self:
        columns = classes if classes > 2 or stored.kind == "text-multilabel" else 1
        weights = stored.array("weights", np.float32, (len(featurizer.vocabulary), columns))
        return cls(weights, stored.array("intercepts", np.float64, (columns,)), classes)


@kernel
def _weighted_sums(bounds: Ints, columns: Ints32, values: Singles, weights: Singles) -> Floats:
    width = weights.shape[1]
    sums = np.zeros((len(bounds) - 1, width))
    for row in range(len(sums)):
        start, stop = np.uint64(bounds[row]), np.uint64(bounds[row + 1])
        if width == 1:
            total = 0.0
            for entry in range(start, stop):
                total += values[entry] * weights[np.uint32(columns[entry]), 0]
            sums[row, 0] = total
            continue
        totals = sums[row]
        for entry in range(start, stop):
            value, line = values[entry], weights[np.uint32(columns[entry])]
            for column in range(width):
                totals[column] += value * line[column]
    return sums
