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
from pytmva.numerics.llvm import INDEX, floats, inline, load, offset, spread, store, tile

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
    _: Any, starts: Any, weights: Any, count: Any, columns: Any, x: Any, out: Any, shape: Any
) -> Any:
    """`shape` has the rows and the events that are summed at once, in registers, and the lanes."""
    height, width, total = (each.literal_value for each in shape)
    is_indirect, doubles = columns != types.none, ir.VectorType(ir.DoubleType(), width)

    def emit(builder: Any, starts: Any, weights: Any, count: Any, *rest: Any) -> None:
        columns, x, out, _ = rest

        def weight(j: Any, k: int) -> Any:
            return offset(builder, weights, builder.add(builder.mul(count, INDEX(k)), j))

        def values(j: Any) -> Any:
            j = builder.load(offset(builder, columns, j)) if is_indirect else j
            row = offset(builder, x, builder.mul(j, INDEX(total)))
            return builder.fpext(load(builder, floats(width), row, event), doubles)

        with cgutils.for_range(builder, INDEX(total // width)) as strips:
            event = builder.mul(strips.index, INDEX(width))
            firsts = [builder.load(offset(builder, starts, k)) for k in range(height)]
            sums = tile(builder, [spread(builder, s, width) for s in firsts], count, weight, values)
            for k, own in enumerate(sums):
                store(builder, own, offset(builder, out, k * total), event)

    return inline(types.void, (starts, weights, types.int64, columns, x, out, shape), emit)
