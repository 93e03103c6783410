"""Vectors of 16 floats as a numba type, for the inner loops that the compiler does not keep in registers.

They are LLVM's portable vectors: one AVX-512 register, or several narrower ones on other CPUs. `+ - * /` work
lane by lane, a scalar stands for 16 copies of itself, and a product may be fused into a sum. Arrays are
C-contiguous, are indexed flat and are not bounds-checked. Everything here is callable from kernels only.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
# Whether a vector is one of 32 registers. If not, a loop can hold only half as many.
IS_WIDE = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]
SQUARE = LANES if IS_WIDE else LANES // 2
_I32 = ir.IntType(32)
_INDICES = ir.VectorType(_I32, LANES)
Emit = Callable[..., Any]


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), LANES))


def _shuffle(builder: Any, a: Any, b: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(_I32, len(lanes))(lanes))


def _broadcast(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(ir.VectorType(scalar.type, LANES)(ir.Undefined), scalar, _I32(0))
    return _shuffle(builder, first, first, [0] * LANES)


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _bits(vector: Any) -> int:
    return 32 if isinstance(vector.element, ir.FloatType) else 64


def _vector_of(*kinds: Any) -> Vector | None:
    vectors = {kind for kind in kinds if isinstance(kind, Vector)}
    return vectors.pop() if len(vectors) == 1 else None


def _lane_by_lane(emit: Emit) -> Emit:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        dtype = signature.return_type.dtype
        vectors = [
            arg if isinstance(kind, Vector) else _broadcast(builder, context.cast(builder, arg, kind, dtype))
            for arg, kind in zip(args, signature.args, strict=True)
        ]
        return emit(builder, *vectors)

    return generate


def _arithmetic(name: str) -> Emit:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=("contract",))


def _if_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


_add, _subtract, _multiply, _divide = map(_arithmetic, ("fadd", "fsub", "fmul", "fdiv"))
_BINARY: dict[Any, Emit] = {
    operator.add: _add,
    operator.iadd: _add,
    operator.sub: _subtract,
    operator.mul: _multiply,
    operator.truediv: _divide,
    # Where either lane is NaN, both give the second.
    min: lambda builder, a, b: _if_less(builder, a, b, a, b),
    max: lambda builder, a, b: _if_less(builder, b, a, a, b),
}
for _function, _emit in _BINARY.items():
    type_callable(_function)(lambda context: lambda a, b: _vector_of(a, b))
    for _kinds in (Vector, Vector), (Vector, types.Number), (types.Number, Vector):
        lower_builtin(_function, *_kinds)(_lane_by_lane(_emit))


@intrinsic
def fill(typing: Any, value: Any) -> Any:
    return Vector(value)(value), _lane_by_lane(lambda builder, vector: vector)


@intrinsic
def if_less(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return a(a, b, then, otherwise), _lane_by_lane(_if_less)


@intrinsic
def sqrt(typing: Any, a: Any) -> Any:
    name = f"llvm.sqrt.v{LANES}f{a.dtype.bitwidth}"
    return a(a), _lane_by_lane(lambda builder, x: _call(builder, name, x.type, x))


@intrinsic
def decay(typing: Any, a: Any) -> Any:
    """exp(−a) for a ≥ 0, and 0 from a = 60 on, which keeps slow subnormal numbers out of later products."""
    mantissa, bias, degree = (23, 127, 6) if a.dtype.bitwidth == 32 else (52, 1023, 12)

    def emit(builder: Any, x: Any) -> Any:
        real, whole = x.type, ir.VectorType(ir.IntType(a.dtype.bitwidth), LANES)
        # Adding this rounds to a whole number, and leaves it in the low bits as a biased exponent.
        magic = real(1.5 * 2.0**mantissa + bias)
        shifted = _subtract(builder, magic, _multiply(builder, x, real(1 / math.log(2))))
        rest = _subtract(builder, _multiply(builder, builder.fsub(magic, shifted), real(math.log(2))), x)
        series = real(1 / math.factorial(degree))
        for term in reversed(range(degree)):
            series = _add(builder, _multiply(builder, series, rest), real(1 / math.factorial(term)))
        power = builder.bitcast(builder.shl(builder.bitcast(shifted, whole), whole(mantissa)), real)
        return _if_less(builder, x, real(60.0), builder.fmul(series, power), real(0.0))

    return a(a), _lane_by_lane(emit)


@intrinsic
def converted(typing: Any, a: Any, like: Any) -> Any:
    """`a` in the precision of the array `like`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if a.dtype == like.dtype:
            return args[0]
        convert = builder.fptrunc if like.dtype.bitwidth == 32 else builder.fpext
        return convert(args[0], context.get_value_type(signature.return_type))

    return Vector(like.dtype)(a, like), generate


