"""A run of an array's cells as one value in a kernel, with NumPy's operators.

Numba keeps no array in registers, and leaves short loops and sums scalar. A vector may have any
number of lanes, which LLVM spreads over the registers that the machine has. Arrays must be
contiguous, places in them count from their first cell, and nothing checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from lect.core.arrays import Singles

LANES = 16
"""The floats in a cache line."""
_INT = ir.IntType(32)
_ARITHMETIC = {operator.add: "fadd", operator.iadd: "fadd", operator.mul: "fmul"}
_ARITHMETIC |= {operator.sub: "fsub", operator.isub: "fsub"}
_COMPARISONS = {operator.eq: "==", operator.ne: "!=", operator.lt: "<", operator.gt: ">"}


def aligned_zeros(*shape: int) -> Singles:
    """Zeros of shape (*shape, LANES), with each group of lanes in one cache line."""
    size = int(np.prod(shape)) * LANES
    buffer = np.zeros(size + 2 * LANES, np.float32)
    start = -buffer.ctypes.data % (2 * LANES * 4) // 4
    return buffer[start : start + size].reshape(*shape, LANES)


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"{lanes} x {dtype}")


def _model(manager: Any, kind: _Vector) -> Any:
    cell = manager.lookup(kind.dtype).get_value_type()
    return models.PrimitiveModel(manager, kind, ir.VectorType(cell, kind.lanes))


register_model(_Vector)(_model)


def _spread(builder: Any, value: Any, lanes: int) -> Any:
    empty = ir.VectorType(value.type, lanes)(None)
    first = builder.insert_element(empty, value, _INT(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_INT, lanes)(None))


def _operands(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    """Vectors as they are, and a number beside one in every lane."""
    like = _vector_among(kinds)
    return [
        value
        if kind == like
        else _spread(builder, context.cast(builder, value, kind, like.dtype), like.lanes)
        for kind, value in zip(kinds, values, strict=True)
    ]


def _vector_among(kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, _Vector)), None)


def _call(builder: Any, name: str, kind: _Vector, result: Any, *arguments: Any) -> Any:
    name = name.format(f"v{kind.lanes}{kind.dtype.name[0]}{kind.dtype.bitwidth}")
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _define(symbol: Callable[..., Any]) -> None:
    def typer(left: Any, right: Any) -> Any:
        like = _vector_among((left, right))
        return _Vector(types.boolean, like.lanes) if like and symbol in _COMPARISONS else like

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = _operands(context, builder, signature.args, arguments)
        if symbol in _ARITHMETIC:
            return getattr(builder, _ARITHMETIC[symbol])(*operands, flags=["contract"])
        whole = _vector_among(signature.args).dtype in types.integer_domain
        return (builder.icmp_signed if whole else builder.fcmp_ordered)(
            _COMPARISONS[symbol], *operands
        )

    type_callable(symbol)(lambda context: typer)
    for pair in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
        lower_builtin(symbol, *pair)(emit)


# Arithmetic is for floats. Every comparison with NaN is false, `!=` too.
for _symbol in (*_ARITHMETIC, *_COMPARISONS):
    _define(_symbol)


class _Run:
    """From (array, place, count, ...): up to a vector's worth of cells.

    Part of a vector goes through a padded copy, as masked loads and stores are a branch for each
    lane on processors that lack them.
    """

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any, kind: _Vector):
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        place, count = (
            context.cast(builder, arguments[n], signature.args[n], types.int64) for n in (1, 2)
        )
        self.builder, self.type, self.cell_bytes = (
            builder,
            context.get_value_type(kind),
            kind.dtype.bitwidth // 8,
        )
        lanes = count.type(kind.lanes)
        self.is_whole = builder.icmp_signed(">=", count, lanes)
        self.has_room = builder.icmp_signed("<=", builder.add(place, lanes), array.nitems)
        count = builder.select(builder.icmp_signed("<", count, count.type(0)), count.type(0), count)
        self.count = builder.select(self.is_whole, lanes, count)
        self.address = builder.bitcast(builder.gep(array.data, [place]), self.type.as_pointer())
        self.padded = cgutils.alloca_once(builder, self.type)

    def copy(self, target: Any, source: Any) -> None:
        pointers = (self.builder.bitcast(end, cgutils.voidptr_t) for end in (target, source))
        cgutils.raw_memcpy(self.builder, *pointers, self.count, self.cell_bytes)

    def load(self) -> Any:
        builder, lanes = self.builder, self.type.count
        is_direct = builder.or_(self.is_whole, self.has_room)
        with builder.if_then(builder.not_(is_direct), likely=False):
            self.copy(self.padded, self.address)
        cells = builder.load(builder.select(is_direct, self.address, self.padded), align=1)
        limit = _spread(builder, builder.trunc(self.count, _INT), lanes)
        wanted = builder.icmp_signed("<", ir.VectorType(_INT, lanes)(list(range(lanes))), limit)
        return builder.select(wanted, cells, self.type(None))

    def store(self, vector: Any) -> None:
        with self.builder.if_else(self.is_whole) as (whole, part):
            with whole:
                self.builder.store(vector, self.address, align=1)
            with part:
                self.builder.store(vector, self.padded)
                self.copy(self.address, self.padded)


def _load(typing: Any, array: Any, place: Any, count: Any, lanes: Any) -> Any:
    """At most `count` cells, and zeros after them. `lanes` must be a constant."""
    kind = _Vector(array.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _Run(context, builder, signature, arguments, kind).load()

    return (kind(array, place, count, lanes), emit) if array.layout == "C" else None


def _store(typing: Any, array: Any, place: Any, count: Any, vector: Any) -> Any:
    """Write at most `count` lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _Run(context, builder, signature, arguments, vector).store(arguments[3])

    fitting = array.layout == "C" and array.dtype == vector.dtype
    return (types.void(array, place, count, vector), emit) if fitting else None


