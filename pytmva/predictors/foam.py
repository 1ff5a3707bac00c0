"""The cells of a tree for each output, with their values blended across the cells' walls."""

import math
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from pytmva._arrays import Float32s, Float64s, Integers, require_finite
from pytmva._jit import inlined, inner, kernel
from pytmva.numerics.stack import stack_array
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
        _score_events(self.packed, values, out)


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


@inner
def _blurred(foam: PackedFoam, root: int, x: Float32s) -> float:
    """Visit the nodes that are near. A child's distance differs from its parent's in one term."""
    nodes, squares = stack_array(_ROOM, _ROOM, np.int64), stack_array(_ROOM, _ROOM, np.float64)
    nodes[0], squares[0], waiting = root, 0.0, 1
    total = weights = 0.0
    while waiting:
        waiting -= 1
        node, square = nodes[waiting], squares[waiting]
        j = foam.variable[node]
        if j == LEAF:
            weight = math.exp(-square / 2)
            total, weights = total + weight * foam.value[node], weights + weight
            continue
        at, left = _inside(foam, x, j), root + foam.left[node]
        others = square - _square_gap(foam, node, j, at)
        for child in range(left, left + 2):
            nodes[waiting], squares[waiting] = child, others + _square_gap(foam, child, j, at)
            waiting += squares[waiting] < _FAR
    return total / weights


@inlined
def _square_gap(foam: PackedFoam, node: int, j: int, at: float) -> float:
    gap = max(foam.boxes[node, j, 0] - at, at - foam.boxes[node, j, 1], 0.0) * foam.precisions[j]
    return gap * gap


@inner
def _score_event(foam: PackedFoam, x: Float32s, out: Float64s) -> None:
    total = 0.0
    for k in range(len(out)):
        root = int(foam.starts[k])
        value = _blurred(foam, root, x) if foam.gauss else _interpolated(foam, root, x)
        out[k] = (1.0 if value >= 0.5 else -1.0) if foam.votes else value
        total += value
    if foam.shares:
        for k in range(len(out)):
            out[k] /= total


@kernel
def _score_events(foam: PackedFoam, values: Float32s, out: Float64s) -> None:
    for i in range(len(values)):
        _score_event(foam, values[i], out[i])


scores_events(PackedFoam, _score_event)
