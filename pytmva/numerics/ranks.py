"""Complete trees on a block of events, each value of which is a byte: how many cuts it passes.

A vector holds four times as many bytes as floats. Leaves are looked up as bytes too, and the events
of a row of ranks lie in the order that their unpacking into floats undoes.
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
from pytmva.numerics.llvm import INDEX, WORD, floats, inline, load, offset, shuffle, spread, store
from pytmva.numerics.panels import HALF

MOST_CUTS = 255
"""Of one row of ranks."""
ROW = BLOCK // 4
"""The words in a row of ranks."""

_FLOATS, _WORDS = floats(HALF), ir.VectorType(WORD, HALF)
_BYTES = ir.VectorType(ir.IntType(8), 4 * HALF)
_TABLE = 16  # the bytes that one instruction picks from
_TABLES = ir.VectorType(_BYTES.element, _TABLE)
_EVENTS = [HALF * (byte // 4 % 4) + 4 * (byte // _TABLE) + byte % 4 for byte in range(4 * HALF)]
_MASKS = (1, 2, 3, 4)  # on a leaf's bytes, or LLVM would merge the look-ups and take them singly
_SIGNS = 0x80808080  # x86 compares only signed bytes


def limits_of(ranks: Array) -> Array:
    """Return the words that `add_responses` takes for cuts of these uint32 ranks."""
    return ranks * 0x01010101 ^ _SIGNS


def tables_of(leaves: Float32s) -> Array:
    """Return what `add_responses` takes for the last axis: of each 16 leaves, each byte in turn."""
    *trees, count = leaves.shape
    padded = np.pad(leaves, [(0, 0)] * len(trees) + [(0, -count % _TABLE)]).view(np.uint8)
    masked = padded.reshape(*trees, -1, _TABLE, 4) ^ np.array(_MASKS, np.uint8)
    return masked.swapaxes(-1, -2).copy().reshape(*trees, -1)


@intrinsic
def fill_ranks(_: Any, values: Any, cuts: Any, count: Any, row: Any) -> Any:
    """Fill a row with the number of the first `count` cuts that each value is at or above."""

    def emit(builder: Any, values: Any, cuts: Any, count: Any, row: Any) -> None:
        for word in range(0, ROW, HALF):
            xs = [load(builder, _FLOATS, values, 4 * word + i * HALF) for i in range(4)]
            counts = [cgutils.alloca_once_value(builder, _WORDS(None)) for _ in xs]
            with cgutils.for_range(builder, count) as loop:
                cut = spread(builder, builder.load(offset(builder, cuts, loop.index)), HALF)
                for x, passed in zip(xs, counts, strict=True):
                    step = builder.zext(builder.fcmp_ordered(">=", x, cut), _WORDS)
                    builder.store(builder.add(builder.load(passed), step), passed)
            words = _WORDS(_SIGNS)
            for i, passed in enumerate(counts):
                words = builder.xor(words, builder.shl(builder.load(passed), _WORDS(8 * i)))
            words = builder.bitcast(words, _BYTES)
            places = [4 * (event % HALF) + event // HALF for event in _EVENTS]
            store(builder, shuffle(builder, words, words, places), row, word)

    return inline(types.void, (values, cuts, types.int64, row), emit)


@intrinsic
def add_responses(
    _: Any, totals: Any, ranks: Any, offsets: Any, limits: Any, leaves: Any, levels: Any
) -> Any:
    """Add a complete tree's responses to `BLOCK` float32 totals.

    Node n has the children 2n + 1 and 2n + 2. Events go right if their rank, in the row that starts
    at `offsets[n]`, exceeds that of `limits[n]`.
    `levels` is a tuple as long as the tree is deep, which makes the depth known when compiling.
    """
    forks = 2 ** len(levels) - 1

    def emit(builder: Any, totals: Any, ranks: Any, *tree: Any) -> None:
        offsets, limits, leaves, _ = tree

        def numbers_of_leaves(node: int) -> list[Any]:
            if node >= forks:
                return [_BYTES(node - forks)] * (ROW // HALF)
            sides = numbers_of_leaves(2 * node + 1), numbers_of_leaves(2 * node + 2)
            start = builder.zext(builder.load(offset(builder, offsets, node)), INDEX)
            row, limit = offset(builder, ranks, start), builder.load(offset(builder, limits, node))
            limit = builder.bitcast(spread(builder, limit, HALF), _BYTES)
            chosen = []
            for i, (left, right) in enumerate(zip(*sides, strict=True)):
                passes = builder.icmp_signed(">", load(builder, _BYTES, row, i * HALF), limit)
                chosen.append(builder.select(passes, right, left))
            return chosen

        for i, numbers in enumerate(numbers_of_leaves(0)):
            planes = [
                _look_up(builder, offset(builder, leaves, _TABLE * byte), forks + 1, numbers)
                for byte in range(4)
            ]
            planes = [builder.xor(p, _BYTES(mask)) for p, mask in zip(planes, _MASKS, strict=True)]
            for quarter, responses in enumerate(_as_floats(builder, planes)):
                place = (4 * i + quarter) * HALF
                sums = builder.fadd(load(builder, _FLOATS, totals, place), responses)
                store(builder, sums, totals, place)

    return inline(types.void, (totals, ranks, offsets, limits, leaves, levels), emit)


@intrinsic
def carry(_: Any, subtotals: Any, totals: Any) -> Any:
    """Add `BLOCK` float32 subtotals to float64 totals, and clear them."""

    def emit(builder: Any, subtotals: Any, totals: Any) -> None:
        doubles = ir.VectorType(ir.DoubleType(), HALF)
        for first in range(0, BLOCK, HALF):
            addends = builder.fpext(load(builder, _FLOATS, subtotals, first), doubles)
            sums = builder.fadd(load(builder, doubles, totals, first), addends)
            store(builder, sums, totals, first)
            store(builder, _FLOATS(None), subtotals, first)

    return inline(types.void, (subtotals, totals), emit)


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
