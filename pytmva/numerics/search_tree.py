"""A k-d tree whose leaves are searched with vector instructions.

Node 1 is the root, node n has the children 2n and 2n + 1, and the leaves are the later half of the
nodes. A point's slot is its place in the leaves, laid end to end. Kernels keep a query, and all
that they gather for it, behind pointers to the stack.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import float32

from pytmva._arrays import Array, Float32s, Float64s, Integers, aligned_zeros
from pytmva._jit import inlined, inner, kernel
from pytmva.numerics.leaves import LEAF, leaf_maximum, leaf_minimum, plain_distances

MAX_VARIABLES = 1000
MAX_NEIGHBOURS = 5000
FURTHEST = 1e14
"""Coordinates are clipped to this size, so that squared distances stay finite in float32."""
WALK = 64
"""Room for the nodes that a walk has yet to visit: one for each level, and one more."""

_POINTS_FOR_SPREAD = 256


class SearchTree(NamedTuple):
    size: int
    """Slots from this one on only repeat the last point."""
    blocks: Float32s
    """Shape (leaves, variables, LEAF)."""
    boxes: Float32s
    """Shape (nodes, 2, variables): the lowest and highest coordinates under each node."""
    periods: Float32s
    """Each variable's period, or infinity. Coordinates lie within one period."""
    wraps: bool
    """Whether any variable is periodic."""
    first_untested: int
    """The boxes under this node and later ones cost more to test than they save."""


def build_tree(
    points: Array, periods: Array | None = None, units: Array | float = 1.0
) -> tuple[SearchTree, Integers]:
    """Return a tree, and the row of `points` in each slot. Spreads are compared in `units`."""
    columns = np.ascontiguousarray(points.T, np.float32)
    width, size = columns.shape
    leaves = -(-size // LEAF)
    counts = over_nodes(np.add, np.minimum(size - LEAF * np.arange(leaves), LEAF))
    members, order = {1: np.arange(size)}, np.empty((leaves, LEAF), np.intp)
    units = np.full(width, units, np.float64)
    for node in range(1, leaves):
        rows, left = members.pop(node), counts[2 * node]
        rows = rows.take(columns[_widest(columns, rows, units)].take(rows).argpartition(left))
        members[2 * node], members[2 * node + 1] = rows[:left], rows[left:]
    for node, rows in members.items():
        order[node - leaves] = rows[-1]
        order[node - leaves, : len(rows)] = rows
    blocks = aligned_zeros((leaves, width, LEAF), np.float32)
    extremes = np.empty((2, leaves, width), np.float32)
    _fill_leaves(columns, order, blocks, extremes)
    corners = over_nodes(np.minimum, extremes[0]), over_nodes(np.maximum, extremes[1])
    periods = np.full(width, np.inf if periods is None else periods, np.float32)
    wraps = bool(np.isfinite(periods).any())
    untested = max(1, leaves >> min(width // 3, 4))  # the more variables, the fewer boxes are far
    return SearchTree(size, blocks, np.stack(corners, 1), periods, wraps, untested), order.ravel()


@kernel
def _widest(columns: Float32s, rows: Integers, units: Float64s) -> int:
    """Return the variable in which some of these points spread most."""
    some, widest, most = range(0, len(rows), 1 + len(rows) // _POINTS_FOR_SPREAD), 0, 0.0
    for j, column in enumerate(columns):
        origin, total, squares = np.float64(column[rows[0]]), 0.0, 0.0
        for i in some:
            step = column[rows[i]] - origin
            total, squares = total + step, squares + step * step
        spread = (squares - total * total / len(some)) / units[j] ** 2
        if spread > most:
            widest, most = j, spread
    return widest


@kernel
def _fill_leaves(columns: Float32s, order: Integers, blocks: Float32s, extremes: Float32s) -> None:
    for j, column in enumerate(columns):
        for leaf, rows in enumerate(order):
            own = blocks[leaf, j]
            for i in range(LEAF):
                own[i] = column[np.uint64(rows[i])]
            extremes[0, leaf, j], extremes[1, leaf, j] = leaf_minimum(own), leaf_maximum(own)


def over_nodes(combine: np.ufunc, of_leaves: Array) -> Array:
    """Extend a quantity from the leaves to every node. Item 0 belongs to no node."""
    nodes, stop = np.concatenate([of_leaves, of_leaves]), len(of_leaves)
    while stop > 1:
        start = (stop + 1) // 2
        children = nodes[2 * start : 2 * stop]
        nodes[start:stop], stop = combine(children[::2], children[1::2]), start
    return nodes


@inner
def coordinate(value: float) -> float:
    """Make a coordinate of any number. NaN gives one too, as its score is discarded later."""
    return float32(min(value, FURTHEST) if value > -FURTHEST else -FURTHEST)


@inlined
def leaf_distances(tree: SearchTree, leaf: int, x: Any, out: Any) -> None:
    """Put at `out` the squared distances from `x` to a leaf's points."""
    if not tree.wraps:
        plain_distances(tree.blocks[leaf], len(tree.periods), x, out)
        return
    for i in range(LEAF):
        out[i] = 0
    for j in range(len(tree.periods)):
        row, own, period = tree.blocks[leaf, j], x[j], tree.periods[j]
        for i in range(LEAF):
            step = abs(own - row[i])
            step = min(step, period - step)
            out[i] += step * step


@inlined
def box_distance(tree: SearchTree, node: int, x: Any) -> float:
    """Return a squared distance from `x` within which a node has no point."""
    total, box = float32(0), tree.boxes[np.uint64(node)]
    for j in range(len(tree.periods)):
        below, above = box[0, j] - x[j], x[j] - box[1, j]
        gap = max(below, above)
        if tree.wraps:
            gap = min(gap, tree.periods[j] + min(below, above))
        gap = max(gap, float32(0))
        total += gap * gap
    return total * float32(0.9999)  # a leaf rounds differently


@inlined
def push_children(tree: SearchTree, node: int, x: Any, nodes: Any, gaps: Any, top: int) -> int:
    """Put both children in the place of the node at `top`, the nearer last; return the new size."""
    left = right = gaps[top]
    if node < tree.first_untested:
        left, right = box_distance(tree, 2 * node, x), box_distance(tree, 2 * node + 1, x)
    nodes[top], gaps[top] = 2 * node + (left <= right), max(left, right)
    nodes[top + 1], gaps[top + 1] = 2 * node + (left > right), min(left, right)
    return top + 2


@inlined
def next_leaf_in_box(tree: SearchTree, leaf: int, low: Any, high: Any) -> int:
    """Return the next leaf after `leaf` that touches a box. -1 starts and ends the round."""
    leaves = len(tree.blocks)
    node, passed = (1, False) if leaf < 0 else (leaves + leaf, True)
    while True:
        if passed:
            while node & 1:
                node >>= 1
            if node == 0:
                return -1
            node += 1
        passed, box = False, tree.boxes[node]
        for j in range(len(tree.periods)):
            passed |= (box[0, j] > high[j]) | (box[1, j] < low[j])
        if not passed:
            if node >= leaves:
                return node - leaves
            node *= 2
