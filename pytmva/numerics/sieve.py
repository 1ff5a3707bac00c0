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
from pytmva.numerics.intrinsics import stack_space
from pytmva.numerics.leaves import LEAF
from pytmva.numerics.llvm import INDEX, floats, inline, load, offset, spread, store, tile
from pytmva.numerics.search_tree import MAX_VARIABLES

_SHORTS = ir.VectorType(ir.IntType(16), LEAF)
_FURTHEST_POINT, _FURTHEST_CENTRE = 12_000, 20_000  # their difference fits an int16
_BEYOND = _FURTHEST_POINT + _FURTHEST_CENTRE + 2.0
_ERROR = 1.01  # of a gap, from rounding both of its ends


class Sieve(NamedTuple):
    blocks: Integers
    """A search tree's blocks on a grid, as int16. There are none if the sieve is not in use."""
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
        return cls(grid, axes, steps / 2)


@inner
def fill_gaps(sieve: Sieve, x: Float32s, gaps: Integers) -> bool:
    """Find each slot's gap from the centre `x`, unless that lies too far out."""
    centre = stack_space(MAX_VARIABLES, np.int16)
    for j in range(len(x)):
        place = np.rint((x[j] - sieve.axes[0, j]) * sieve.axes[1, j])
        if not abs(place) <= _FURTHEST_CENTRE:
            return False
        centre[j] = place
    for leaf in range(len(sieve.blocks)):
        _leaf_gaps(sieve.blocks[leaf], len(x), centre, gaps[leaf])
    return True


@inlined
def next_leaf_in_reach(sieve: Sieve, gaps: Integers, scale: float, leaf: int) -> int:
    """Return the next leaf that may have a point in a box. -1 starts and ends the round."""
    doubtful = _limits(sieve, scale)[1]
    for following in range(leaf + 1, len(gaps)):
        if _up_to(gaps[np.uint64(following)], doubtful):
            return following
    return -1


@inlined
def sift(sieve: Sieve, gaps: Integers, scale: float, row: Float32s, out: Any) -> bool:
    """Copy a leaf's row to `out`, with 0 for points outside a box. Tell whether that is certain."""
    inside, doubtful = _limits(sieve, scale)
    _keep(gaps, inside, row, out)
    return _up_to(gaps, inside) == _up_to(gaps, doubtful)


@inlined
def _limits(sieve: Sieve, scale: float) -> tuple[int, int]:
    """Return the largest gaps that are certainly, and possibly, inside a box."""
    edge = min(scale * sieve.steps, _BEYOND) if scale > 0 else 0.0
    return math.floor(edge - _ERROR), math.floor(edge + _ERROR)


@intrinsic
def _leaf_gaps(_: Any, block: Any, width: Any, centre: Any, out: Any) -> Any:
    def widen(builder: Any, gaps: Any, a: Any, b: Any) -> None:
        def larger(u: Any, v: Any) -> Any:
            return builder.select(builder.icmp_signed(">", u, v), u, v)

        step = builder.sub(a, b)
        builder.store(larger(builder.load(gaps), larger(step, builder.neg(step))), gaps)

    def emit(builder: Any, block: Any, width: Any, centre: Any, out: Any) -> None:
        (gaps,) = tile(
            builder,
            [_SHORTS(None)],
            width,
            lambda j, _: offset(builder, centre, j),
            lambda j: load(builder, _SHORTS, block, builder.mul(j, INDEX(LEAF))),
            widen,
        )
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
