"""Weighted sums in double precision, along a row or across a block, with the same rounding.

A long sum deals its terms in turn to `_WAYS` subtotals, which along a row are a vector's lanes.
These are added to the start in order. The terms that are left, or all of a short sum's, come last.
"""
# mypy: disable-error-code="untyped-decorator"

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pytmva._arrays import Array, Float32s, Float64s, Integers
from pytmva._jit import inlined, kernel
from pytmva.numerics.dense import BLOCK
from pytmva.numerics.llvm import (
    INDEX,
    WORD,
    accumulate,
    inline,
    load,
    load_floats,
    offset,
    rolled,
    row_of,
    shuffle,
    spread,
    store,
)

ROWS = 4
"""The sums that are best taken together."""
LONG = 32
"""From so many terms on, a sum is long."""

_WAYS = 4
_STREAMS = 4


@inlined
def linear_sums(
    starts: Float64s, weights: Float64s, x: Float32s, lanes: int, out: Float64s
) -> None:
    """Fill `out[k * lanes + event]` from `starts[k]` and row k of weights."""
    count, k = weights.shape[1], 0
    while k < len(starts):
        if lanes == 1:
            (out[k],) = _along_rows(starts[k], weights[k], count, x, 0, 0, 1)
        elif k + ROWS <= len(starts):
            _across_block(starts, weights, k, count, None, x, out, ROWS)
            k += ROWS - 1
        else:
            _across_block(starts, weights, k, count, None, x, out, 1)
        k += 1


@inlined
def sum_of_some(
    start: Float64s, weights: Float64s, columns: Integers, block: Float32s, out: Float64s
) -> None:
    _across_block(start, weights, 0, len(weights), columns, block, out, 1)


@kernel
def sum_rows(weights: Float64s, values: Array, start: float, out: Float64s) -> None:
    """Give each event one sum. The items of a row must lie side by side."""
    (count, width), down = values.shape, values.strides[0]
    share = count // _STREAMS
    for i in range(share):  # memory serves places that lie far apart at the same time
        sums = _along_rows(start, weights, width, values, i * down, share * down, _STREAMS)
        for stream in range(_STREAMS):
            out[stream * share + i, 0] = sums[stream]
    for i in range(share * _STREAMS, count):
        (out[i, 0],) = _along_rows(start, weights, width, values, i * down, 0, 1)


@intrinsic(prefer_literal=True)
def _along_rows(
    _: Any, start: Any, weights: Any, count: Any, x: Any, at: Any, apart: Any, rows: Any
) -> Any:
    """Return the sums of `rows` rows, which start `at` so many bytes into x, and bytes `apart`."""
    height, doubles = rows.literal_value, ir.VectorType(ir.DoubleType(), _WAYS)

    def emit(builder: Any, start: Any, weights: Any, count: Any, x: Any, *rest: Any) -> Any:
        at, apart, _ = rest
        places = [builder.add(at, builder.mul(apart, INDEX(i))) for i in range(height)]
        rows = [cgutils.pointer_add(builder, x, place) for place in places]

        def add_terms(totals: list[Any], first: Any, stop: Any, size: int) -> None:
            with rolled(builder, first, stop, size) as j:
                factors = load(builder, ir.VectorType(doubles.element, size), weights, j)
                for total, row in zip(totals, rows, strict=True):
                    values = builder.fpext(load_floats(builder, size, row, j), factors.type)
                    accumulate(builder, total, factors, values)

        dealt = _dealt(builder, count)
        totals = [cgutils.alloca_once_value(builder, spread(builder, start, 1)) for _ in rows]
        with builder.if_then(cgutils.is_not_null(builder, dealt)):
            ways = [cgutils.alloca_once_value(builder, doubles(None)) for _ in rows]
            add_terms(ways, INDEX(0), dealt, _WAYS)
            for total, own in zip(totals, map(builder.load, ways), strict=True):
                for way in range(_WAYS):
                    _add(builder, total, shuffle(builder, own, own, [way]))
        add_terms(totals, dealt, count, 1)
        sums = [builder.extract_element(builder.load(total), WORD(0)) for total in totals]
        return cgutils.pack_array(builder, sums)

    index, result = types.int64, types.UniTuple(types.float64, height)
    return inline(result, (types.float64, weights, index, x, index, index, rows), emit)


@intrinsic(prefer_literal=True)
def _across_block(
    _: Any, starts: Any, weights: Any, k: Any, count: Any, columns: Any, x: Any, y: Any, rows: Any
) -> Any:
    """Fill `rows` rows of `y` from row k on, for as many events at once as fit the registers."""
    height, is_indirect = rows.literal_value, columns != types.none
    doubles = ir.VectorType(ir.DoubleType(), 32 // height)

    def emit(builder: Any, starts: Any, weights: Any, k: Any, count: Any, *rest: Any) -> None:
        columns, x, y, _ = rest
        rows = [builder.add(k, INDEX(i)) for i in range(height)]
        factors = [row_of(builder, weights, count, row) for row in rows]

        def every(numbers: Any, index: Any) -> Any:
            return spread(builder, builder.load(offset(builder, numbers, index)), doubles.count)

        def add_terms(totals: list[Any], first: Any, stop: Any, step: int) -> None:
            with rolled(builder, first, stop, step) as j:
                column = builder.load(offset(builder, columns, j)) if is_indirect else j
                row = row_of(builder, x, BLOCK, column)
                values = builder.fpext(load_floats(builder, doubles.count, row, event), doubles)
                for total, own in zip(totals, factors, strict=True):
                    accumulate(builder, total, every(own, j), values)

        dealt = _dealt(builder, count)
        with rolled(builder, INDEX(0), INDEX(BLOCK), doubles.count) as event:
            totals = [cgutils.alloca_once_value(builder, every(starts, row)) for row in rows]
            with (
                builder.if_then(cgutils.is_not_null(builder, dealt)),
                rolled(builder, INDEX(0), INDEX(_WAYS), 1) as way,
            ):
                ways = [cgutils.alloca_once_value(builder, doubles(None)) for _ in rows]
                add_terms(ways, way, dealt, _WAYS)
                for total, own in zip(totals, ways, strict=True):
                    _add(builder, total, builder.load(own))
            add_terms(totals, dealt, count, 1)
            for total, row in zip(totals, rows, strict=True):
                own = row_of(builder, y, BLOCK, row)
                store(builder, builder.load(total), own, event)

    index = types.int64
    return inline(types.void, (starts, weights, index, index, columns, x, y, rows), emit)


def _add(builder: Any, total: Any, value: Any) -> None:
    builder.store(builder.fadd(builder.load(total), value), total)


def _dealt(builder: Any, count: Any) -> Any:
    """Emit how many of a sum's terms go to the subtotals."""
    is_long = builder.icmp_signed(">=", count, INDEX(LONG))
    return builder.select(is_long, builder.and_(count, INDEX(-_WAYS)), INDEX(0))
