"""Sums over the points of a search tree that lie in a box. Only leaves on its edge are read."""
# mypy: disable-error-code="untyped-decorator"

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pytmva._arrays import Float32s, Float64s
from pytmva._jit import inlined
from pytmva.numerics.intrinsics import stack_space, trailing_zeros
from pytmva.numerics.leaves import leaf_in_box, leaf_space, leaf_sum, leaf_sums
from pytmva.numerics.llvm import INDEX, WORD, floats, inline, load, offset, row_of, spread
from pytmva.numerics.search_tree import SearchTree, over_nodes

_LEVELS = 5  # that a walk descends in a step, by testing all the nodes there at once
_FAN = 2**_LEVELS
_PENDING = 8 * _FAN  # enough for 2**40 leaves


class Summary(NamedTuple):
    """The nodes of a tree that is made complete: a higher leaf has itself and nothing under it."""

    depth: int
    corners: Float32s
    """Shape (variables, 2, nodes)."""
    totals: Float64s
    """Shape (nodes, rows)."""

    @classmethod
    def of(cls, tree: SearchTree, slots: Float32s) -> "Summary":
        """`slots` has the shape (leaves, rows, LEAF)."""
        depth, boxes = (len(slots) - 1).bit_length(), tree.boxes.copy()
        boxes[0] = [[np.inf], [-np.inf]]
        nodes = np.arange(2 ** (depth + 1) + _FAN)
        nodes = np.where(nodes < len(boxes), nodes, nodes // 2 * (1 - nodes % 2) % len(boxes))
        with np.errstate(over="ignore", invalid="ignore"):
            totals = over_nodes(np.add, leaf_sums(slots).astype(np.float64))
        return cls(depth, boxes[nodes].T.copy(), totals[nodes])


@inlined
def box_sum(
    tree: SearchTree, summary: Summary, slots: Float32s, row: int, low: Any, high: Any
) -> float:
    """Return the sum of a row of `slots` for the points above `low` and up to `high`."""
    pending, inside = stack_space(_PENDING, np.int64), leaf_space()
    width, _, step = summary.corners.shape
    top_levels = (summary.depth - 1) % _LEVELS + 1 if summary.depth else 0
    pending[0], top, total = 1, 1, 0.0
    while top:
        top -= 1
        node = pending[top]
        levels = _LEVELS if node > 1 else top_levels
        first = node << levels
        touching, within = _overlaps(summary.corners[0, 0, first:], width, step, low, high)
        touching &= (1 << (1 << levels)) - 1
        within &= touching
        touching ^= within
        while within:
            total += summary.totals[np.uint64(first) + trailing_zeros(within), row]
            within &= within - 1
        while touching and first >> summary.depth:
            node = first + np.int64(trailing_zeros(touching))
            touching &= touching - 1
            leaf = np.uint64((node >> (node >= len(tree.boxes))) - len(slots))
            leaf_in_box(tree.blocks[leaf], width, low, high, slots[leaf, row], inside)
            total += leaf_sum(inside)
        while touching:
            pending[top] = first + np.int64(trailing_zeros(touching))
            touching &= touching - 1
            top += 1
    return total


@intrinsic
def _overlaps(_: Any, corners: Any, width: Any, step: Any, low: Any, high: Any) -> Any:
    """Return words whose bits tell which of `_FAN` nodes touch a box, and which lie within it."""
    pair = types.UniTuple(types.int64, 2)

    def emit(builder: Any, corners: Any, width: Any, step: Any, low: Any, high: Any) -> Any:
        words = [cgutils.alloca_once_value(builder, WORD(-1)) for _ in range(2)]
        with cgutils.for_range(builder, width) as loop:
            own = row_of(builder, corners, builder.add(step, step), loop.index)
            least, most = (load(builder, floats(_FAN), own, start) for start in (0, step))
            above, up_to = (
                spread(builder, builder.load(offset(builder, edges, loop.index)), _FAN)
                for edges in (low, high)
            )
            for word, (a, b) in zip(words, [(most, least), (least, most)], strict=True):
                holds = builder.fcmp_ordered(">", a, above), builder.fcmp_ordered("<=", b, up_to)
                bits = builder.bitcast(builder.and_(*holds), WORD)
                builder.store(builder.and_(builder.load(word), bits), word)
        return cgutils.pack_array(builder, [builder.zext(builder.load(w), INDEX) for w in words])

    return inline(pair, (corners, types.int64, types.int64, low, high), emit)
