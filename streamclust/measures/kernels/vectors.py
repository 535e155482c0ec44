"""SIMD registers as a Numba type, built on LLVM's portable vectors.

A vector is one register wide, so its element type decides its number of lanes. Operations that
make a vector from nothing take `like`, an array whose element type they copy.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from streamclust.measures.kernels.jit import CPU_FEATURES

VECTOR_BYTES = 64 if "+avx512bw" in CPU_FEATURES else 32 if "+avx2" in CPU_FEATURES else 16

_BYTE, _INDEX = ir.IntType(8), ir.IntType(32)
_X86_SHUFFLES = {16: "ssse3.pshuf.b.128", 32: "avx2.pshuf.b", 64: "avx512.pshuf.b.512"}


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.lanes = VECTOR_BYTES * 8 // dtype.bitwidth
        is_float = dtype == types.float32
        element = ir.FloatType() if is_float else ir.IntType(dtype.bitwidth)
        self.llvm = ir.VectorType(element, self.lanes)
        super().__init__(f"v{self.lanes}{'f' if is_float else 'i'}{dtype.bitwidth}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any, of: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), of.as_pointer())


def call_llvm(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}")
    return builder.call(function, arguments)


def permute(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INDEX, len(lanes))(lanes))


@intrinsic
def lane_count(_: Any, like: Any) -> Any:
    lanes = Vector(like.dtype).lanes
    return types.intp(like), lambda context, *_: context.get_constant(types.intp, lanes)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    vector = Vector(array.dtype)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        address = _address(context, builder, array, args[0], args[1], vector.llvm)
        return builder.load(address, align=1)

    return vector(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        address = _address(context, builder, array, args[0], args[1], value.llvm)
        builder.store(args[2], address, align=1)

    return types.void(array, types.intp, value), emit


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading an element that is needed soon. An index out of bounds does no harm."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        address = _address(context, builder, array, args[0], args[1], _BYTE)
        call_llvm(builder, "prefetch.p0", ir.VoidType(), [address, _INDEX(0), _INDEX(3), _INDEX(1)])

    return types.void(array, types.intp), emit


@intrinsic
def splat(_: Any, like: Any, value: Any) -> Any:
    """The same value in every lane."""
    vector = Vector(like.dtype)

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        first = builder.insert_element(vector.llvm(None), args[1], _INDEX(0))
        return permute(builder, first, first, [0] * vector.lanes)

    return vector(like, like.dtype), emit


@intrinsic(prefer_literal=True)
def registers(_: Any, like: Any, count: Any) -> Any:
    """A few vectors to index in a loop of fixed length, which LLVM unrolls into registers."""
    vector = Vector(like.dtype)

    def emit(_: Any, builder: Any, *__: Any) -> Any:
        return cgutils.alloca_once(builder, vector.llvm, size=count.literal_value)

    return types.CPointer(vector)(like, count), emit


def lanewise(operation: Callable[[Any, Vector, Any, Any], Any]) -> Any:
    def typed(_: Any, a: Any, b: Any) -> Any:
        return a(a, b), lambda _, builder, __, args: operation(builder, a, *args)

    return intrinsic(typed)


def _named(name: str) -> Any:
    return lanewise(lambda builder, v, a, b: call_llvm(builder, f"{name}.{v.name}", v.llvm, [a, b]))


add = lanewise(lambda builder, _, a, b: builder.add(a, b))
subtract = lanewise(lambda builder, _, a, b: builder.sub(a, b))
multiply = lanewise(lambda builder, _, a, b: builder.mul(a, b))
xor = lanewise(lambda builder, _, a, b: builder.xor(a, b))
shift_left = lanewise(lambda builder, _, a, b: builder.shl(a, b))
shift_right = lanewise(lambda builder, _, a, b: builder.lshr(a, b))
# Every lane down by one; the second vector's first enters at the top.
shift_down = lanewise(lambda builder, v, a, b: permute(builder, a, b, [*range(1, v.lanes + 1)]))
add_saturating, subtract_saturating = _named("sadd.sat"), _named("ssub.sat")
maximum, minimum = _named("smax"), _named("smin")


def _reduction(name: str) -> Any:
    def typed(_: Any, a: Any) -> Any:
        def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
            return call_llvm(builder, f"vector.reduce.{name}.{a.name}", a.llvm.element, list(args))

        return a.dtype(a), emit

    return intrinsic(typed)


highest, lowest = _reduction("smax"), _reduction("smin")


def _shifted_up(builder: Any, value: Any, distance: int) -> Any:
    lanes = value.type.count
    sources = [lane - distance if lane >= distance else lanes for lane in range(lanes)]
    return permute(builder, value, value.type(None), sources)


@intrinsic(prefer_literal=True)
def shift_up(_: Any, vector: Any, distance: Any) -> Any:
    """Move every lane up by a constant distance; zeros enter at the bottom."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return _shifted_up(builder, args[0], distance.literal_value)

    return vector(vector, distance), emit


