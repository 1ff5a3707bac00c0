"""Finding the leaf of every training event, in the bag or not, a block of events at a time."""

from typing import NamedTuple

from numba import uint8, uint32

from pytmva._arrays import Array, Float32s, Float64s, Integers
from pytmva._jit import inner, kernel
from pytmva.numerics.intrinsics import stack_space
from pytmva.predictors.forest_kernels import WALKERS, walk

BLOCK = WALKERS
_SLOTS = 256
_MOST_NODES = 511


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


@kernel
def walk_all(nodes: Array, planes: Float64s | None, values: Float32s, leaves: Integers) -> None:
    """Fill `leaves` for any number of events that were not binned."""
    for first in range(0, len(values), BLOCK):
        walk(nodes, planes, 0, values[first : first + BLOCK], leaves[first:])
