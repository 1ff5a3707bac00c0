"""Finding the leaf of every training event, in the bag or not, a block of events at a time."""

from typing import NamedTuple

from numba import uint8

from pytmva._arrays import Array, Float32s, Float64s, Integers
from pytmva._jit import inner, kernel
from pytmva.numerics.intrinsics import stack_space
from pytmva.predictors.forest_kernels import WALKERS, walk

BLOCK = WALKERS


class Events(NamedTuple):
    values: Float32s
    by_column: Integers


@inner
def find_leaves(
    nodes: Array, planes: Float64s | None, events: Events, start: int, stop: int, leaves: Integers
) -> None:
    """Fill `leaves` for up to `BLOCK` events."""
    if planes is not None or len(nodes) > 255:
        walk(nodes, planes, 0, events.values[start:stop], leaves)
        return
    # In a small tree, each node in turn tests all events, dozens in one instruction.
    at = stack_space(BLOCK, uint8)
    for i in range(stop - start):
        at[i] = 0
    for index in range(len(nodes)):
        node = nodes[index]
        if node.left != index:
            bins = events.by_column[node.variable][start:stop]
            here, left, last_left = uint8(index), uint8(node.left), bins.dtype.type(node.bin)
            for i in range(len(bins)):
                child = uint8(left + (bins[i] > last_left))
                at[i] = child if at[i] == here else at[i]
    for i in range(stop - start):
        leaves[i] = at[i]


@kernel
def walk_all(nodes: Array, planes: Float64s | None, values: Float32s, leaves: Integers) -> None:
    """Fill `leaves` for any number of events that were not binned."""
    for first in range(0, len(values), BLOCK):
        walk(nodes, planes, 0, values[first : first + BLOCK], leaves[first:])
