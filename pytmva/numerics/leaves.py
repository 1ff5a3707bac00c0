"""Operations on all the float32 values of a search tree's leaf at once, in a fixed order."""
# mypy: disable-error-code="untyped-decorator"

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pytmva._arrays import Float32s
from pytmva.numerics.intrinsics import LANES
from pytmva.numerics.llvm import (
    INDEX,
    WORD,
    accumulate,
    floats,
    fused,
    inline,
    load,
    offset,
    on_stack,
    row_of,
    shuffle,
    spread,
    store,
)

LEAF = 64
"""How many points a leaf holds."""

_VECTOR = floats(LEAF)
_POWER_OF_TWO = (1.535336e-4, 1.339887e-3, 9.618437e-3, 0.05550332, 0.24022648, 0.69314718, 1.0)
"""2**r from -1/2 to 1/2, highest power first."""
_ROUNDER = 1.5 * 2**23  # adding it leaves a number's nearest integer in the lowest bits


def _extreme(relation: str, builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(relation, a, b), a, b)


def _folding(pointer: Any, combine: Callable[[Any, Any, Any], Any]) -> Any:
    def emit(builder: Any, pointer: Any) -> Any:
        vector = load(builder, _VECTOR, pointer)
        while half := vector.type.count // 2:
            halves = (range(first, first + half) for first in (0, half))
            vector = combine(builder, *(shuffle(builder, vector, vector, h) for h in halves))
        return builder.extract_element(vector, WORD(0))

    return inline(types.float32, (pointer,), emit)


@intrinsic
def leaf_space(_: Any) -> Any:
    """Return a pointer to a leaf's worth of values on the stack, aligned for vectors."""
    pointer = types.CPointer(types.float32)
    return inline(pointer, (), lambda builder: on_stack(builder, _VECTOR.element, LEAF))


@intrinsic
def leaf_decay(_: Any, pointer: Any, least: Any) -> Any:
    """Replace each v by exp(least - v), to 1e-7 times the exponent; but by 1e-26 at least."""

    def emit(builder: Any, pointer: Any, least: Any) -> None:
        def every(number: float) -> Any:
            return _VECTOR([number] * LEAF)

        words = ir.VectorType(WORD, LEAF)
        excess = builder.fsub(load(builder, _VECTOR, pointer), spread(builder, least, LEAF))
        excess, base = _extreme("<", builder, excess, every(60)), every(-math.log2(math.e))
        whole = fused(builder, excess, base, every(_ROUNDER))
        rest = fused(builder, excess, base, builder.fsub(every(_ROUNDER), whole))
        series = every(_POWER_OF_TWO[0])
        for coefficient in _POWER_OF_TWO[1:]:
            series = fused(builder, series, rest, every(coefficient))
        exponent = builder.shl(builder.bitcast(whole, words), words([23] * LEAF))
        bits = builder.add(builder.bitcast(series, words), exponent)
        store(builder, builder.bitcast(bits, _VECTOR), pointer)

    return inline(types.void, (pointer, types.float32), emit)


@intrinsic
def leaf_sum(_: Any, pointer: Any) -> Any:
    return _folding(pointer, lambda builder, a, b: builder.fadd(a, b))


def leaf_sums(values: Float32s) -> Float32s:
    """Return what `leaf_sum` gives along the last axis, to the last bit."""
    while half := values.shape[-1] // 2:
        values = values[..., :half] + values[..., half:]
    return values[..., 0]


@intrinsic
def leaf_minimum(_: Any, pointer: Any) -> Any:
    return _folding(pointer, partial(_extreme, "<"))


@intrinsic
def leaf_maximum(_: Any, pointer: Any) -> Any:
    return _folding(pointer, partial(_extreme, ">"))


def _comparing(pointer: Any, relation: str) -> Any:
    def emit(builder: Any, pointer: Any, limit: Any) -> Any:
        values, limits = load(builder, _VECTOR, pointer), spread(builder, limit, LEAF)
        return builder.bitcast(builder.fcmp_ordered(relation, values, limits), INDEX)

    return inline(types.uint64, (pointer, types.float32), emit)


@intrinsic
def leaf_below(_: Any, pointer: Any, limit: Any) -> Any:
    """Return a word whose bit i tells whether value i is less than `limit`."""
    return _comparing(pointer, "<")


@intrinsic
def leaf_up_to(_: Any, pointer: Any, limit: Any) -> Any:
    return _comparing(pointer, "<=")


@intrinsic
def leaf_nonzero(_: Any, pointer: Any) -> Any:
    """Return a word whose bit i tells whether value i is other than 0."""

    def emit(builder: Any, pointer: Any) -> Any:
        flags = builder.fcmp_unordered("!=", load(builder, _VECTOR, pointer), _VECTOR(None))
        return builder.bitcast(flags, INDEX)

    return inline(types.uint64, (pointer,), emit)


