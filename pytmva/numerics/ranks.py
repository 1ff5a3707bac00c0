"""Complete trees on a block of events, each value of which is a byte: how many cuts it passes.

A vector holds four times as many bytes as floats. Each word of a row of ranks holds four events
that lie `HALF` apart, so that shifts alone turn words into vectors of events in order.
"""
# mypy: disable-error-code="untyped-decorator"

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pytmva.numerics.dense import BLOCK
from pytmva.numerics.llvm import INDEX, WORD, floats, inline, load, offset, spread, store
from pytmva.numerics.panels import HALF

MOST_CUTS = 255
"""Of one row of ranks."""
ROW = BLOCK // 4
"""The words in a row of ranks."""

_FLOATS, _WORDS = floats(HALF), ir.VectorType(WORD, HALF)
_BYTES = ir.VectorType(ir.IntType(8), 4 * HALF)
_SIGNS = 0x80808080  # x86 compares only signed bytes


def limits_of(ranks: Any) -> Any:
    """Return the words that `add_responses` takes for cuts of these uint32 ranks."""
    return ranks * 0x01010101 ^ _SIGNS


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
            store(builder, words, row, word)

    return inline(types.void, (values, cuts, types.int64, row), emit)


@intrinsic
def add_responses(
    _: Any, totals: Any, ranks: Any, offsets: Any, limits: Any, leaves: Any, levels: Any
) -> Any:
    """Add a complete tree's responses to `BLOCK` float32 totals.

    Node n has the children 2n + 1 and 2n + 2. Events go right if their rank, in the row that starts
    at `offsets[n]`, exceeds that of `limits[n]`. There is room for at least `HALF` leaves.
    `levels` is a tuple as long as the tree is deep, which makes the depth known when compiling.
    """
    forks = 2 ** len(levels) - 1

    def emit(builder: Any, totals: Any, ranks: Any, *tree: Any) -> None:
        offsets, limits, leaves, _ = tree

        def numbers_of_leaves(node: int) -> list[Any]:
            if node >= forks:
                # Doubled, or LLVM would see whole bytes below, and look them up one by one.
                return [_BYTES(2 * (node - forks))] * (ROW // HALF)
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
            for byte in range(4):
                words = builder.lshr(builder.bitcast(numbers, _WORDS), _WORDS(8 * byte + 1))
                responses = _look_up(builder, leaves, forks + 1, words)
                place = (4 * i + byte) * HALF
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


def _look_up(builder: Any, table: Any, length: int, words: Any) -> Any:
    """Emit the items that the low bits of some words number. `length` is a power of two."""
    if length > HALF:
        half = length // 2
        low, high = (_look_up(builder, offset(builder, table, i), half, words) for i in (0, half))
        to_sign = builder.shl(words, _WORDS(32 - half.bit_length()))
        return builder.select(builder.icmp_signed("<", to_sign, _WORDS(0)), high, low)
    items, numbers = load(builder, _FLOATS, table), builder.and_(words, _WORDS(HALF - 1))
    picked = _FLOATS(None)
    for lane in map(WORD, range(HALF)):  # LLVM makes one permutation of this
        item = builder.extract_element(items, builder.extract_element(numbers, lane))
        picked = builder.insert_element(picked, item, lane)
    return picked
