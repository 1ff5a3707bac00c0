"""Matrix products on panels: float32 rows of `LANES` events each, laid end to end.

The intrinsics work on tiles that fit the registers. They are generic LLVM, so any CPU runs them.
"""
# mypy: disable-error-code="untyped-decorator"

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pytmva._arrays import Float32s, Integers
from pytmva._jit import inner
from pytmva.numerics.intrinsics import LANES, _inline, _vector_at, prefetch

HALF = LANES // 2
"""`gather` reads and writes as if a table's rows were a multiple of this long."""

_WORD, _INDEX = ir.IntType(32), ir.IntType(64)
_ROW, _HALF_ROW = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.FloatType(), HALF)
_CACHE_LINE = 64
_ROWS_AHEAD = 32


def aligned_zeros(*shape: int) -> Float32s:
    """Return an array that starts on a cache line, so that no row of a panel straddles two."""
    size = math.prod(shape)
    spare = np.zeros(size + LANES, np.float32)
    return spare[-spare.ctypes.data % _CACHE_LINE // spare.itemsize :][:size].reshape(shape)


@intrinsic(prefer_literal=True)
def stack_array(_: Any, length: Any) -> Any:
    """Return a float32 array of constant length, which lasts until the calling kernel returns."""
    kind = types.float32[::1]

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = cgutils.alloca_once(builder, ir.FloatType(), size=length.literal_value)
        data.align = _CACHE_LINE
        array = context.make_array(kind)(context, builder)
        shape, size = [_INDEX(length.literal_value)], _INDEX(4)
        context.populate_array(
            array, data=data, shape=shape, strides=[size], itemsize=size, meminfo=None
        )
        return array._getvalue()

    return kind(length), generate


@inner
def multiply(
    matrix: Float32s,
    shape: tuple[int, int],
    steps: tuple[int, int],
    source: Float32s,
    target: Float32s,
    scales: bool,
) -> None:
    """Set the panel `target` to `matrix @ source`; or, if it `scales`, multiply it by that.

    The matrix has item (i, k) at `i * steps[0] + k * steps[1]`. Each sum runs in the order of k.
    """
    rows, depth = shape
    row = 0
    while row < rows:
        part, into = matrix[row * steps[0] :], target[row * LANES :]
        if rows - row >= 6 and rows - row != 8:
            _multiply_tile(part, steps, depth, source, LANES, into, scales, 6)
            row += 6
        elif rows - row >= 4:
            _multiply_tile(part, steps, depth, source, LANES, into, scales, 4)
            row += 4
        else:
            _multiply_tile(part, steps, depth, source, LANES, into, scales, 1)
            row += 1


@inner
def multiply_vector(x: Float32s, matrix: Float32s, step: int, target: Float32s) -> None:
    """Set `target` to `x @ matrix`, rounding as `multiply` does. Both are padded to whole rows."""
    for first in range(0, len(target), LANES):
        _multiply_tile(x, (0, 1), len(x), matrix[first:], step, target[first:], False, 1)


@inner
def add_products(
    panels: Float32s, left: int, right: int, shape: tuple[int, int], sums: Float32s
) -> None:
    """Add to item (i, k) of `sums` the dot product of the rows `left + i` and `right + k`.

    `panels` has the shape (panels, items), and the products run over all of them.
    """
    rows, columns = shape
    count, step = panels.shape
    row = 0
    while row < rows:
        tall = rows - row >= 3
        a, column = panels[0, (left + row) * LANES :], 0
        while column < columns:
            wide = columns - column >= 4
            b, into = panels[0, (right + column) * LANES :], sums[row * columns + column :]
            if tall and wide:
                _product_tile(a, b, count, step, into, columns, 3, 4)
            elif tall:
                _product_tile(a, b, count, step, into, columns, 3, 1)
            elif wide:
                _product_tile(a, b, count, step, into, columns, 1, 4)
            else:
                _product_tile(a, b, count, step, into, columns, 1, 1)
            column += 4 if wide else 1
        row += 3 if tall else 1


@inner
def gather(table: Float32s, rows: Integers, first: int, panel: Float32s) -> None:
    """Make the table's `rows[first:]` the lanes of a panel. The last row fills any spare lanes."""
    width, last = table.shape[1], len(rows) - 1
    for ahead in range(first + _ROWS_AHEAD, min(first + _ROWS_AHEAD + LANES, len(rows))):
        for column in range(0, width, LANES):
            prefetch(table, rows[ahead] * width + column)
    for lane in range(0, LANES, HALF):
        for column in range(0, width, HALF):
            source, target = table[0, column:], panel[column * LANES + lane :]
            _transpose_tile(source, width, rows, first + lane, last, target)


@intrinsic(prefer_literal=True)
def _multiply_tile(
    _: Any, a: Any, steps: Any, depth: Any, b: Any, b_step: Any, c: Any, scales: Any, rows: Any
) -> Any:
    def emit(builder: Any, a: Any, steps: Any, depth: Any, b: Any, b_step: Any, *rest: Any) -> None:
        c, scales, _ = rest
        row_step, depth_step = cgutils.unpack_tuple(builder, steps)
        sums = [_zeroed(builder, _ROW) for _ in range(rows.literal_value)]
        with cgutils.for_range(builder, depth) as loop:
            lanes = _load(builder, b, builder.mul(loop.index, b_step), _ROW)
            column = builder.gep(a, [builder.mul(loop.index, depth_step)])
            for i, total in enumerate(sums):
                item = builder.load(builder.gep(column, [builder.mul(_INDEX(i), row_step)]))
                one = builder.insert_element(ir.Constant(_ROW, None), item, _WORD(0))
                _accumulate(builder, total, _shuffle(builder, one, one, [0] * LANES), lanes)
        places = [_vector_at(builder, c, _INDEX(i * LANES), _ROW) for i in range(len(sums))]
        with builder.if_then(scales):
            for total, place in zip(sums, places, strict=True):
                scaled = builder.fmul(builder.load(total), builder.load(place, align=4))
                builder.store(scaled, total)
        for total, place in zip(sums, places, strict=True):
            builder.store(builder.load(total), place, align=4)

    pair = types.UniTuple(types.int64, 2)
    return _inline(types.void, (a, pair, types.int64, b, types.int64, c, types.boolean, rows), emit)


@intrinsic(prefer_literal=True)
def _product_tile(
    _: Any, a: Any, b: Any, count: Any, step: Any, c: Any, c_step: Any, rows: Any, columns: Any
) -> Any:
    height, width = rows.literal_value, columns.literal_value

    def emit(
        builder: Any, a: Any, b: Any, count: Any, step: Any, c: Any, c_step: Any, *_: Any
    ) -> None:
        def fold(u: Any, v: Any) -> Any:
            """Add neighbours, in the order that x86 has one instruction for."""
            even = [0, 2, 8, 10, 4, 6, 12, 14]
            odd = [lane + 1 for lane in even]
            return builder.fadd(_shuffle(builder, u, v, even), _shuffle(builder, u, v, odd))

        sums = [[_zeroed(builder, _HALF_ROW) for _ in range(width)] for _ in range(height)]
        with cgutils.for_range(builder, count) as loop:
            a_rows, b_rows = (builder.gep(p, [builder.mul(loop.index, step)]) for p in (a, b))
            for lane in (0, HALF):
                starts = [_INDEX(i * LANES + lane) for i in range(max(height, width))]
                lefts = [_load(builder, a_rows, start, _HALF_ROW) for start in starts[:height]]
                for k in range(width):
                    right = _load(builder, b_rows, starts[k], _HALF_ROW)
                    for left, totals in zip(lefts, sums, strict=True):
                        _accumulate(builder, totals[k], left, right)
        for i, totals in enumerate(sums):
            four = [builder.load(totals[k % width]) for k in range(4)]
            both = fold(fold(*four[:2]), fold(*four[2:]))
            dots = builder.fadd(
                *(_shuffle(builder, both, both, [*range(k, k + width)]) for k in (0, 4))
            )
            place = _vector_at(builder, c, builder.mul(_INDEX(i), c_step), dots.type)
            builder.store(builder.fadd(builder.load(place, align=4), dots), place, align=4)

    index = types.int64
    return _inline(types.void, (a, b, index, index, c, index, rows, columns), emit)


@intrinsic
def _transpose_tile(
    _: Any, table: Any, width: Any, rows: Any, first: Any, last: Any, c: Any
) -> Any:
    def emit(
        builder: Any, table: Any, width: Any, rows: Any, first: Any, last: Any, c: Any
    ) -> None:
        vectors = []
        for i in range(HALF):
            index = builder.add(first, _INDEX(i))
            index = builder.select(builder.icmp_signed("<", index, last), index, last)
            row = builder.load(builder.gep(rows, [index]))
            vectors.append(_load(builder, table, builder.mul(row, width), _HALF_ROW))
        for bit in (1, 2, 4):  # each round swaps one bit of the row's number with the lane's
            low = [k if not k & bit else HALF + k - bit for k in range(HALF)]
            high = [k + bit for k in low]
            vectors = [
                _shuffle(builder, vectors[i & ~bit], vectors[i | bit], high if i & bit else low)
                for i in range(HALF)
            ]
        for i, vector in enumerate(vectors):
            builder.store(vector, _vector_at(builder, c, _INDEX(i * LANES), _HALF_ROW), align=4)

    index = types.int64
    return _inline(types.void, (table, index, types.int64[::1], index, index, c), emit)


def _zeroed(builder: Any, vector: Any) -> Any:
    return cgutils.alloca_once_value(builder, ir.Constant(vector, None))


def _load(builder: Any, pointer: Any, index: Any, vector: Any) -> Any:
    return builder.load(_vector_at(builder, pointer, index, vector), align=4)


def _shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(_WORD, len(lanes)), lanes)
    return builder.shuffle_vector(first, second, mask)


def _accumulate(builder: Any, total: Any, a: Any, b: Any) -> None:
    kind = ir.FunctionType(a.type, [a.type] * 3)
    fused = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{a.type.count}f32")
    builder.store(builder.call(fused, [a, b, builder.load(total)]), total)