def _elementwise(pointer: Any, row: Any, operation: str) -> Any:
    def emit(builder: Any, *places: Any) -> None:
        operands = (load(builder, _VECTOR, place) for place in places)
        store(builder, getattr(builder, operation)(*operands), places[0])

    return inline(types.void, (pointer, row), emit)


@intrinsic
def leaf_add(_: Any, pointer: Any, row: Any) -> Any:
    """Add an array to the values at `pointer`. LLVM would unroll so short a loop into scalars."""
    return _elementwise(pointer, row, "fadd")


@intrinsic
def leaf_multiply(_: Any, pointer: Any, row: Any) -> Any:
    return _elementwise(pointer, row, "fmul")


def _distances(block: Any, x: Any, out: Any, *, adds: bool) -> Any:
    def emit(builder: Any, block: Any, width: Any, x: Any, out: Any) -> None:
        start = load(builder, _VECTOR, out) if adds else _VECTOR(None)
        total = cgutils.alloca_once_value(builder, start)
        with cgutils.for_range(builder, width) as loop:
            own = spread(builder, builder.load(offset(builder, x, loop.index)), LEAF)
            row = load(builder, _VECTOR, block, builder.mul(loop.index, INDEX(LEAF)))
            step = builder.fsub(own, row)
            accumulate(builder, total, step, step)
        store(builder, builder.load(total), out)

    return inline(types.void, (block, types.int64, x, out), emit)


@intrinsic
def plain_distances(_: Any, block: Any, width: Any, x: Any, out: Any) -> Any:
    """Put at `out` the squared distances from the point at `x` to a block (width, LEAF)."""
    return _distances(block, x, out, adds=False)


@intrinsic
def add_distances(_: Any, block: Any, width: Any, x: Any, out: Any) -> Any:
    """Continue `plain_distances` with further variables."""
    return _distances(block, x, out, adds=True)


@intrinsic
def scaled_distances(
    _: Any, block: Any, width: Any, x: Any, factors: Any, wanted: Any, out: Any
) -> Any:
    """Like `plain_distances` with a factor on each step, for the points whose bit is `wanted`."""
    part = floats(LANES)

    def emit(builder: Any, block: Any, width: Any, x: Any, factors: Any, *rest: Any) -> None:
        wanted, out = rest
        with cgutils.for_range(builder, INDEX(LEAF // LANES)) as strip:
            first = builder.mul(strip.index, INDEX(LANES))
            bits = builder.trunc(builder.lshr(wanted, first), ir.IntType(LANES))
            depth = builder.select(cgutils.is_null(builder, bits), INDEX(0), width)
            total = cgutils.alloca_once_value(builder, part(None))
            with cgutils.for_range(builder, depth) as loop:
                own, factor = (builder.load(offset(builder, p, loop.index)) for p in (x, factors))
                with builder.if_then(builder.fcmp_ordered("!=", factor, factor.type(0))):
                    column = row_of(builder, block, LEAF, loop.index)
                    step = builder.fsub(
                        load(builder, part, column, first), spread(builder, own, LANES)
                    )
                    step = builder.fmul(step, spread(builder, factor, LANES))
                    builder.store(
                        builder.fadd(builder.load(total), builder.fmul(step, step)), total
                    )
            store(builder, builder.load(total), out, first)

    return inline(types.void, (block, types.int64, x, factors, types.uint64, out), emit)


@intrinsic
def leaf_in_box(_: Any, block: Any, width: Any, low: Any, high: Any, row: Any, out: Any) -> Any:
    """Copy a row to `out`, with 0 for the points that are not above `low` and up to `high`."""

    def emit(builder: Any, block: Any, width: Any, low: Any, high: Any, row: Any, out: Any) -> None:
        part = floats(8)  # LLVM would pack and unpack the flags of a longer vector
        for half in 0, LEAF // 2:  # a whole leaf would not stay in registers
            firsts = range(half, half + LEAF // 2, part.count)
            parts = [
                cgutils.alloca_once_value(builder, load(builder, part, row, i)) for i in firsts
            ]
            with cgutils.for_range(builder, width) as loop:
                column = row_of(builder, block, LEAF, loop.index)
                for relation, edges in (">", low), ("<=", high):
                    edge = spread(
                        builder, builder.load(offset(builder, edges, loop.index)), part.count
                    )
                    for first, kept in zip(firsts, parts, strict=True):
                        holds = builder.fcmp_ordered(
                            relation, load(builder, part, column, first), edge
                        )
                        builder.store(builder.select(holds, builder.load(kept), part(None)), kept)
            for first, kept in zip(firsts, parts, strict=True):
                store(builder, builder.load(kept), out, first)

    return inline(types.void, (block, types.int64, low, high, row, out), emit)
