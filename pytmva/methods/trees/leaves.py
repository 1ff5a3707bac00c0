"""Finding the leaf of every training event, in the bag or not; and a leaf's step in log-odds."""

from typing import NamedTuple

import numpy as np
from numba import uint8, uint32

from pytmva._arrays import Array, Float32s, Float64s, Integers
from pytmva._jit import inner, kernel
from pytmva.numerics.intrinsics import stack_space
from pytmva.predictors.forest_kernels import WALKERS, walk

BLOCK = WALKERS
_SLOTS = 256
_MOST_NODES = 511
_LARGEST_STEP = 4.0  # where a leaf's hessian vanishes, Newton's step means nothing


class Events(NamedTuple):
    values: Float32s
    by_column: Integers


@inner
def find_leaves(
    nodes: Array, planes: Float64s | None, events: Events, start: int, stop: int, leaves: Integers
) -> None:
    """Fill `leaves` for up to `BLOCK` events."""
    if planes is not None or len(nodes) > _MOST_NODES:
        walk(nodes, planes, 0, events.values[start:stop], leaves)
        return
    # In a small tree, each node in turn tests all events, dozens in one instruction. An event holds
    # a one-byte slot, which a left child takes over from its parent.
    slots = stack_space(BLOCK, uint8)
    slot_of, node_in = stack_space(_MOST_NODES, uint8), stack_space(_SLOTS, uint32)
    for i in range(stop - start):
        slots[i] = 0
    slot_of[0] = 0
    for index in range(len(nodes)):
        node, here = nodes[index], slot_of[index]
        node_in[here] = index
        if node.left != index:
            right = uint8((node.left + 1) // 2)
            slot_of[node.left], slot_of[node.left + 1] = here, right
            bins = events.by_column[node.variable][start:stop]
            last_left = bins.dtype.type(node.bin)
            for i in range(len(bins)):
                slots[i] = right if (slots[i] == here) & (bins[i] > last_left) else slots[i]
    for i in range(stop - start):
        leaves[i] = node_in[slots[i]]


def leaves_of(nodes: Array, planes: Float64s | None, values: Float32s) -> Integers:
    """Return the leaves of events that were not binned."""
    leaves = np.empty(len(values), np.uint32)
    _walk_all(nodes, planes, values, leaves)
    return leaves


@kernel
def _walk_all(nodes: Array, planes: Float64s | None, values: Float32s, leaves: Integers) -> None:
    for first in range(0, len(values), BLOCK):
        walk(nodes, planes, 0, values[first : first + BLOCK], leaves[first:])


@inner
def newton_steps(nodes: Array, values: Float32s, rate: float, regularisation: float) -> None:
    for i in range(len(nodes)):
        step = nodes[i].gradient / max(nodes[i].hessian + regularisation, 1)
        values[i] = rate * min(max(step, -_LARGEST_STEP), _LARGEST_STEP)
