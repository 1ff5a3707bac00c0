"""Matrix products on panels: float32 rows of `LANES` events each, laid end to end.

The intrinsics work on tiles that fit the registers. They are generic LLVM, so any CPU runs them.
"""
# mypy: disable-error-code="untyped-decorator"

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pytmva._arrays import Float32s, Integers
from pytmva._jit import inner
from pytmva.numerics.intrinsics import LANES, prefetch
from pytmva.numerics.llvm import (
    INDEX,
    accumulate,
    floats,
    inline,
    load,
    row_of,
    shuffle,
    spread,
    store,
)

HALF = LANES // 2
"""`gather` reads and writes as if a table's rows were a multiple of this long."""

_ROW, _HALF_ROW = floats(LANES), floats(HALF)
_ROWS_AHEAD = 32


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
            _multiply_tile(part, steps, depth, source, into, scales, 6)
            row += 6
        elif rows - row >= 4:
            _multiply_tile(part, steps, depth, source, into, scales, 4)
            row += 4
        else:
            _multiply_tile(part, steps, depth, source, into, scales, 1)
            row += 1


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
    _: Any, a: Any, steps: Any, depth: Any, b: Any, c: Any, scales: Any, rows: Any
) -> Any:
    def emit(builder: Any, a: Any, steps: Any, depth: Any, b: Any, c: Any, *rest: Any) -> None:
        scales, _ = rest
        row_step, depth_step = cgutils.unpack_tuple(builder, steps)
        sums = [_zeroed(builder, _ROW) for _ in range(rows.literal_value)]
        with cgutils.for_range(builder, depth) as loop:
            lanes = load(builder, _ROW, b, builder.mul(loop.index, INDEX(LANES)))
            column = builder.gep(a, [builder.mul(loop.index, depth_step)])
            for i, total in enumerate(sums):
                item = builder.load(builder.gep(column, [builder.mul(INDEX(i), row_step)]))
                accumulate(builder, total, spread(builder, item, LANES), lanes)
        with builder.if_then(scales):
            for i, total in enumerate(sums):
                factors = load(builder, _ROW, c, i * LANES)
                builder.store(builder.fmul(builder.load(total), factors), total)
        for i, total in enumerate(sums):
            store(builder, builder.load(total), c, i * LANES)

    pair = types.UniTuple(types.int64, 2)
    return inline(types.void, (a, pair, types.int64, b, c, types.boolean, rows), emit)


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
            return builder.fadd(shuffle(builder, u, v, even), shuffle(builder, u, v, odd))

        sums = [[_zeroed(builder, _HALF_ROW) for _ in range(width)] for _ in range(height)]
        with cgutils.for_range(builder, count) as loop:
            a_rows, b_rows = (builder.gep(p, [builder.mul(loop.index, step)]) for p in (a, b))
            for lane in (0, HALF):
                starts = [INDEX(i * LANES + lane) for i in range(max(height, width))]
                lefts = [load(builder, _HALF_ROW, a_rows, start) for start in starts[:height]]
                for k in range(width):
                    right = load(builder, _HALF_ROW, b_rows, starts[k])
                    for left, totals in zip(lefts, sums, strict=True):
                        accumulate(builder, totals[k], left, right)
        for i, totals in enumerate(sums):
            four = [builder.load(totals[k % width]) for k in range(4)]
            both = fold(fold(*four[:2]), fold(*four[2:]))
            dots = builder.fadd(
                *(shuffle(builder, both, both, [*range(k, k + width)]) for k in (0, 4))
            )
            place = row_of(builder, c, c_step, INDEX(i))
            store(builder, builder.fadd(load(builder, dots.type, place), dots), place)

    index = types.int64
    return inline(types.void, (a, b, index, index, c, index, rows, columns), emit)


@intrinsic
def _transpose_tile(
    _: Any, table: Any, width: Any, rows: Any, first: Any, last: Any, c: Any
) -> Any:
    def emit(
        builder: Any, table: Any, width: Any, rows: Any, first: Any, last: Any, c: Any
    ) -> None:
        vectors = []
        for i in range(HALF):
            index = builder.add(first, INDEX(i))
            index = builder.select(builder.icmp_signed("<", index, last), index, last)
            row = builder.load(builder.gep(rows, [index]))
            vectors.append(load(builder, _HALF_ROW, table, builder.mul(row, width)))
        for i, vector in enumerate(transposed(builder, vectors)):
            store(builder, vector, c, i * LANES)

    index = types.int64
    return inline(types.void, (table, index, types.int64[::1], index, index, c), emit)


def transposed(builder: Any, rows: list[Any]) -> list[Any]:
    """Emit the columns of `HALF` vectors, by shuffles that x86 has one instruction for."""
    for bit, low, shift in [
        (4, [0, 1, 2, 3, 8, 9, 10, 11], 4),
        (2, [0, 8, 1, 9, 4, 12, 5, 13], 2),
        (1, [0, 8, 1, 9, 4, 12, 5, 13], 2),
    ]:
        high = [lane + shift for lane in low]
        rows = [
            shuffle(builder, rows[i & ~bit], rows[i | bit], high if i & bit else low)
            for i in range(HALF)
        ]
    return rows


def _zeroed(builder: Any, vector: Any) -> Any:
    return cgutils.alloca_once_value(builder, vector(None))
