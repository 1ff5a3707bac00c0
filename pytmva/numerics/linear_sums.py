"""Weighted sums in double precision, for one event or a block, with the same rounding."""
# mypy: disable-error-code="untyped-decorator"

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pytmva._arrays import Float32s, Float64s, Integers
from pytmva._jit import inlined
from pytmva.numerics.dense import BLOCK
from pytmva.numerics.llvm import INDEX, accumulate, inline, load, offset, spread, store

ROWS = 4
"""The sums that are best taken together."""


@inlined
def linear_sums(
    starts: Float64s, weights: Float64s, x: Float32s, lanes: int, out: Float64s
) -> None:
    """Fill `out[k * lanes + event]` from `starts[k]` and row k of weights, taken in order."""
    count, together = weights.shape[1], len(starts) // ROWS * ROWS
    for k in range(0, together, ROWS):
        if lanes == 1:
            _sums(starts[k:], weights[k], count, None, x, out[k:], (ROWS, 1, 1))
        else:
            _sums(starts[k:], weights[k], count, None, x, out[k * BLOCK :], (ROWS, 8, BLOCK))
    for k in range(together, len(starts)):
        if lanes == 1:
            _sums(starts[k:], weights[k], count, None, x, out[k:], (1, 1, 1))
        else:
            _sums(starts[k:], weights[k], count, None, x, out[k * BLOCK :], (1, 32, BLOCK))


@inlined
def sum_of_some(
    start: Float64s, weights: Float64s, columns: Integers, block: Float32s, out: Float64s
) -> None:
    _sums(start, weights, len(weights), columns, block, out, (1, 32, BLOCK))


@intrinsic(prefer_literal=True)
def _sums(
    _: Any, starts: Any, weights: Any, count: Any, columns: Any, x: Any, out: Any, tile: Any
) -> Any:
    """`tile` has the rows and the events that are summed at once, in registers, and the lanes."""
    height, width, total = (each.literal_value for each in tile)
    is_indirect = columns != types.none

    def emit(builder: Any, starts: Any, weights: Any, count: Any, *rest: Any) -> None:
        columns, x, out, _ = rest

        def across(table: Any, index: Any) -> Any:
            return spread(builder, builder.load(offset(builder, table, index)), width)

        with cgutils.for_range(builder, INDEX(total // width)) as strips:
            event = builder.mul(strips.index, INDEX(width))
            sums = [cgutils.alloca_once_value(builder, across(starts, k)) for k in range(height)]
            with cgutils.for_range(builder, count) as loop:
                j = (
                    builder.load(offset(builder, columns, loop.index))
                    if is_indirect
                    else loop.index
                )
                row = offset(builder, x, builder.mul(j, INDEX(total)))
                values = load(builder, ir.VectorType(x.type.pointee, width), row, event)
                values = builder.fpext(values, ir.VectorType(ir.DoubleType(), width))
                for k, own in enumerate(sums):
                    place = builder.add(builder.mul(count, INDEX(k)), loop.index)
                    accumulate(builder, own, across(weights, place), values)
            for k, own in enumerate(sums):
                store(builder, builder.load(own), offset(builder, out, k * total), event)

    return inline(types.void, (starts, weights, types.int64, columns, x, out, tile), emit)
