"""Instructions that numba does not emit by itself. They are generic LLVM, so any CPU runs them.

Array arguments must be C-ordered. Indices count items from the array's start, whatever its shape.
"""
# mypy: disable-error-code="untyped-decorator"

import sys
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pytmva.numerics.llvm import WORD, fused, inline, on_stack

LANES = 16
"""The float32 items of the vectors that kernels are written for: a cache line."""


@intrinsic
def pointer_to(_: Any, address: Any, dtype: Any) -> Any:
    """Turn an address into a pointer, to be indexed like an array."""
    pointer = types.CPointer(dtype.dtype)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(pointer))

    return pointer(types.uintp, dtype), generate


@intrinsic(prefer_literal=True)
def stack_space(_: Any, length: Any, dtype: Any) -> Any:
    """Return a pointer to a constant number of items on the stack, which may become registers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return on_stack(builder, context.get_data_type(dtype.dtype), length.literal_value)

    return types.CPointer(dtype.dtype)(length, dtype), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading an item into the cache. The index may lie outside the array."""

    def emit(builder: Any, array: Any, index: Any) -> None:
        place = builder.bitcast(builder.gep(array, [index]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [place.type, WORD, WORD, WORD])
        function = builder.module.declare_intrinsic("llvm.prefetch", [place.type], kind)
        builder.call(function, [place, WORD(0), WORD(3), WORD(1)])

    return inline(types.void, (array, types.uint64), emit)


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return a * b + c for floats of one type, fused if the CPU can, in vector and scalar alike."""
    return inline(a, (a, a, a), fused)


@intrinsic
def either(_: Any, condition: Any, yes: Any, no: Any) -> Any:
    """Choose an integer without a branch, which LLVM would take to be predictable."""

    def emit(builder: Any, *values: Any) -> Any:
        chosen = builder.select(*values)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return inline(types.int64, (types.boolean, types.int64, types.int64), emit)


@intrinsic
def trailing_zeros(_: Any, word: Any) -> Any:
    return inline(types.uint64, (types.uint64,), lambda b, word: b.cttz(word, cgutils.false_bit))


@intrinsic
def atomic_load(_: Any, array: Any, index: Any) -> Any:
    """Read an int64, and with it all that its writer wrote before."""

    def emit(builder: Any, array: Any, index: Any) -> Any:
        return builder.load_atomic(builder.gep(array, [index]), "acquire", 8)

    return inline(types.int64, (array, types.int64), emit)


@intrinsic
def atomic_store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(builder: Any, array: Any, index: Any, value: Any) -> None:
        builder.store_atomic(value, builder.gep(array, [index]), "release", 8)

    return inline(types.void, (array, types.int64, types.int64), emit)


@intrinsic
def atomic_replace(_: Any, array: Any, index: Any, old: Any, new: Any) -> Any:
    """Set an int64 to `new` if it is `old`. Of several threads that try, one gets True."""

    def emit(builder: Any, array: Any, index: Any, old: Any, new: Any) -> Any:
        outcome = builder.cmpxchg(builder.gep(array, [index]), old, new, "acq_rel", "acquire")
        return builder.extract_value(outcome, 1)

    return inline(types.boolean, (array, types.int64, types.int64, types.int64), emit)


yield_processor = types.ExternalFunction(
    "SwitchToThread" if sys.platform == "win32" else "sched_yield", types.int32()
)
"""Let another thread run on this core, if one is waiting."""