def _zeros(typing: Any, array: Any, lanes: Any) -> Any:
    """Of the array's type."""
    kind = _Vector(array.dtype, lanes.literal_value)
    return kind(array, lanes), lambda context, *_: context.get_value_type(kind)(None)


def _where(typing: Any, mask: Any, chosen: Any, other: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = _operands(context, builder, signature.args[1:], arguments[1:])
        return builder.select(arguments[0], *operands)

    return _vector_among((chosen, other))(mask, chosen, other), emit


def _flags(typing: Any, mask: Any) -> Any:
    """A comparison of up to 64 lanes as the bits of a number, the first lane lowest."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.bitcast(arguments[0], ir.IntType(mask.lanes)), ir.IntType(64))

    return types.int64(mask), emit


def _count_true(typing: Any, mask: Any) -> Any:
    """Of up to 64 lanes."""
    signature, flagged = _flags(typing, mask)
    return signature, lambda context, builder, *rest: builder.ctpop(
        flagged(context, builder, *rest)
    )


def _total(typing: Any, vector: Any) -> Any:
    """The sum of the lanes, whose number must be a power of two, in one order on any machine."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = arguments[0]
        while half := value.type.count // 2:
            halves = (ir.VectorType(_INT, half)(list(range(at, at + half))) for at in (0, half))
            value = builder.fadd(*(builder.shuffle_vector(value, value, part) for part in halves))
        return builder.extract_element(value, _INT(0))

    return vector.dtype(vector), emit


def _lane_by_lane(name: str) -> Any:
    def typed(typing: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return _call(builder, f"llvm.{name}.{{}}", vector, arguments[0].type, *arguments)

        return vector(vector), emit

    return intrinsic(typed)


def _line(typing: Any, array: Any, number: Any) -> Any:
    """The `number`-th group of `LANES` cells."""
    kind = _Vector(array.dtype, LANES)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_line_address(context, builder, signature, arguments, kind), align=4)

    return kind(array, number), emit


def _set_line(typing: Any, array: Any, number: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _line_address(context, builder, signature, arguments, vector)
        builder.store(arguments[2], address, align=4)

    return types.void(array, number, vector), emit


def _line_address(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    number = context.cast(builder, arguments[1], signature.args[1], types.int64)
    return builder.gep(builder.bitcast(data, context.get_value_type(kind).as_pointer()), [number])


line, set_line = map(intrinsic, (_line, _set_line))
load, zeros = (intrinsic(prefer_literal=True)(typed) for typed in (_load, _zeros))
store, where, total = map(intrinsic, (_store, _where, _total))
flags, count_true = map(intrinsic, (_flags, _count_true))
magnitude, root = map(_lane_by_lane, ("fabs", "sqrt"))
