"""Which points lie in boxes of one centre and shape, where a tree has too few levels to tell.

One pass over a coarse copy finds each point's gap: how far out it lies in its furthest variable.
That settles a box of any size, except for points that are close to its edge.
"""
# mypy: disable-error-code="untyped-decorator"

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from pytmva._arrays import Float32s, Float64s, Integers, aligned_zeros
from pytmva._jit import inlined, inner
from pytmva.numerics.intrinsics import trailing_zeros
from pytmva.numerics.leaves import LEAF
from pytmva.numerics.llvm import INDEX, floats, inline, load, spread, store, tile
from pytmva.numerics.search_tree import MAX_VARIABLES
from pytmva.numerics.stack import stack_array

GROUP = 16
"""The most centres whose gaps are found together."""

_CENTRES = GROUP * MAX_VARIABLES
_SHORTS = ir.VectorType(ir.IntType(16), LEAF)
_FURTHEST_POINT, _FURTHEST_CENTRE = 10_900, 21_800  # their difference fits an int16
_MOST_EXCESS = 1e9  # which float64 still resolves finely
_BEYOND = _FURTHEST_POINT + _FURTHEST_CENTRE + 2.0
_ERROR = 1.01  # of a gap, from rounding both of its ends


class Sieve(NamedTuple):
    blocks: Integers
    """A search tree's blocks on a grid, as int16. There are none if the sieve is not in use."""
    points: Float32s
    """Each slot's point as it is, for those close to an edge."""
    sides: Float32s
    axes: Float64s
    """Rows of the grid's origin, and of its steps in a unit."""
    steps: float
    """From the centre to the edges of a box of scale 1."""

    @classmethod
    def of(cls, blocks: Float32s, sides: Float32s) -> "Sieve":
        with np.errstate(all="ignore"):
            low = blocks.min(axis=(0, 2), initial=np.inf).astype(np.float64)
            halves = (blocks.max(axis=(0, 2), initial=-np.inf) - low) / 2
            steps = float(_FURTHEST_POINT / (halves / sides).max())
            axes = np.array([low + halves, steps / sides.astype(np.float64)])
        grid = aligned_zeros((len(blocks) * bool(np.isfinite(axes).all()), *blocks.shape[1:]), "i2")
        for j, (origin, factor) in enumerate(axes.T if len(grid) else ()):
            grid[:, j] = np.rint((blocks[:, j].astype(np.float64) - origin) * factor)
        points = blocks.swapaxes(1, 2).copy().reshape(-1, len(sides))
        return cls(grid, points, sides, axes, steps / 2)


class Gaps(NamedTuple):
    """Those of one centre."""

    table: Integers
    """Shape (leaves, LEAF). There are none if the sieve cannot be used."""
    excess: float
    """It has been taken off them all, so that they fit an int16."""


@inner
def fill_gaps(sieve: Sieve, queries: Float32s, tables: Integers, excesses: Any) -> None:
    """Find the gaps of up to `GROUP` centres, which share the reading of each leaf.

    A far centre is moved inwards. It stays twice as far out as any point, so no variable that the
    move takes in among the points can decide a gap. If it is too far, its excess is infinite.
    """
    centres, width = stack_array(_CENTRES, _CENTRES, np.int16), queries.shape[1]
    for q, x in enumerate(queries):
        excess = 0.0
        for j in range(width):
            over = abs(_place(sieve, x, j)) - _FURTHEST_CENTRE
            excess = max(excess, over) if over < _MOST_EXCESS else np.inf
        for j in range(width):
            place = _place(sieve, x, j)
            moved = math.copysign(abs(place) - excess, place) if abs(place) > excess else 0
            centres[q * width + j] = moved
        excesses[q] = excess
    for leaf, block in enumerate(sieve.blocks):
        for q in range(len(queries)):
            _leaf_gaps(block, width, centres[q * width :], tables[q, leaf])


@inlined
def _place(sieve: Sieve, x: Float32s, j: int) -> Any:
    return np.rint((x[j] - sieve.axes[0, j]) * sieve.axes[1, j])


@inlined
def sift(
    sieve: Sieve, x: Float32s, gaps: Gaps, scale: float, leaf: int, row: Float32s, out: Any
) -> bool:
    """Copy a leaf's row to `out`, with 0 outside a box, unless no point can be inside."""
    (inside, doubtful), own = _limits(sieve, gaps, scale), gaps.table[np.uint64(leaf)]
    unsure = _up_to(own, doubtful)
    if not unsure:
        return False
    _keep(own, inside, row, out)
    unsure ^= _up_to(own, inside)
    while unsure:
        i = np.int64(trailing_zeros(unsure))
        unsure &= unsure - np.uint64(1)
        out[i] = row[i] if _is_inside(sieve.points[leaf * LEAF + i], x, sieve.sides, scale) else 0
    return True


@inner
def half_side(side: float, scale: float) -> float:
    return 0.5 * scale * side if side < np.inf else np.inf


@inner
def _is_inside(point: Float32s, x: Float32s, sides: Float32s, scale: float) -> bool:
    inside = True
    for j in range(len(x)):
        half = half_side(sides[j], scale)
        inside &= (point[j] > x[j] - half) & (point[j] <= x[j] + half)
    return inside


@inlined
def _limits(sieve: Sieve, gaps: Gaps, scale: float) -> tuple[int, int]:
    """Return the largest gaps that are certainly, and possibly, inside a box."""
    edge = scale * sieve.steps - gaps.excess
    edge = min(edge, _BEYOND) if edge > 0 else 0.0
    return math.floor(edge - _ERROR), math.floor(edge + _ERROR)


@intrinsic
def _leaf_gaps(_: Any, block: Any, width: Any, centre: Any, out: Any) -> Any:
    def widen(builder: Any, gaps: Any, a: Any, b: Any) -> None:
        def larger(u: Any, v: Any) -> Any:
            return builder.select(builder.icmp_signed(">", u, v), u, v)

        step = builder.sub(a, b)
        builder.store(larger(builder.load(gaps), larger(step, builder.neg(step))), gaps)

    def emit(builder: Any, block: Any, width: Any, centre: Any, out: Any) -> None:
        (gaps,) = tile(builder, [_SHORTS(None)], width, (centre, 1), (block, LEAF), widen)
        store(builder, gaps, out)

    return inline(types.void, (block, types.int64, centre, out), emit)


def _flags(builder: Any, gaps: Any, most: Any) -> Any:
    return builder.icmp_signed("<=", load(builder, _SHORTS, gaps), spread(builder, most, LEAF))


@intrinsic
def _up_to(_: Any, gaps: Any, most: Any) -> Any:
    """Return a word whose bit i tells whether gap i is at most `most`."""

    def emit(builder: Any, gaps: Any, most: Any) -> Any:
        return builder.bitcast(_flags(builder, gaps, most), INDEX)

    return inline(types.uint64, (gaps, types.int16), emit)


@intrinsic
def _keep(_: Any, gaps: Any, most: Any, row: Any, out: Any) -> Any:
    def emit(builder: Any, gaps: Any, most: Any, row: Any, out: Any) -> None:
        values = load(builder, floats(LEAF), row)
        store(builder, builder.select(_flags(builder, gaps, most), values, values.type(None)), out)

    return inline(types.void, (gaps, types.int16, row, out), emit)
