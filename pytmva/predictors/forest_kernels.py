"""Scoring a forest by following events' paths: one event, or many events on deep trees.

These kernels and that for shallow trees add a group of trees in float32, in order, and the groups
in float64. So they agree to the last bit, and the rounding error does not grow with the forest.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import float32, uint32, uint64

from pytmva._arrays import Array, Float32s, Float64s, Integers
from pytmva._jit import allocating_kernel, inlined, inner, kernel
from pytmva.numerics.dense import BLOCK
from pytmva.numerics.intrinsics import stack_space, trailing_zeros
from pytmva.numerics.softmax import shares_of_lanes, softmax_of_lanes
from pytmva.numerics.vector_math import exp64
from pytmva.predictors.base import scores_events
from pytmva.predictors.trees import LEAF, Trees

GROUP = 8
WALKERS = 2048
_STEPS_PER_PASS = 4

# A leaf is its own left child and has a NaN cut, so that an event may step on it without moving.
NODE = np.dtype([("variable", "u4"), ("cut", "f4"), ("left", "u4"), ("value", "f4")], align=True)


class Finish(NamedTuple):
    """From the sums of the responses to the outputs."""

    offsets: Float64s
    divisor: float
    low: float
    high: float
    tanh: bool
    softmax: bool | None
    """Else the outputs become shares of their total; or with None, they stay as they are."""
    preselections: Float64s
    """Rows of variable, low, high and response."""


class PackedForest(NamedTuple):
    nodes: Array
    planes: Float64s | None
    roots: Integers
    """Shape (outputs, groups, GROUP)."""
    depths: Integers
    """Of each group's deepest tree."""
    finish: Finish


class PackedMedian(NamedTuple):
    nodes: Array
    planes: Float64s | None
    roots: Integers
    bounds: Integers
    """Output k has the trees from `bounds[k]` up to `bounds[k + 1]`."""
    halves: Float64s
    """Of each output's total weight."""
    ranks: Integers
    """Each node's place in order of response."""
    ranked: Float64s
    """For each place, the response and its tree's weight."""


def pack_nodes(trees: Trees, values: Array) -> Array:
    """Return the trees' nodes with these values, followed by one leaf that responds 0."""
    count, is_leaf = len(values), trees.variable == LEAF
    nodes = np.empty(count + 1, NODE)
    nodes["variable"][:-1] = np.maximum(trees.variable, 0)
    nodes["cut"][:-1] = np.where(is_leaf, np.float32("nan"), trees.cut)
    nodes["left"][:-1] = np.where(is_leaf, np.arange(count), trees.first_child)
    nodes["value"][:-1] = values
    nodes[-1] = (0, math.nan, count, 0)
    return nodes


@inner
def step(nodes: Array, planes: Float64s | None, at: int, x: Array) -> int:
    """Return the node that an event moves to from the node `at`."""
    node = nodes[at]
    if planes is not None:  # noqa: SIM102  (numba prunes this branch only if it stands alone)
        if node.variable >= len(x):
            plane = planes[node.variable - len(x)]
            total = plane[len(x)]
            for j in range(len(x)):
                total += plane[j] * float32(x[j])
            return uint32(node.left + (total > node.cut))
    return uint32(node.left + (float32(x[node.variable]) >= node.cut))


@inner
def link(finish: Finish, lanes: int, out: Float64s) -> None:
    """Turn sums into outputs, in `out[output * lanes + event]`."""
    for k, offset in enumerate(finish.offsets):
        row = out[k * lanes :]
        for i in range(lanes):
            row[i] = min(max(row[i] / finish.divisor, finish.low), finish.high) + offset
    if finish.tanh:
        for i in range(len(out)):
            out[i] = 2 / (1 + exp64(-2 * out[i])) - 1
    _share(finish.softmax, lanes, out)


@inlined
def _share(softmax: bool | None, lanes: int, out: Float64s) -> None:
    """numba compiles none of this for an argument that is None."""
    if softmax is not None:
        if softmax:
            softmax_of_lanes(out, lanes)
        else:
            shares_of_lanes(out, lanes)


@inlined
def preselect(finish: Finish, x: Array, out: Float64s) -> None:
    cuts = finish.preselections
    for i in range(len(cuts)):
        value = float32(x[int(cuts[i, 0])])
        if value < cuts[i, 1] or value > cuts[i, 2]:
            out[0] = cuts[i, 3]


