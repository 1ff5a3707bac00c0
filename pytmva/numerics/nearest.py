"""The nearest points in a search tree, for a group of queries at once.

With few variables, each query walks the tree by itself, nearer branches first. With many, most
leaves must be read anyway. The group then sweeps them together, each query's own branch first,
so that a leaf is fetched once for all. No query's path depends on the others.
"""

from typing import Any

import numpy as np

from pytmva._arrays import Float32s, Integers
from pytmva._jit import inlined, inner
from pytmva.numerics.intrinsics import stack_space, trailing_zeros
from pytmva.numerics.leaves import LEAF, add_distances, leaf_below, leaf_space, plain_distances
from pytmva.numerics.search_tree import (
    MAX_NEIGHBOURS,
    WALK,
    SearchTree,
    box_distance,
    push_children,
)
from pytmva.numerics.stack import stack_array

GROUP = 64
"""The most queries in a group. Each has a bit in a word."""

_MANY_VARIABLES = 12
_CACHED_VARIABLES = 72  # of a leaf, which the fastest cache holds while a group reads them
_DISTANCES = GROUP * LEAF
_ROOM = WALK + GROUP
_ONE = np.uint64(1)


def room_for_keys(count: int) -> int:
    """Return the length of a row of keys in a search for `count` points."""
    return 2 * count + LEAF


KEYS = room_for_keys(MAX_NEIGHBOURS + 2)
"""Enough for any search."""


@inner
def nearest(tree: SearchTree, queries: Float32s, count: int, keys: Integers) -> None:
    """Start each query's row of `keys` with its `count` nearest points, the furthest last.

    The tree must have so many, and no periodic variable.
    """
    homes = stack_space(GROUP, np.int64)
    state = stack_space(GROUP, np.int64), stack_space(GROUP, np.float32)
    found, limits = state
    sweeps = queries.shape[1] >= _MANY_VARIABLES
    for q in range(len(queries)):
        x, home = queries[q], 1
        while sweeps and home < tree.first_untested:
            left, right = box_distance(tree, 2 * home, x), box_distance(tree, 2 * home + 1, x)
            home = 2 * home + (left > right)
        homes[q], found[q], limits[q] = home, 0, np.inf
        if not sweeps:
            _walk(tree, queries, q, count, keys, state)
    if sweeps:
        _sweep(tree, homes, queries, count, keys, state)
    for q in range(len(queries)):
        select(keys[q], found[q], count)


@inlined
def _walk(
    tree: SearchTree, queries: Float32s, q: int, count: int, keys: Integers, state: Any
) -> None:
    nodes, gaps, limits = stack_space(WALK, np.int64), stack_space(WALK, np.float32), state[1]
    nodes[0], gaps[0], top = 1, 0, 1
    while top:
        top -= 1
        if gaps[top] >= limits[q]:
            continue
        if nodes[top] < len(tree.blocks):
            top = push_children(tree, nodes[top], queries[q], nodes, gaps, top)
        else:
            leaf, distances = nodes[top] - len(tree.blocks), leaf_space()
            plain_distances(tree.blocks[leaf], queries.shape[1], queries[q], distances)
            _gather(tree, leaf, distances, q, count, keys, state)


@inlined
def _sweep(
    tree: SearchTree, homes: Any, queries: Float32s, count: int, keys: Integers, state: Any
) -> None:
    """Take the queries through their homes, and then through the rest but for far boxes."""
    nodes, groups, limits = stack_space(_ROOM, np.int64), stack_space(_ROOM, np.uint64), state[1]
    nodes[0], groups[0], top = 1, ~np.uint64(0) >> np.uint64(GROUP - len(queries)), 1
    for q in range(len(queries)):
        place = 1
        while place < top and nodes[place] != homes[q]:
            place += 1
        if place == top:
            nodes[top], groups[top], top = homes[q], 0, top + 1
        groups[place] |= _ONE << np.uint64(q)
    at_home = True
    while top:
        top -= 1
        node, group = nodes[top], groups[top]
        at_home &= top > 0
        rest = group if node < 2 * tree.first_untested and not at_home else np.uint64(0)
        while rest:
            q = trailing_zeros(rest)
            rest &= rest - _ONE
            if node == homes[q] or box_distance(tree, node, queries[q]) >= limits[q]:
                group ^= _ONE << q
        if node >= len(tree.blocks):
            leaf, distances = (
                node - len(tree.blocks),
                stack_array(_DISTANCES, _DISTANCES, np.float32),
            )
            _measure(tree.blocks[leaf], queries, group, distances)
            while group:
                member = _lowest(group)
                _gather(tree, leaf, distances[member * LEAF :], member, count, keys, state)
                group &= group - _ONE
        elif group:
            nodes[top], nodes[top + 1] = 2 * node + 1, 2 * node
            groups[top] = groups[top + 1] = group
            top += 2


@inlined
def _measure(block: Float32s, queries: Float32s, group: Any, out: Float32s) -> None:
    """Give each query of a group a leaf's worth of squared distances."""
    for first in range(0, len(block), _CACHED_VARIABLES):
        width, rest = min(_CACHED_VARIABLES, len(block) - first), group
        while rest:
            q = _lowest(rest)
            rest &= rest - _ONE
            if first:
                add_distances(block[first:], width, queries[q, first:], out[q * LEAF :])
            else:
                plain_distances(block, width, queries[q], out[q * LEAF :])


@inlined
def _gather(
    tree: SearchTree, leaf: int, distances: Any, q: int, count: int, keys: Integers, state: Any
) -> None:
    """`state` is each query's number of keys, and the squared distance that a new one must beat."""
    found, limits = state
    near = leaf_below(distances, limits[q])
    if not near:
        return
    own, size = keys[q], found[q]
    while near:
        i = _lowest(near)
        near &= near - _ONE
        own[size] = key_of(distances[i], leaf * LEAF + i)
        size += leaf * LEAF + i < tree.size
    # Weeding in batches has none of a heap's unpredictable branches.
    if size >= (count if limits[q] == np.inf else count + count // 2 + 1):
        select(own, size, count)
        limits[q], size = distance_of(own[count - 1]), count
    found[q] = size


@inner
def _lowest(bits: Any) -> Any:
    """Return the number of the lowest set bit, signed, as it is added to signed numbers."""
    return np.int64(trailing_zeros(bits))


@inner
def key_of(distance: float, slot: int) -> Any:
    """Pack a squared distance and a slot into an integer that sorts by distance."""
    return np.int64(np.float32(distance).view(np.int32)) << 32 | slot


@inner
def distance_of(key: int) -> Any:
    return np.int32(key >> 32).view(np.float32)


@inner
def slot_of(key: int) -> int:
    return key & 0xFFFFFFFF


@inner
def select(keys: Any, size: int, count: int) -> None:
    """Move the `count` least of `size` distinct keys to the front, the largest of them last."""
    first, last = 0, size - 1
    while first < last:
        middle = (first + last) >> 1
        pivot, place = keys[middle], first
        keys[middle] = keys[last]
        for i in range(first, last):
            key = keys[i]
            keys[i] = keys[place]
            keys[place] = key
            place += key < pivot
        keys[last] = keys[place]
        keys[place] = pivot
        if place >= count - 1:
            last = place - 1
        if place <= count - 1:
            first = place + 1
