"""The few machine operations that numba has no words for. None of them checks bounds."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_BYTE, _INT, _LONG = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_LINE = ir.VectorType(_BYTE, 64)


def _load(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any, first: int = 0) -> Any:
    data = context.make_array(signature.args[first])(context, builder, arguments[first]).data
    return builder.load(builder.bitcast(builder.gep(data, [arguments[first + 1]]), kind.as_pointer()), align=1)


@intrinsic
def byte_at(_: Any, data: Any, at: Any) -> tuple[Any, Callable[..., Any]]:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(_load(context, builder, signature, arguments, _BYTE), _LONG)

    return types.int64(data, types.int64), emit


@intrinsic
def word_at(_: Any, data: Any, at: Any) -> tuple[Any, Callable[..., Any]]:
    """Eight bytes, the first in the lowest bits."""
    return types.int64(data, types.int64), lambda *call: _load(call[0], call[1], call[2], call[3], _LONG)


@intrinsic
def matches(_: Any, data: Any, at: Any, byte: Any) -> tuple[Any, Callable[..., Any]]:
    """Bit i says whether `data[at + i] == byte`, for 64 bytes at once."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        one = builder.insert_element(_LINE(None), builder.trunc(arguments[2], _BYTE), _INT(0))
        wanted = builder.shuffle_vector(one, one, ir.VectorType(_INT, 64)(None))
        line = _load(context, builder, signature, arguments, _LINE)
        return builder.bitcast(builder.icmp_unsigned("==", line, wanted), _LONG)

    return types.int64(data, types.int64, types.int64), emit


@intrinsic
def differences(_: Any, data: Any, at: Any, other: Any, place: Any) -> tuple[Any, Callable[..., Any]]:
    """Bit i says whether byte i from `data[at]` on differs from that from `other[place]` on, for 32 bytes at once."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.VectorType(_BYTE, 32)
        own, theirs = (_load(context, builder, signature, arguments, kind, first) for first in (0, 2))
        return builder.zext(builder.bitcast(builder.icmp_unsigned("!=", own, theirs), _INT), _LONG)

    return types.int64(data, types.int64, other, types.int64), emit


@intrinsic
def lowest_bit(_: Any, bits: Any) -> tuple[Any, Callable[..., Any]]:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.int64), emit


@intrinsic
def load_cell(_: Any, address: Any, cell: Any) -> tuple[Any, Callable[..., Any]]:
    """A float32 kept with its bits inverted, so that memory never written reads as NaN."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.load(builder.gep(builder.inttoptr(arguments[0], _INT.as_pointer()), [arguments[1]]))
        return builder.bitcast(builder.not_(bits), ir.FloatType())

    return types.float32(types.int64, types.int64), emit


@intrinsic
def store_cell(_: Any, address: Any, value: Any) -> tuple[Any, Callable[..., Any]]:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.not_(builder.bitcast(arguments[1], _INT))
        builder.store(bits, builder.inttoptr(arguments[0], _INT.as_pointer()))
        return context.get_dummy_value()

    return types.none(types.int64, types.float32), emit


@intrinsic
def claim(_: Any, address: Any) -> tuple[Any, Callable[..., Any]]:
    """Touch a cell as a write would, and leave it as it is.

    A fresh page that is read first and then written is mapped twice, and every other core is interrupted for it.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.cmpxchg(builder.inttoptr(arguments[0], _INT.as_pointer()), _INT(0), _INT(0), "monotonic")
        return context.get_dummy_value()

    return types.none(types.int64), emit


@intrinsic
def prefetch(_: Any, address: Any) -> tuple[Any, Callable[..., Any]]:
    """Start fetching memory that will soon be written. Any address is safe."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = builder.inttoptr(arguments[0], _BYTE.as_pointer())
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [pointer, _INT(1), _INT(3), _INT(1)])
        return context.get_dummy_value()

    return types.none(types.int64), emit