@inner
def _score_event(forest: PackedForest, x: Float32s, out: Float64s) -> None:
    """Walk a group of trees in step, so that their waits for memory overlap."""
    at = stack_space(GROUP, uint32)
    for output in range(len(out)):
        total = 0.0
        for group in range(forest.roots.shape[1]):
            for k in range(GROUP):
                at[k] = forest.roots[output, group, k]
            for _ in range(forest.depths[output, group]):
                for k in range(GROUP):
                    at[k] = step(forest.nodes, forest.planes, at[k], x)
            subtotal = float32(0)
            for k in range(GROUP):
                subtotal += forest.nodes[at[k]].value
            total += subtotal
        out[output] = total
    link(forest.finish, 1, out)
    preselect(forest.finish, x, out)


@inner
def walk(nodes: Array, planes: Float64s | None, root: int, events: Array, at: Integers) -> None:
    """Set `at` to the leaf of each of up to `WALKERS` events.

    Groups of events take a few steps together, so that their waits overlap and no branch is
    mispredicted. Those that have not arrived then form new groups.
    """
    walking, count = stack_space(WALKERS, uint32), len(events)
    who, where = stack_space(GROUP, uint32), stack_space(GROUP, uint32)
    for i in range(count):
        walking[i], at[i] = i, root
    while count:
        still_walking = 0
        for first in range(0, count, GROUP):
            for k in range(GROUP):
                who[k] = walking[min(first + k, count - 1)]
                where[k] = at[who[k]]
            for _ in range(_STEPS_PER_PASS):
                for k in range(GROUP):
                    where[k] = step(nodes, planes, where[k], events[who[k]])
            for k in range(GROUP):
                at[who[k]], walking[still_walking] = where[k], who[k]
                still_walking += (nodes[where[k]].left != where[k]) & (first + k < count)
        count = still_walking


@kernel
def score_by_walking(forest: PackedForest, values: Array, out: Float64s) -> None:
    at, subtotals = stack_space(WALKERS, uint32), stack_space(WALKERS, float32)
    out[:] = 0
    for output in range(out.shape[1]):
        for group in range(forest.roots.shape[1]):
            for first in range(0, len(values), WALKERS):
                events = values[first : first + WALKERS]
                for i in range(len(events)):
                    subtotals[i] = 0
                for root in forest.roots[output, group]:
                    if root == len(forest.nodes) - 1:  # it only fills up the group
                        break
                    walk(forest.nodes, forest.planes, root, events, at)
                    for i in range(len(events)):
                        subtotals[i] += forest.nodes[at[i]].value
                for i in range(len(events)):
                    out[first + i, output] += subtotals[i]
    together = BLOCK if out.shape[1] == 1 else 1  # one output lies as lanes do
    for first in range(0, len(out), together):
        some = out[first : first + together]
        link(forest.finish, len(some), some.reshape(-1))
    for i in range(len(out) if len(forest.finish.preselections) else 0):
        preselect(forest.finish, values[i], out[i])


@allocating_kernel
def _score_median(forest: PackedMedian, x: Float32s, out: Float64s) -> None:
    """Average the third of the responses that lies around their weighted median.

    Setting a bit for each response's rank, and reading the bits in turn, takes the place of a sort.
    """
    reached = np.zeros(len(forest.ranks) // 64 + 1, np.uint64)
    responses = np.empty(len(forest.roots))
    for k in range(len(out)):
        for t in range(forest.bounds[k], forest.bounds[k + 1]):
            at = forest.roots[t]
            while forest.nodes[at].left != at:
                for _ in range(_STEPS_PER_PASS):
                    at = step(forest.nodes, forest.planes, at, x)
            rank = uint64(forest.ranks[at])
            reached[rank >> uint64(6)] |= uint64(1) << (rank & uint64(63))
        count, middle, remaining = 0, 0, forest.halves[k]
        for word, bits in enumerate(reached):
            reached[word] = 0
            while bits:
                rank = uint64(64 * word) + trailing_zeros(bits)
                bits &= bits - uint64(1)
                responses[count] = forest.ranked[rank, 0]
                middle += (middle == count) & (remaining >= 0)
                count, remaining = count + 1, remaining - forest.ranked[rank, 1]
        last = min(middle + count // 6, count)
        out[k] = responses[max(0, middle - count // 6 - 1) : last].mean()


@kernel
def score_medians(forest: PackedMedian, values: Float32s, out: Float64s) -> None:
    for i in range(len(values)):
        _score_median(forest, values[i], out[i])


scores_events(PackedForest, _score_event)
scores_events(PackedMedian, _score_median)
