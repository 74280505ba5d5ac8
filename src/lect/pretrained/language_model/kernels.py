"""The forward pass of a Llama-architecture decoder, for tokens that form a tree.

Weights are int8 and activations float32, so a token's result is the same in any batch.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from lect.core.arrays import Ints32, Singles
from lect.runtime import simd
from lect.runtime.kernels import kernel
from lect.runtime.simd import LANES

PANEL = 64
"""Outputs whose weights are stored side by side, and summed in one vector."""
_AHEAD = 8192
Panels = NDArray[np.int8]


class Layers(NamedTuple):
    """Each array's first axis is the layer. A projection is its panels and each output's scale."""

    attention_norm: Singles
    qkv: Panels
    qkv_scales: Singles
    output: Panels
    output_scales: Singles
    feed_norm: Singles
    gate_up: Panels
    gate_up_scales: Singles
    down: Panels
    down_scales: Singles
    outliers: Ints32
    outlier_weights: Singles
    """The few inputs of `down` whose weights are not quantized, and those weights."""


class Cache(NamedTuple):
    parents: Ints32
    """By slot, the slot of the token before, or -1."""
    keys: Singles
    values: Singles
    """By layer, slot, head and unit."""


@intrinsic  # type: ignore[untyped-decorator]
def _to_floats(typing: Any, whole: Any, like: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sitofp(arguments[0], context.get_value_type(like))

    return like(whole, like), emit


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(typing: Any, array: Any, place: Any) -> Any:
    """Start reading a cell into the cache. A place past the array's end is harmless."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        hints = [cgutils.int32_t(value) for value in (0, 2, 1)]  # read, outer cache, data
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in (address, *hints)])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *hints])

    return types.void(array, types.int64), emit


@kernel
def project(rows: Singles, panels: Panels, scales: Singles) -> Singles:
    """The rows times a quantized matrix. Four rows share each pass over a panel."""
    count, width = rows.shape
    size, last = len(scales), count - 1
    out = np.empty((count, size), np.float32)
    for panel in range(len(panels)):
        weights, left = panels[panel], size - panel * PANEL
        scale = simd.load(scales, panel * PANEL, left, PANEL)
        for row in range(0, count, 4):
            a = b = c = d = simd.zeros(scales, PANEL)
            first, second = rows[row], rows[min(row + 1, last)]
            third, fourth = rows[min(row + 2, last)], rows[min(row + 3, last)]
            if row + 2 > last:
                for unit in range(width):
                    _prefetch(weights, unit * PANEL + _AHEAD)
                    column = _to_floats(simd.load(weights, unit * PANEL, PANEL, PANEL), a)
                    a += column * first[unit]
                    b += column * second[unit]
            else:
                for unit in range(width):
                    _prefetch(weights, unit * PANEL + _AHEAD)
                    column = _to_floats(simd.load(weights, unit * PANEL, PANEL, PANEL), a)
                    a += column * first[unit]
                    b += column * second[unit]
                    c += column * third[unit]
                    d += column * fourth[unit]
            place = row * size + panel * PANEL
            simd.store(out, place, left, a * scale)
            if row + 1 <= last:
                simd.store(out, place + size, left, b * scale)
            if row + 2 <= last:
                simd.store(out, place + 2 * size, left, c * scale)
            if row + 3 <= last:
                simd.store(out, place + 3 * size, left, d * scale)
    return out


@kernel
def rms_norm(rows: Singles, weights: Singles, epsilon: float) -> Singles:
    out = np.empty_like(rows)
    for row in range(len(rows)):
        squares = 0.0
        for value in rows[row]:
            squares += value * value
        scale = np.float32(1 / np.sqrt(squares / len(weights) + epsilon))
        for unit in range(len(weights)):
            out[row, unit] = rows[row, unit] * scale * weights[unit]
    return out