@intrinsic
def running_maximum(_: Any, vector: Any) -> Any:
    """Per lane, the largest of it, the lanes below it, and zero."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        [value] = args
        for step in range(vector.lanes.bit_length() - 1):
            below = _shifted_up(builder, value, 1 << step)
            value = call_llvm(builder, f"smax.{vector.name}", vector.llvm, [value, below])
        return value

    return vector(vector), emit


@intrinsic
def last_lane(_: Any, vector: Any) -> Any:
    """The top lane's value in every lane."""
    top = [vector.lanes - 1] * vector.lanes
    return vector(vector), lambda _, builder, __, args: permute(builder, args[0], args[0], top)


@intrinsic
def lane_numbers(_: Any, like: Any) -> Any:
    vector = Vector(like.dtype)
    return vector(like), lambda *_: vector.llvm(list(range(vector.lanes)))


def _look_up_among_16(builder: Any, table: Any, codes: Any) -> Any:
    """Per lane, the byte of `table` that the low four bits of the code select."""
    count = codes.type.count
    if "+ssse3" in CPU_FEATURES:  # LLVM would not find the wide byte shuffles by itself
        repeated = permute(builder, table, table, list(range(16)) * (count // 16))
        return call_llvm(builder, f"x86.{_X86_SHUFFLES[count]}", codes.type, [repeated, codes])
    found, low_bits = codes, builder.and_(codes, codes.type([15] * count))
    for lane in map(_INDEX, range(count)):
        value = builder.extract_element(table, builder.extract_element(low_bits, lane))
        found = builder.insert_element(found, value, lane)
    return found


@intrinsic
def look_up(_: Any, like: Any, table: Any, table_start: Any, codes: Any, codes_start: Any) -> Any:
    """Per lane, the signed byte table[table_start + codes[codes_start + lane]], for codes below 32.

    Reads at least 16 codes, however few the lanes.
    """
    vector = Vector(like.dtype)
    sixteen, all_codes = ir.VectorType(_BYTE, 16), ir.VectorType(_BYTE, max(vector.lanes, 16))

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        halves = _address(context, builder, table, args[1], args[2], sixteen)
        keys = builder.load(_address(context, builder, codes, args[3], args[4], all_codes), align=1)
        low, high = (
            _look_up_among_16(builder, builder.load(builder.gep(halves, [half]), align=1), keys)
            for half in (_INDEX(0), _INDEX(1))
        )
        is_high = builder.icmp_signed(">", keys, all_codes([15] * all_codes.count))
        found = builder.select(is_high, high, low)
        return builder.sext(permute(builder, found, found, list(range(vector.lanes))), vector.llvm)

    return vector(like, table, types.intp, codes, types.intp), emit


@intrinsic
def never_inline(_: Any) -> Any:
    """Called in a large subroutine, whose copies would cost the compiler time and memory."""

    def emit(_: Any, builder: Any, *__: Any) -> None:
        builder.function.attributes.discard("alwaysinline")
        builder.function.attributes.add("noinline")

    return types.void(), emit
