"""The cells of a tree for each output, with their values blended across the cells' walls."""

import math
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numba import float32

from pytmva._arrays import Float32s, Float64s, Integers, require_finite
from pytmva._jit import inlined, inner, kernel
from pytmva.numerics.dense import BLOCK
from pytmva.numerics.heap import heap_block, release
from pytmva.numerics.lanes import fill_lanes, lanes_for, store_block
from pytmva.numerics.stack import stack_array
from pytmva.numerics.vector_math import exp32
from pytmva.predictors.base import COSTLY_TASK, Predictor, scores_events
from pytmva.predictors.trees import LEAF, MAX_DEPTH, Trees

_FAR = 30.0  # squared widths, beyond which a cell's weight is below 1e-6
_ROOM = MAX_DEPTH + 2


class PackedFoam(NamedTuple):
    starts: Integers
    variable: Integers
    cut: Float32s
    left: Integers
    value: Float32s
    boxes: Float64s
    precisions: Float64s
    gauss: bool
    votes: bool
    shares: bool


class Foam(Predictor, frozen=True, tag="foam"):
    """Events beyond the root's box count as lying on its surface."""

    trees: Trees
    boxes: Float64s
    """Each node's two ends in each variable."""
    width: float | None
    """Cells are weighted by a Gaussian of their distance, this wide in units of the root's box.

    With None, each variable interpolates linearly to the nearer neighbour, and all are averaged.
    """
    link: Literal["none", "vote", "shares"]
    """A vote is 1 from a half up, and else -1. Shares are scaled to add up to 1."""

    def __post_init__(self) -> None:
        self.trees.check(self.n_inputs)
        require_finite("boxes", self.boxes, np.float64, len(self.trees.cut), self.n_inputs, 2)
        if len(self.trees.planes) or not (self.width is None or 0 < self.width < math.inf):
            raise ValueError("a foam has an oblique cut, or a width that is not positive")

    @property
    def n_outputs(self) -> int:
        return len(self.trees)

    @property
    def least_task(self) -> int:
        return COSTLY_TASK

    @cached_property
    def packed(self) -> PackedFoam:
        trees, sizes = self.trees, np.diff(self.boxes[0])[:, 0] * (self.width or 1)
        return PackedFoam(
            *(trees.starts, trees.variable, trees.cut, trees.left, trees.value, self.boxes),
            np.divide(1, sizes, out=np.zeros(self.n_inputs), where=sizes > 1e-300),
            *(self.width is not None, self.link == "vote", self.link == "shares"),
        )

    def score(self, values: Float32s, out: Float64s) -> None:
        if self.width is None:
            _score_events(self.packed, values, out)
        else:
            _blur_blocks(self.packed, values, lanes_for(len(values)), out)


@inner
def _inside(foam: PackedFoam, x: Float32s, j: int) -> float:
    return min(max(x[j], foam.boxes[0, j, 0]), foam.boxes[0, j, 1])


@inner
def _cell(foam: PackedFoam, root: int, x: Float32s, moved: int, to: float) -> int:
    """Return the leaf of an event, one of whose variables may be given another value."""
    node = root
    while foam.variable[node] != LEAF:
        j = foam.variable[node]
        node = root + foam.left[node] + ((to if j == moved else x[j]) >= foam.cut[node])
    return node


@inner
def _interpolated(foam: PackedFoam, root: int, x: Float32s) -> float:
    cell, change, count = _cell(foam, root, x, -1, 0.0), 0.0, 0
    for j in range(len(x)):
        low, high = foam.boxes[cell, j, 0], foam.boxes[cell, j, 1]
        count += foam.precisions[j] > 0
        if high > low:
            place = (_inside(foam, x, j) - low) / (high - low)
            across = np.nextafter(low, -np.inf) if place < 0.5 else high
            neighbour = _cell(foam, root, x, j, across)
            change += abs(place - 0.5) * (foam.value[neighbour] - foam.value[cell])
    return foam.value[cell] + change / max(count, 1)


