"""Sparse products in single precision, for training. Predicting does without, to start faster."""

from typing import Any

import numpy as np

from lect.core.arrays import Floats, Ints32, Singles
from lect.runtime import simd
from lect.runtime.kernels import kernel
from lect.runtime.simd import LANES

Rows = tuple[Ints32, Ints32, Singles]
"""A sparse matrix as its bounds, columns and values."""
_TILE = 128


def as_rows(matrix: Any) -> Rows:
    bounds, columns = (
        part.astype(np.int32, copy=False) for part in (matrix.indptr, matrix.indices)
    )
    return bounds, columns, matrix.data.astype(np.float32, copy=False)


@kernel
def sparse_product(rows: Rows, table: Singles) -> Singles:
    """A few columns at a time, so that their part of the table stays in the cache."""
    (bounds, columns, values), width = rows, table.shape[1]
    out = np.empty((len(bounds) - 1, width), np.float32)
    for start in range(0, width, _TILE):
        # The last tile overlaps the one before it, since part of a tile is slow.
        first, count = max(0, min(start, width - _TILE)), min(width, _TILE)
        for row in range(len(out)):
            total = simd.zeros(table, _TILE)
            for entry in range(np.uint32(bounds[row]), np.uint32(bounds[row + 1])):
                place = np.int64(columns[entry]) * width + first
                if count == _TILE:
                    total += values[entry] * simd.load(table, place, _TILE, _TILE)
                else:
                    total += values[entry] * simd.load(table, place, count, _TILE)
            simd.store(out, row * width + first, count, total)
    return out


@kernel
def nonzero_rows(matrix: Singles) -> Rows:
    bounds, count = np.zeros(len(matrix) + 1, np.int32), 0
    columns, values = np.empty(matrix.size + 1, np.int32), np.empty(matrix.size + 1, np.float32)
    for row in range(len(matrix)):
        for column in range(matrix.shape[1]):
            at = np.uint32(count)
            columns[at], values[at] = column, matrix[row, column]
            count += matrix[row, column] != 0
        bounds[row + 1] = count
    return bounds, columns[:count], values[:count]


@kernel
def interpolate(values: Singles, around: Ints32, pull: Floats) -> Singles:
    """For each row and cell, the values at the zones `around` it, weighted by their `pull`."""
    out = np.empty((len(values), len(around)), np.float32)
    by_zone, by_cell = (
        np.zeros((values.shape[1], LANES), np.float32),
        np.empty((len(around), LANES), np.float32),
    )
    for start in range(0, len(values), LANES):
        count = min(LANES, len(values) - start)
        for lane in range(count):
            for zone in range(len(by_zone)):
                by_zone[zone, lane] = values[start + lane, zone]
        for cell in range(len(around)):
            total = simd.zeros(by_zone, LANES)
            for near in range(around.shape[1]):
                total += pull[cell, near] * simd.line(by_zone, around[cell, near])
            simd.set_line(by_cell, cell, total)
        for lane in range(count):
            for cell in range(len(around)):
                out[start + lane, cell] = by_cell[cell, lane]
    return out
