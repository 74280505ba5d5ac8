"""Sixteen floats as one value in a Numba kernel: a cache line, and one or two SIMD registers.

Numba won't keep a small array in registers across a sparse row, so these few operations are
spelled out for it.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model
from numpy.typing import NDArray

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def aligned_zeros(*shape: int) -> NDArray[np.float32]:
    """Zeros of shape (*shape, LANES), with each group of lanes in one cache line."""
    size = int(np.prod(shape)) * LANES
    buffer = np.zeros(size + 2 * LANES, np.float32)
    start = -buffer.ctypes.data % (2 * LANES * 4) // 4
    return buffer[start : start + size].reshape(*shape, LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


def _model(manager: Any, kind: Any) -> Any:
    return models.PrimitiveModel(manager, kind, _VECTOR)


register_model(_LanesType)(_model)
_lanes = _LanesType()


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    group = context.cast(builder, arguments[1], signature.args[1], types.int64)
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [group])


def _load(typing: Any, array: Any, group: Any) -> Any:
    """The `group`-th sixteen values of a contiguous float32 array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _lanes(array, group), emit


def _store(typing: Any, array: Any, group: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, group, value), emit


def _spread(typing: Any, number: Any) -> Any:
    """One number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = context.cast(builder, arguments[0], signature.args[0], types.float32)
        first = builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _lanes(number), emit


def _multiply(typing: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fmul(*arguments)

    return _lanes(left, right), emit


def _multiply_add(typing: Any, left: Any, right: Any, addend: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        name = f"llvm.fmuladd.v{LANES}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)

    return _lanes(left, right, addend), emit


load, store, spread, multiply, multiply_add = map(
    intrinsic, (_load, _store, _spread, _multiply, _multiply_add)
)
