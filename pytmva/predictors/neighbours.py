"""The weighted mean target of the nearest stored events. For a classifier, signal has target 1."""

import math
from functools import cached_property
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from pytmva._arrays import Bools, Float32s, Float64s, Integers, require_finite
from pytmva._jit import inlined, inner, kernel
from pytmva.numerics.intrinsics import stack_space
from pytmva.numerics.leaves import LEAF, leaf_space
from pytmva.numerics.nearest import (
    GROUP,
    KEYS,
    distance_of,
    nearest,
    room_for_keys,
    select,
    slot_of,
)
from pytmva.numerics.search_tree import (
    FURTHEST,
    MAX_NEIGHBOURS,
    MAX_VARIABLES,
    SearchTree,
    build_tree,
    coordinate,
    leaf_distances,
    next_leaf_in_box,
)
from pytmva.numerics.stack import stack_array
from pytmva.predictors.base import scores_events
from pytmva.predictors.stored_events import StoredEvents, finish_means

Weighting = Literal["Count", "Weight", "Poln", "Gaus", "UnscaledGaus"]
"""A neighbour counts as 1, as its weight, or as its weight times a kernel. TMVA's Gaussian kernel
compares the scaled neighbours with the unscaled event, which the last one reproduces."""
_COUNT, _WEIGHT, _POLN, _GAUS, _UNSCALED_GAUS = range(5)
_SHAPE = 2 * MAX_VARIABLES
_SPARE = 2
"""Extra neighbours, which stand in for any at distance 0 when sizing a kernel, as in TMVA."""


class PackedNeighbours(NamedTuple):
    tree: SearchTree
    widths: Float64s
    votes: Float32s
    """Each slot's weight and then its targets."""
    target_range: Float32s
    k: int
    weighting: int
    sigma_factor: float
    shares: bool


class Neighbours(StoredEvents, frozen=True, tag="neighbours"):
    targets: Float32s
    k: int
    scale_fraction: float
    """Variables are divided by the width of this central share of the events; with 0, by 1."""
    weighting: Weighting
    sigma_factor: float
    signed: bool
    """Whether events of negative weight can be neighbours. In TMVA they cannot."""
    shares: bool = False
    """The targets mark the classes, so the outputs sum to 1."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_finite("targets", self.targets, np.float32, len(self.points), None)
        most = min(MAX_NEIGHBOURS, int(self.candidates.sum()))
        if not 1 <= self.k <= most:
            raise ValueError(f"it asks for {self.k} neighbours, not from 1 to {most}")
        if not (self.n_outputs and 0 <= self.scale_fraction <= 1 and self.sigma_factor > 0):
            raise ValueError("it has no target, or ScaleFrac or SigmaFact is out of range")

    @property
    def n_outputs(self) -> int:
        return self.targets.shape[1]

    @property
    def candidates(self) -> Bools:
        return self.weights != 0 if self.signed else self.weights > 0

    @cached_property
    def widths(self) -> Float64s:
        return central_widths(self.points, self.scale_fraction)

    @cached_property
    def packed(self) -> PackedNeighbours:
        widths = self.widths.copy()
        widths[widths == 0] = central_widths(self.points[:, widths == 0], 1)
        widths[widths == 0] = np.inf  # a constant has no part in distances
        kept = np.flatnonzero(self.candidates)
        scaled = self.points.take(kept, axis=0)
        with np.errstate(over="ignore"):
            np.divide(scaled, widths, out=scaled)
        tree, order = build_tree(scaled.clip(-FURTHEST, FURTHEST, out=scaled))
        weights = np.sign(self.weights) if self.weighting == "Count" else self.weights
        return PackedNeighbours(
            tree,
            widths,
            np.column_stack([weights, self.targets]).take(kept[order], axis=0),
            np.array([self.targets.min(axis=0), self.targets.max(axis=0)]),
            self.k,
            get_args(Weighting).index(self.weighting),
            float(self.sigma_factor),
            self.shares,
        )

    def score(self, values: Float32s, out: Float64s) -> None:
        queries = np.empty((GROUP, self.n_inputs), np.float32)
        keys = np.empty((GROUP, room_for_keys(self.k + _SPARE)), np.int64)
        _score_events(self.packed, values, queries, keys, out)


def weighting_of(use_weights: bool, use_kernel: bool, kernel: Any) -> Weighting:
    """Combine TMVA's options, where counting overrides the kernel."""
    return "Count" if not use_weights else kernel if use_kernel else "Weight"


def trimmed(members: Bools) -> Bools:
    """Flag the first events of each class, as many as the rarest has. A class is a column."""
    return members.cumsum(axis=0)[members] <= (members.sum(axis=0).min() or len(members))