@kernel
def _rotate(heads: Singles, cosines: Singles, sines: Singles) -> None:
    """Rotary position embedding, which pairs each unit with the one half a head on."""
    half = len(cosines)
    for head in heads:
        for unit in range(half):
            low, high = head[unit], head[unit + half]
            head[unit] = low * cosines[unit] - high * sines[unit]
            head[unit + half] = high * cosines[unit] + low * sines[unit]


@kernel
def _attend(queries: Singles, keys: Singles, values: Singles, path: Ints32, out: Singles) -> None:
    """Grouped-query attention over the slots of a token's ancestors and its own."""
    (heads, size), shared = queries.shape, keys.shape[1]
    lines, scores = size // LANES, np.empty(len(path), np.float32)
    for head in range(heads):
        group, top = head // (heads // shared), np.float32(-np.inf)
        for at in range(len(path)):
            start = (path[at] * shared + group) * lines
            products = simd.zeros(keys, LANES)
            for line in range(lines):
                products += simd.line(queries, head * lines + line) * simd.line(keys, start + line)
            scores[at] = simd.total(products)
            top = max(top, scores[at])
        total, scale = np.float32(0), np.float32(size**-0.5)
        for at in range(len(path)):
            scores[at] = np.exp((scores[at] - top) * scale)
            total += scores[at]
        for line in range(lines):
            mean = simd.zeros(values, LANES)
            for at in range(len(path)):
                mean += simd.line(values, (path[at] * shared + group) * lines + line) * scores[at]
            simd.set_line(out, head * lines + line, mean * (1 / total))


@kernel
def _swiglu(rows: Singles) -> Singles:
    half = rows.shape[1] // 2
    out = np.empty((len(rows), half), np.float32)
    for row in range(len(rows)):
        for unit in range(half):
            gate = rows[row, unit]
            out[row, unit] = gate / (np.float32(1) + np.exp(-gate)) * rows[row, half + unit]
    return out


@kernel
def forward(
    layers: Layers, cache: Cache, hidden: Singles, slots: Ints32, rates: Singles, epsilon: float
) -> None:
    """Turn embeddings into the last layer's states, in place, and fill their slots of the cache."""
    _, capacity, shared, size = cache.keys.shape
    count, heads = len(slots), layers.output.shape[2] // size
    paths, lengths = np.empty((count, capacity), np.int32), np.zeros(count, np.int32)
    for row in range(count):
        slot = slots[row]
        while slot >= 0:
            paths[row, lengths[row]], slot = slot, cache.parents[slot]
            lengths[row] += 1
    angles = (lengths - 1).astype(np.float32).reshape(count, 1) * rates
    cosines, sines = np.cos(angles), np.sin(angles)
    attended = np.empty((count, heads * size), np.float32)
    for layer in range(len(layers.qkv)):
        normed = rms_norm(hidden, layers.attention_norm[layer], epsilon)
        qkv = project(normed, layers.qkv[layer], layers.qkv_scales[layer]).reshape(count, -1, size)
        keys, values = cache.keys[layer], cache.values[layer]
        for row in range(count):
            _rotate(qkv[row, : heads + shared], cosines[row], sines[row])
            for head in range(shared):
                for unit in range(size):
                    keys[slots[row], head, unit] = qkv[row, heads + head, unit]
                    values[slots[row], head, unit] = qkv[row, heads + shared + head, unit]
        for row in range(count):
            _attend(qkv[row, :heads], keys, values, paths[row, : lengths[row]], attended[row])
        hidden += project(attended, layers.output[layer], layers.output_scales[layer])
        normed = rms_norm(hidden, layers.feed_norm[layer], epsilon)
        inner = _swiglu(project(normed, layers.gate_up[layer], layers.gate_up_scales[layer]))
        hidden += project(inner, layers.down[layer], layers.down_scales[layer])
        for row in range(count):
            for at, outlier in enumerate(layers.outliers[layer]):
                weights, value = layers.outlier_weights[layer, at], inner[row, outlier]
                for unit in range(len(weights)):
                    hidden[row, unit] += value * weights[unit]
