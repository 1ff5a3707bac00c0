"""Complete trees on `SPAN` events at once, with one bit for each event: whether it passes a cut.

A node then costs three logical operations on one vector. Leaves are looked up as bytes.
"""
# mypy: disable-error-code="untyped-decorator"

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pytmva._arrays import Array, Float32s
from pytmva.numerics.dense import BLOCK
from pytmva.numerics.llvm import (
    INDEX,
    WORD,
    floats,
    inline,
    load,
    offset,
    on_stack,
    rolled,
    row_of,
    shuffle,
    spread,
    store,
)
from pytmva.numerics.panels import HALF

SPAN = 4 * BLOCK

_FLOATS, _WORDS = floats(HALF), ir.VectorType(WORD, HALF)
_BYTES = ir.VectorType(ir.IntType(8), 4 * HALF)
_TABLE = 16  # the bytes that one instruction picks from
_TABLES = ir.VectorType(_BYTES.element, _TABLE)
_MASKS = (1, 2, 3, 4)  # on a leaf's bytes, or LLVM would merge the look-ups and take them singly
_UNPACKED = [HALF * (byte // 4 % 4) + 4 * (byte // _TABLE) + byte % 4 for byte in range(4 * HALF)]

# Neither the bits nor the leaves are moved back into the order of the events.
_BITS = [event // 32 * 32 + 4 * (event % 8) + (0, 2, 1, 3)[event // 8 % 4] for event in range(SPAN)]
PLACES = np.array([bit % 8 * _BYTES.count + _UNPACKED[bit // 8] for bit in _BITS], np.uint8)
"""Where each event lies among the totals."""


def tables_of(leaves: Float32s) -> Array:
    """Return what `add_responses` takes for the last axis: of each 16 leaves, each byte in turn."""
    *trees, count = leaves.shape
    padded = np.zeros((*trees, count + -count % _TABLE), np.float32)
    padded[..., :count] = leaves
    masked = padded.view(np.uint32) ^ np.array(_MASKS, np.uint8).view(np.uint32)
    return masked.view(np.uint8).reshape(-1, _TABLE, 4).swapaxes(1, 2).reshape(*trees, -1)


@intrinsic
def fill_bits(_: Any, values: Any, cuts: Any, start: Any, stop: Any, bits: Any) -> Any:
    """Note which of `BLOCK` values are at or above each cut, in a word of that cut's row."""

    def emit(builder: Any, values: Any, cuts: Any, start: Any, stop: Any, bits: Any) -> None:
        xs = [load(builder, _FLOATS, values, first) for first in range(0, BLOCK, HALF)]
        with rolled(builder, start, stop, 1) as number:
            cut = spread(builder, builder.load(offset(builder, cuts, number)), HALF)
            passes = [builder.sext(builder.fcmp_ordered(">=", x, cut), _WORDS) for x in xs]
            passes = [builder.bitcast(each, _BYTES) for each in passes]
            for size in 2, 1:  # four vectors make one of bytes, with none moved from its place
                lanes = [byte + byte // size % 2 * _BYTES.count for byte in range(_BYTES.count)]
                pairs = zip(passes[::2], passes[1::2], strict=True)
                passes = [shuffle(builder, *pair, lanes) for pair in pairs]
            row = row_of(builder, bits, SPAN // BLOCK, number)
            for i, each in enumerate(passes):
                word = builder.bitcast(builder.icmp_signed("<", each, _BYTES(0)), WORD)
                store(builder, word, builder.bitcast(row, WORD.as_pointer()), i)

    return inline(types.void, (values, cuts, types.int64, types.int64, bits), emit)


@intrinsic(prefer_literal=True)
def add_responses(_: Any, totals: Any, bits: Any, offsets: Any, leaves: Any, levels: Any) -> Any:
    """Add a complete tree's responses to `SPAN` float32 totals.

    Node n has the children 2n + 1 and 2n + 2. Events go right if their bit is set in the row that
    starts at the word `offsets[n]`. The number of `levels` must be known when compiling.
    """
    depth = levels.literal_value

    def emit(builder: Any, totals: Any, bits: Any, offsets: Any, leaves: Any, _: Any) -> None:
        digits = [_WORDS(None)] * 8  # of the leaves' numbers, the lowest first

        def visit(node: int, digit: int, present: Any) -> None:
            start = builder.zext(builder.load(offset(builder, offsets, node)), INDEX)
            right = builder.and_(present, load(builder, _WORDS, bits, start))
            digits[digit] = builder.or_(digits[digit], right)
            if digit:
                visit(2 * node + 1, digit - 1, builder.xor(present, right))
                visit(2 * node + 2, digit - 1, right)

        visit(0, depth - 1, _WORDS(-1))
        rows = on_stack(builder, _WORDS, len(digits))
        for i, row in enumerate(_transposed_bits(builder, digits)):
            store(builder, row, rows, i)
        with cgutils.for_range(builder, INDEX(len(digits))) as loop:
            numbers = load(builder, _BYTES, rows, loop.index)
            planes = [
                _look_up(builder, offset(builder, leaves, _TABLE * byte), 2**depth, numbers)
                for byte in range(4)
            ]
            planes = [builder.xor(p, _BYTES(mask)) for p, mask in zip(planes, _MASKS, strict=True)]
            own = row_of(builder, totals, _BYTES.count, loop.index)
            for quarter, responses in enumerate(_as_floats(builder, planes)):
                sums = builder.fadd(load(builder, _FLOATS, own, quarter * HALF), responses)
                store(builder, sums, own, quarter * HALF)

    return inline(types.void, (totals, bits, offsets, leaves, levels), emit)


@intrinsic
def carry(_: Any, subtotals: Any, totals: Any) -> Any:
    """Add `SPAN` float32 subtotals to float64 totals, and clear them."""

    def emit(builder: Any, subtotals: Any, totals: Any) -> None:
        doubles = ir.VectorType(ir.DoubleType(), HALF)
        with cgutils.for_range_slice(builder, INDEX(0), INDEX(SPAN), INDEX(HALF)) as (first, _):
            addends = builder.fpext(load(builder, _FLOATS, subtotals, first), doubles)
            sums = builder.fadd(load(builder, doubles, totals, first), addends)
            store(builder, sums, totals, first)
            store(builder, _FLOATS(None), subtotals, first)

    return inline(types.void, (subtotals, totals), emit)


def _transposed_bits(builder: Any, rows: list[Any]) -> list[Any]:
    """Emit eight vectors. In each byte, bit k of the jth is bit j of the kth that was given."""
    rows = rows.copy()
    for step, mask in (4, 0x0F0F0F0F), (2, 0x33333333), (1, 0x55555555):
        for k in (k for k in range(len(rows)) if not k & step):
            unlike = builder.xor(builder.lshr(rows[k], _WORDS(step)), rows[k + step])
            unlike = builder.and_(unlike, _WORDS(mask))
            rows[k] = builder.xor(rows[k], builder.shl(unlike, _WORDS(step)))
            rows[k + step] = builder.xor(rows[k + step], unlike)
    return rows


def _look_up(builder: Any, table: Any, count: int, numbers: Any) -> Any:
    """Emit one byte of the leaves that have these numbers. `count` is a power of two."""
    if count > _TABLE:
        half = count // 2
        tables = table, offset(builder, table, 4 * half)
        low, high = (_look_up(builder, own, half, numbers) for own in tables)
        is_high = builder.icmp_unsigned("!=", builder.and_(numbers, _BYTES(half)), _BYTES(0))
        return builder.select(is_high, high, low)
    items, numbers = load(builder, _TABLES, table), builder.and_(numbers, _BYTES(_TABLE - 1))
    picked = _BYTES(None)
    for lane in map(WORD, range(_BYTES.count)):  # LLVM makes one permutation of this
        item = builder.extract_element(items, builder.extract_element(numbers, lane))
        picked = builder.insert_element(picked, item, lane)
    return picked


def _as_floats(builder: Any, planes: list[Any]) -> list[Any]:
    """Emit four vectors of floats from the vectors of their first to fourth bytes."""

    def unpack(first: Any, second: Any, size: int, start: int) -> Any:
        lanes = [
            side + half + start + item + byte
            for half in (0, _TABLE)
            for item in range(0, _TABLE // 2, size)
            for side in (0, _BYTES.count)
            for byte in range(size)
        ]
        return shuffle(builder, first, second, lanes)

    starts = 0, _TABLE // 2
    a, b, c, d = planes
    pairs = [(unpack(a, b, 1, i), unpack(c, d, 1, i)) for i in starts]
    return [builder.bitcast(unpack(*pair, 2, i), _FLOATS) for pair in pairs for i in starts]