def _across_lanes(emit: Emit) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        x = args[0]
        for step in 8, 4, 2, 1:
            x = emit(builder, x, _shuffle(builder, x, x, [lane ^ step for lane in range(LANES)]))
        return builder.extract_element(x, _I32(0))

    return intrinsic(lambda typing, a: (a.dtype(a), generate))


total, product, least = map(_across_lanes, (_add, _multiply, _BINARY[min]))


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> tuple[Any, Any]:
    vector = context.get_value_type(Vector(kind.dtype))
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    return builder.bitcast(first, vector.as_pointer()), vector


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args)[0], align=4)

    return Vector(array.dtype)(array, types.intp), generate


@intrinsic
def load_first(typing: Any, array: Any, index: Any, count: Any) -> Any:
    """Read no more than `count` values; the other lanes are zero."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, vector = _address(context, builder, array, *args[:2])
        mask = builder.icmp_signed("<", _INDICES(list(range(LANES))), _broadcast(builder, args[2]))
        name = f"llvm.masked.load.v{LANES}f{array.dtype.bitwidth}.p0"
        return _call(builder, name, vector, address, _I32(4), mask, vector(0.0))

    return Vector(array.dtype)(array, types.intp, types.int32), generate


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, *args[:2])[0], align=4)

    return types.void(array, types.intp, Vector(array.dtype)), generate


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, *args)[0], cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _I32(0), _I32(3), _I32(1))

    return types.void(array, types.intp), generate


def _zipped(builder: Any, rows: list[Any], unit: int, reach: int) -> list[Any]:
    """Transpose the rows in items of `unit` lanes, within every `reach` lanes."""
    half = len(rows) // 2
    zips = [
        [
            lane // reach * reach + (start + lane % reach // unit // 2) * unit + lane % unit + lane // unit % 2 * SQUARE
            for lane in range(SQUARE)
        ]
        for start in (0, half)
    ]
    for _ in range(half.bit_length()):
        rows = [_shuffle(builder, rows[i], rows[i + half], lanes) for i in range(half) for lanes in zips]
    return rows


@intrinsic
def transpose(typing: Any, table: Any, picks: Any, column: Any, origin: Any, out: Any, place: Any) -> Any:
    """Take SQUARE columns, from `column` on, of the first SQUARE rows in `picks`, less `origin`, as float32.

    Each column goes to `out` from `place` on, LANES after the one before. Those past the table's last are zero.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        source, numbers, shift, target = (
            context.make_array(signature.args[n])(context, builder, args[n]) for n in (0, 1, 3, 4)
        )
        whole, width = args[2].type, builder.extract_value(source.shape, 1)
        given, single = (ir.VectorType(context.get_value_type(each.dtype), SQUARE) for each in (table, out))
        left = _broadcast(builder, builder.trunc(builder.sub(width, args[2]), _I32))
        mask = builder.icmp_signed("<", _INDICES(list(range(LANES))), left)
        mask = _shuffle(builder, mask, mask, list(range(SQUARE)))

        def at(array: Any, index: Any, kind: Any) -> Any:
            return builder.bitcast(builder.gep(array.data, [index]), kind.as_pointer())

        rows, less = [], builder.load(at(shift, args[2], given), align=4)
        for number in range(SQUARE):
            row = builder.zext(builder.load(builder.gep(numbers.data, [whole(number)])), whole)
            address = at(source, builder.add(builder.mul(row, width), args[2]), given)
            name = f"llvm.masked.load.v{SQUARE}f{table.dtype.bitwidth}.p0"
            values = builder.fsub(_call(builder, name, given, address, _I32(4), mask, given(0.0)), less)
            rows.append(values if given == single else builder.fptrunc(values, single))
        # Within groups of four lanes first, where a shuffle is cheapest.
        rows = [row for first in range(0, SQUARE, 4) for row in _zipped(builder, rows[first : first + 4], 1, 4)]
        for first in range(4):
            for block, values in enumerate(_zipped(builder, rows[first::4], 4, SQUARE)):
                builder.store(values, at(target, builder.add(args[5], whole((4 * block + first) * LANES)), single), 4)

    return types.void(table, picks, types.intp, origin, out, types.intp), generate
