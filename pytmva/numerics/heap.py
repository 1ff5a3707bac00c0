"""Blocks of any size, for kernels that count no references.

Counting them would make a kernel slower to compile and to call, and cost time in its loops.
"""
# mypy: disable-error-code="untyped-decorator"

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pytmva.numerics.dense import BLOCK
from pytmva.numerics.llvm import CACHE_LINE, INDEX, offset, wrapped
from pytmva.numerics.panels import HALF

_BYTES = cgutils.voidptr_t
_SPARE = CACHE_LINE + 4 * HALF * BLOCK  # bytes: `fill_block` fills whole tiles of float32


@intrinsic
def heap_block(_: Any, rows: Any, dtype: Any) -> Any:
    """Return rows of `BLOCK` zeros, which start on a cache line. The caller must `release` them."""
    kind = types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        length = builder.mul(values[0], INDEX(BLOCK))
        size = builder.add(builder.mul(length, INDEX(kind.dtype.bitwidth // 8)), INDEX(_SPARE))
        room = _call(builder, _BYTES, "PyMem_RawCalloc", size, INDEX(1))
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, room)):
            context.call_conv.return_user_exc(builder, MemoryError, ("No room to score events.",))
        beyond = builder.urem(builder.ptrtoint(room, INDEX), INDEX(CACHE_LINE))
        data = offset(builder, room, builder.sub(INDEX(CACHE_LINE), beyond))
        builder.store(room, _origin(builder, data))
        return wrapped(context, builder, kind, data, length)

    return kind(types.intp, dtype), generate


@intrinsic
def release(_: Any, *arrays: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        for kind, array in zip(arrays, cgutils.unpack_tuple(builder, values[0]), strict=True):
            origin = _origin(builder, context.make_array(kind)(context, builder, array).data)
            _call(builder, ir.VoidType(), "PyMem_RawFree", builder.load(origin))
        return context.get_dummy_value()

    return types.void(types.StarArgTuple.from_types(arrays)), generate


def _origin(builder: Any, data: Any) -> Any:
    """The word before an array tells where its allocation starts."""
    return offset(builder, builder.bitcast(data, _BYTES.as_pointer()), -1)


def _call(builder: Any, result: Any, name: str, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)