@inlined
def _blur(
    foam: PackedFoam, root: int, x: Float32s, lanes: int, squares: Float64s, out: Float64s
) -> None:
    """Visit the nodes that are near any lane. `squares` has the distances of those that wait."""
    nodes, weights = stack_array(_ROOM, _ROOM, np.int64), stack_array(BLOCK, lanes, np.float64)
    nodes[0], waiting = root, 1
    for i in range(lanes):
        squares[i] = weights[i] = out[i] = 0.0
    while waiting:
        waiting -= 1
        node, own, near = nodes[waiting], squares[waiting * lanes :], 0
        for i in range(lanes):
            near += own[i] < _FAR
        if near and foam.variable[node] == LEAF:
            value = np.float64(foam.value[node])
            for i in range(lanes):
                weight = np.float64(exp32(float32(-0.5 * own[i]))) * (own[i] < _FAR)
                out[i], weights[i] = out[i] + weight * value, weights[i] + weight
        elif near:
            left = root + foam.left[node]
            _to_children(foam, node, left, x[foam.variable[node] * lanes :], lanes, own)
            nodes[waiting], nodes[waiting + 1] = left, left + 1
            waiting += 2
    for i in range(lanes):
        out[i] /= weights[i]


@inlined
def _to_children(
    foam: PackedFoam, node: int, left: int, x: Float32s, lanes: int, squares: Float64s
) -> None:
    """Put two children's distances in place of their parent's, from which one term differs."""
    j, later = foam.variable[node], squares[lanes:]
    (low, high), precision = _ends(foam, 0, j), foam.precisions[j]
    parent, first, second = _ends(foam, node, j), _ends(foam, left, j), _ends(foam, left + 1, j)
    for i in range(lanes):
        at = min(max(x[i], low), high)
        others = squares[i] - _square_gap(parent, at, precision)
        squares[i] = others + _square_gap(first, at, precision)
        later[i] = others + _square_gap(second, at, precision)


@inner
def _ends(foam: PackedFoam, node: int, j: int) -> tuple[float, float]:
    return foam.boxes[node, j, 0], foam.boxes[node, j, 1]


@inner
def _square_gap(ends: tuple[float, float], at: float, precision: float) -> float:
    gap = max(ends[0] - at, at - ends[1], 0.0) * precision
    return gap * gap


@inner
def _link(foam: PackedFoam, out: Float64s) -> None:
    total = 0.0
    for k in range(len(out)):
        total += out[k]
    for k in range(len(out)):
        out[k] = (1.0 if out[k] >= 0.5 else -1.0) if foam.votes else out[k]
        out[k] /= total if foam.shares else 1.0


@inner
def _score_event(foam: PackedFoam, x: Float32s, out: Float64s) -> None:
    squares = stack_array(_ROOM, _ROOM, np.float64)
    for k in range(len(out)):
        if foam.gauss:
            _blur(foam, int(foam.starts[k]), x, 1, squares, out[k:])
        else:
            out[k] = _interpolated(foam, int(foam.starts[k]), x)
    _link(foam, out)


@kernel
def _score_events(foam: PackedFoam, values: Float32s, out: Float64s) -> None:
    for i in range(len(values)):
        _score_event(foam, values[i], out[i])


@kernel
def _blur_blocks(foam: PackedFoam, values: Float32s, lanes: int, out: Float64s) -> None:
    block, squares = heap_block(values.shape[1], np.float32), heap_block(_ROOM, np.float64)
    scores = heap_block(out.shape[1], np.float64)
    for first in range(0, len(values), lanes):
        fill_lanes(values[first:], lanes, block)
        for k in range(out.shape[1]):
            _blur(foam, int(foam.starts[k]), block, lanes, squares, scores[k * BLOCK :])
        store_block(scores, out[first : first + lanes])
    release(block, squares, scores)
    for i in range(len(out)):
        _link(foam, out[i])


scores_events(PackedFoam, _score_event)