def central_widths(points: Float32s, fraction: float) -> Float64s:
    """Return each variable's width in whole percentiles, rounded at each step as in TMVA."""
    percent = int(100 * float(np.float32(fraction)))
    if not percent:
        return np.ones(points.shape[1])
    tail, count = (100 - percent) // 2, len(points)
    ranks = [min(-(-count * level // 100), count - 1) for level in (tail, 100 - tail)]
    columns = points.T.copy()
    columns.sort()
    low, high = columns[:, ranks].T.astype(np.float64)
    return high - low


@inner
def _score_event(knn: PackedNeighbours, event: Float32s, out: Float64s) -> None:
    query = stack_array(MAX_VARIABLES, len(event), np.float32)
    keys = stack_array(KEYS, KEYS, np.int64)
    _score_group(knn, event[None], query[None], keys[None], out[None])


@inner
def _score_group(
    knn: PackedNeighbours, events: Float32s, queries: Float32s, keys: Integers, out: Float64s
) -> None:
    for i in range(len(events)):
        for j, width in enumerate(knn.widths):
            queries[i, j] = coordinate(events[i, j] / width if width < np.inf else 0)
    found = min(knn.k + _SPARE, knn.tree.size)
    nearest(knn.tree, queries[: len(events)], found, keys)
    for i in range(len(events)):
        _poll(knn, events[i], queries[i], keys[i], found, out[i])


@inlined
def _poll(
    knn: PackedNeighbours, event: Float32s, x: Float32s, keys: Integers, found: int, out: Float64s
) -> None:
    """Let the neighbours vote. `x` is the scaled event."""
    k = knn.k
    for count in range(found - 1, k - 1, -1):
        select(keys, count + 1, count)
    edge, zeros, inside = distance_of(keys[k - 1]), 0, 0
    for n in range(k):
        zeros += distance_of(keys[n]) == 0
        inside += distance_of(keys[n]) < edge
    sizing = min(k + zeros, found)
    radius = distance_of(keys[sizing - 1])
    shape = stack_space(_SHAPE, np.float64)
    weighting = knn.weighting if inside and radius > 0 else _WEIGHT  # else all are equally far
    if weighting >= _GAUS:
        _fit_gaussian(knn, event, x, keys, sizing, shape)

    out[:] = 0
    total = 0.0
    if found > k and distance_of(keys[k]) == edge:
        total, tied = _vote_at_edge(knn, x, edge, weighting, radius, shape, out)
        share = (k - inside) / tied  # the tied events share the places that are left
        total *= share
        for output in range(len(out)):
            out[output] *= share
        edge = np.nextafter(edge, np.float32(-1))
    for n in range(k):
        distance = distance_of(keys[n])
        if distance <= edge:
            total += _vote(knn, slot_of(keys[n]), distance, weighting, radius, shape, out)
    finish_means(total, knn.target_range, knn.shares, out)


@inner
def _fit_gaussian(
    knn: PackedNeighbours, event: Float32s, x: Float32s, keys: Integers, count: int, shape: Any
) -> None:
    """Put at `shape` each variable's centre and 1 / (2 sigma²), from the neighbours' spread."""
    for j in range(len(event)):
        centre = event[j] if knn.weighting == _UNSCALED_GAUS else x[j]
        squares, used = 0.0, 0
        for n in range(count):
            if distance_of(keys[n]) > 0:
                slot = slot_of(keys[n])
                squares += (knn.tree.blocks[slot // LEAF, j, slot % LEAF] - centre) ** 2
                used += 1
        shape[2 * j] = centre
        shape[2 * j + 1] = used / (2 * knn.sigma_factor**2 * squares) if squares > 0 else 0


@inlined
def _vote(
    knn: PackedNeighbours,
    slot: int,
    distance: float,
    weighting: int,
    radius: float,
    shape: Any,
    out: Float64s,
) -> float:
    """Add one neighbour's weighted targets to `out`, and return its weight."""
    weight = np.float64(knn.votes[slot, 0])
    if weighting == _POLN:
        square = np.float64(distance) / radius
        weight *= (1 - square * math.sqrt(square)) ** 3
    elif weighting >= _GAUS:
        exponent = 0.0
        for j in range(len(knn.widths)):
            step = knn.tree.blocks[slot // LEAF, j, slot % LEAF] - shape[2 * j]
            exponent += step * step * shape[2 * j + 1]
        weight *= math.exp(-exponent)
    for output in range(len(out)):
        out[output] += weight * knn.votes[slot, 1 + output]
    return weight


@inner
def _vote_at_edge(
    knn: PackedNeighbours,
    x: Float32s,
    edge: float,
    weighting: int,
    radius: float,
    shape: Any,
    out: Float64s,
) -> tuple[float, int]:
    """Let all events at exactly the squared distance `edge` vote; return their weight and count."""
    low, high = stack_space(MAX_VARIABLES, np.float32), stack_space(MAX_VARIABLES, np.float32)
    distances, reach = leaf_space(), 1.001 * math.sqrt(edge) + 1e-18
    for j in range(len(knn.widths)):
        low[j], high[j] = x[j] - reach, x[j] + reach
    total, count = 0.0, 0
    leaf = next_leaf_in_box(knn.tree, -1, low, high)
    while leaf >= 0:
        leaf_distances(knn.tree, leaf, x, distances)
        for i in range(min(LEAF, knn.tree.size - leaf * LEAF)):
            if distances[i] == edge:
                total += _vote(knn, leaf * LEAF + i, edge, weighting, radius, shape, out)
                count += 1
        leaf = next_leaf_in_box(knn.tree, leaf, low, high)
    return total, count


@kernel
def _score_events(
    knn: PackedNeighbours, values: Float32s, queries: Float32s, keys: Integers, out: Float64s
) -> None:
    for first in range(0, len(values), GROUP):
        _score_group(knn, values[first : first + GROUP], queries, keys, out[first:])


scores_events(PackedNeighbours, _score_event)
