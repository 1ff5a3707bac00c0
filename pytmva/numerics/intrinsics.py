"""Instructions that numba does not emit by itself. They are generic LLVM, so any CPU runs them.

Array arguments must be C-ordered. Indices count items from the array's start, whatever its shape.
"""
# mypy: disable-error-code="untyped-decorator"

import sys
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 16
"""The float32 items of the vectors that kernels are written for: a cache line."""
TREE_LANES = 2 * LANES
"""How many events `add_tree_responses` takes at once."""

_WORD, _INDEX = ir.IntType(32), ir.IntType(64)


def _inline(result: Any, arguments: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    """Make an intrinsic from `emit(builder, *values)`, which gets each array as a bare pointer."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bare = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(signature.args, values, strict=True)
        ]
        emitted = emit(builder, *bare)
        return context.get_dummy_value() if result == types.void else emitted

    return result(*arguments), generate


def _vector_at(builder: Any, pointer: Any, index: Any, vector: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [index]), vector.as_pointer())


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
        item = context.get_data_type(dtype.dtype)
        return cgutils.alloca_once(builder, item, size=length.literal_value)

    return types.CPointer(dtype.dtype)(length, dtype), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading an item into the cache. The index may lie outside the array."""

    def emit(builder: Any, array: Any, index: Any) -> None:
        place = builder.bitcast(builder.gep(array, [index]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [place.type, _WORD, _WORD, _WORD])
        function = builder.module.declare_intrinsic("llvm.prefetch", [place.type], kind)
        builder.call(function, [place, _WORD(0), _WORD(3), _WORD(1)])

    return _inline(types.void, (array, types.uint64), emit)


@intrinsic
def add_pair(_: Any, array: Any, index: Any, first: Any, second: Any) -> Any:
    """Add to the int64 items at `index` and `index + 1` in one operation."""

    def emit(builder: Any, array: Any, index: Any, *addends: Any) -> None:
        pair = ir.Constant(ir.VectorType(_INDEX, 2), None)
        for lane, addend in enumerate(addends):
            pair = builder.insert_element(pair, addend, _WORD(lane))
        place = _vector_at(builder, array, index, pair.type)
        builder.store(builder.add(builder.load(place, align=8), pair), place, align=8)

    return _inline(types.void, (array, types.uint64, types.int64, types.int64), emit)


@intrinsic
def add_tree_responses(
    _: Any, totals: Any, block: Any, first: Any, offsets: Any, cuts: Any, leaves: Any, levels: Any
) -> Any:
    """Add a complete tree's responses to `TREE_LANES` float32 totals from `first` on.

    Node n tests `block[offsets[n] + event] >= cuts[n]` and has the children 2n + 1 and 2n + 2.
    `levels` is a tuple as long as the tree is deep, which makes the depth known when compiling.
    """
    forks = 2 ** len(levels) - 1
    vector = ir.VectorType(ir.FloatType(), TREE_LANES)

    def emit(builder: Any, totals: Any, block: Any, first: Any, *tree: Any) -> None:
        offsets, cuts, leaves, _ = tree

        def item(array: Any, index: int) -> Any:
            return builder.load(builder.gep(array, [_INDEX(index)]))

        def spread(value: Any) -> Any:
            one = builder.insert_element(ir.Constant(vector, None), value, _WORD(0))
            return builder.shuffle_vector(
                one, one, ir.Constant(ir.VectorType(_WORD, TREE_LANES), None)
            )

        def response(node: int) -> Any:
            if node >= forks:
                return spread(item(leaves, node - forks))
            left, right = response(2 * node + 1), response(2 * node + 2)
            offset = builder.zext(item(offsets, node), _INDEX)
            x = builder.load(_vector_at(builder, events, offset, vector), align=4)
            goes_right = builder.fcmp_ordered(">=", x, spread(item(cuts, node)))
            return builder.select(goes_right, right, left)

        events = builder.gep(block, [first])
        place = _vector_at(builder, totals, first, vector)
        builder.store(builder.fadd(builder.load(place, align=4), response(0)), place, align=4)

    return _inline(types.void, (totals, block, types.int64, offsets, cuts, leaves, levels), emit)


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return a * b + c for floats of one type, fused if the CPU can, in vector and scalar alike."""

    def emit(builder: Any, *values: Any) -> Any:
        kind = values[0].type
        signature = ir.FunctionType(kind, [kind] * 3)
        return builder.call(
            builder.module.declare_intrinsic("llvm.fmuladd", [kind], signature), values
        )

    return _inline(a, (a, a, a), emit)


@intrinsic
def trailing_zeros(_: Any, word: Any) -> Any:
    return _inline(types.uint64, (types.uint64,), lambda b, word: b.cttz(word, cgutils.false_bit))


@intrinsic
def atomic_load(_: Any, array: Any, index: Any) -> Any:
    """Read an int64, and with it all that its writer wrote before."""

    def emit(builder: Any, array: Any, index: Any) -> Any:
        return builder.load_atomic(builder.gep(array, [index]), "acquire", 8)

    return _inline(types.int64, (array, types.int64), emit)


@intrinsic
def atomic_store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(builder: Any, array: Any, index: Any, value: Any) -> None:
        builder.store_atomic(value, builder.gep(array, [index]), "release", 8)

    return _inline(types.void, (array, types.int64, types.int64), emit)


@intrinsic
def atomic_replace(_: Any, array: Any, index: Any, old: Any, new: Any) -> Any:
    """Set an int64 to `new` if it is `old`. Of several threads that try, one gets True."""

    def emit(builder: Any, array: Any, index: Any, old: Any, new: Any) -> Any:
        outcome = builder.cmpxchg(builder.gep(array, [index]), old, new, "acq_rel", "acquire")
        return builder.extract_value(outcome, 1)

    return _inline(types.boolean, (array, types.int64, types.int64, types.int64), emit)


yield_processor = types.ExternalFunction(
    "SwitchToThread" if sys.platform == "win32" else "sched_yield", types.int32()
)
"""Let another thread run on this core, if one is waiting."""
