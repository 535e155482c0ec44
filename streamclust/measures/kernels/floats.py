"""Operations on vectors of float32. None of them expects a NaN."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from streamclust.measures.kernels.vectors import VECTOR_BYTES, call_llvm, lanewise, permute

LANES = VECTOR_BYTES // 4


def _lesser(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


plus = lanewise(lambda builder, _, a, b: builder.fadd(a, b))
times = lanewise(lambda builder, _, a, b: builder.fmul(a, b))
lesser = lanewise(lambda builder, _, a, b: _lesser(builder, a, b))
greater = lanewise(lambda builder, _, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Fused where the CPU can, so its last bit must never decide a result."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return call_llvm(builder, f"fmuladd.{a.name}", a.llvm, list(args))

    return a(a, b, c), emit


@intrinsic
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", args[0], args[1]), args[2], args[3])

    return then(a, b, then, otherwise), emit


def _across_lanes(operation: Callable[[Any, Any, Any], Any]) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        [value] = args
        for step in range(1, LANES.bit_length()):
            partners = [lane ^ (LANES >> step) for lane in range(LANES)]
            value = operation(builder, value, permute(builder, value, value, partners))
        return builder.extract_element(value, ir.IntType(32)(0))

    return intrinsic(lambda _, vector: (vector.dtype(vector), emit))


least, total = _across_lanes(_lesser), _across_lanes(lambda builder, a, b: builder.fadd(a, b))


@intrinsic
def first_equal(_: Any, a: Any, b: Any) -> Any:
    """The first lane in which the two are equal. There must be one."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        mask = builder.bitcast(builder.fcmp_ordered("==", *args), ir.IntType(LANES))
        return builder.cttz(builder.zext(mask, ir.IntType(64)), ir.IntType(1)(1))

    return types.int64(a, b), emit


@intrinsic
def lane_of(_: Any, vector: Any, lane: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.extract_element(*args)

    return vector.dtype(vector, types.int64), emit


@intrinsic
def with_lane(_: Any, vector: Any, lane: Any, other: Any) -> Any:
    """The vector, with one lane taken from another."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        bits = ir.IntType(LANES)
        mask = builder.shl(bits(1), builder.trunc(args[1], bits))
        chosen = builder.bitcast(mask, ir.VectorType(ir.IntType(1), LANES))
        return builder.select(chosen, args[2], args[0])

    return vector(vector, types.int64, other), emit
