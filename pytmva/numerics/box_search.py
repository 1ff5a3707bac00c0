"""The points in a box round `x`, whose sides are `scale` times fixed ones.

`gaps` are the sieve's for that `x`. With none, the tree is searched, to the same result.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import float32

from pytmva._arrays import Float32s
from pytmva._jit import inlined, inner
from pytmva.numerics.box_sums import Summary, box_sum
from pytmva.numerics.intrinsics import stack_space
from pytmva.numerics.leaves import leaf_in_box, leaf_space, leaf_sum
from pytmva.numerics.search_tree import MAX_VARIABLES, SearchTree, next_leaf_in_box
from pytmva.numerics.sieve import Gaps, Sieve, half_side, sift


class BoxSearch(NamedTuple):
    tree: SearchTree
    slots: Float32s
    """Shape (leaves, rows, LEAF)."""
    sides: Float32s
    """Infinite for a variable that is left out."""
    summary: Summary
    sieve: Sieve

    @classmethod
    def of(cls, tree: SearchTree, slots: Float32s, sides: Float32s, *, adapts: bool) -> "BoxSearch":
        # The sieve pays if many scales are tried, and the tree cannot cut each variable twice.
        sifts = adapts and len(slots) <= 4 ** len(sides)
        sieve = Sieve.of(tree.blocks if sifts else tree.blocks[:0], sides)
        return cls(tree, slots, sides, Summary.of(tree, slots), sieve)


@inlined
def box_content(search: BoxSearch, x: Float32s, gaps: Gaps, scale: float, row: int) -> float:
    """Return the sum of one row of `slots`, as a float32."""
    if len(gaps.table):
        return float32(_sifted_sum(search.sieve, search.slots, x, gaps, scale, row))
    edges = stack_space(MAX_VARIABLES, np.float32), stack_space(MAX_VARIABLES, np.float32)
    _set_edges(search.sides, x, scale, edges)
    return float32(box_sum(search.tree, search.summary, search.slots, row, edges[0], edges[1]))


@inner
def _sifted_sum(
    sieve: Sieve, slots: Float32s, x: Float32s, gaps: Gaps, scale: float, row: int
) -> float:
    inside, total = leaf_space(), 0.0
    for leaf in range(len(gaps.table)):
        if sift(sieve, x, gaps, scale, leaf, slots[leaf, row], inside):
            total += leaf_sum(inside)
    return total


@inlined
def next_in_box(
    search: BoxSearch,
    x: Float32s,
    gaps: Gaps,
    scale: float,
    row: int,
    leaf: int,
    edges: Any,
    out: Any,
) -> int:
    """Return the next leaf that may touch the box. -1 starts and ends the round.

    `out` gets one row of its `slots`, with 0 outside the box. `edges` is room for two corners.
    """
    if len(gaps.table):
        for later in range(leaf + 1, len(gaps.table)):
            if sift(search.sieve, x, gaps, scale, later, search.slots[later, row], out):
                return later
        return -1
    if leaf < 0:
        _set_edges(search.sides, x, scale, edges)
    leaf = next_leaf_in_box(search.tree, leaf, edges[0], edges[1])
    if leaf >= 0:
        block = search.tree.blocks[leaf]
        leaf_in_box(block, len(x), edges[0], edges[1], search.slots[leaf, row], out)
    return leaf


@inlined
def _set_edges(sides: Float32s, x: Float32s, scale: float, edges: Any) -> None:
    low, high = edges
    for j in range(len(x)):
        half = half_side(sides[j], scale)
        low[j], high[j] = _rounded_down(x[j] - half), _rounded_down(x[j] + half)


@inlined
def _rounded_down(edge: float) -> Any:
    """Return a float32 that any other exceeds exactly if it exceeds `edge`."""
    near = float32(edge)
    bits = np.float32(near).view(np.int32)  # which count upwards from 0 on both sides
    return np.int32(bits - (near > edge) * (bits >> 31 | 1)).view(np.float32)
