"""The logarithm of a sum of Gaussian kernels, one on each event."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numba import float32

from pytmva._arrays import Bools, Float32s, Float64s, Integers, require, require_finite
from pytmva._jit import inlined, inner, kernel
from pytmva.numerics.intrinsics import stack_space
from pytmva.numerics.leaves import (
    LEAF,
    leaf_add,
    leaf_decay,
    leaf_minimum,
    leaf_multiply,
    leaf_space,
    leaf_sum,
)
from pytmva.numerics.search_tree import (
    FURTHEST,
    MAX_VARIABLES,
    WALK,
    SearchTree,
    build_tree,
    coordinate,
    leaf_distances,
    over_nodes,
    push_children,
)
from pytmva.numerics.vector_math import exp32
from pytmva.predictors.base import scores_events
from pytmva.predictors.stored_events import StoredEvents, slot_weights

LEAST_TOLERANCE = 1e-5
MAX_FACTOR = 100.0

_FOR_BOXES, _FOR_KERNELS = 0.45, 0.45  # shares of the tolerance; the rest is for rounding


class PackedKernels(NamedTuple):
    tree: SearchTree
    """The events, measured from `origin` in bandwidths."""
    axes: Float64s
    """Rows of origin, 1 / bandwidth, and the lower and upper limit as the tree measures them."""
    limited: Integers
    """The variables that have a limit or a period."""
    terms: Float32s
    """For each leaf, rows a, b and sign. A kernel is sign * exp(-a * distance² - b)."""
    bounds: Float32s
    """For each node, the a and b of a kernel that exceeds all of its own together; its leaves."""
    negligible: float
    """Kernels whose exponent lies this far beyond the largest one's are left out."""
    log_norm: float
    tolerance: float
    signed: bool


class KernelDensity(StoredEvents, frozen=True, tag="kernel_density"):
    """A normalised density. Kernels are reflected at limits, or wrapped round if periodic."""

    bandwidths: Float64s
    factors: Float32s
    """What each event's bandwidths are multiplied by."""
    limits: Float64s
    """Shape (2, variables), and infinite where there is none."""
    periodic: Bools
    tolerance: float
    """The share of the density that may be left out, to spare summing far events."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_finite("bandwidths", self.bandwidths, np.float64, self.n_inputs)
        require("factors", self.factors, np.float32, len(self.points))
        require("limits", self.limits, np.float64, 2, self.n_inputs)
        require("periodic", self.periodic, np.bool_, self.n_inputs)
        low, high = self.limits
        if not ((low < high).all() and np.isfinite(self.limits[:, self.periodic]).all()):
            raise ValueError("a variable's limits are out of order, or its period is infinite")
        usual = (self.factors >= 1 / MAX_FACTOR) & (self.factors <= MAX_FACTOR)
        if not (usual.all() and (self.bandwidths > 1e-100).all()):
            raise ValueError("a kernel's width is out of range")
        if not (LEAST_TOLERANCE <= self.tolerance < 1 and self.weights.sum(dtype=np.float64) > 0):
            raise ValueError("the tolerance is out of range, or the weights have no positive sum")

    @cached_property
    @np.errstate(over="ignore")  # what lies beyond any float is as good as infinitely far
    def packed(self) -> PackedKernels:
        origin = np.median(self.points.astype(np.float64), axis=0)
        low, high = (self.limits - origin) * (scales := 1 / self.bandwidths)
        tree, order = build_tree(
            ((self.points - origin) * scales).clip(-FURTHEST, FURTHEST),
            np.where(self.periodic, (high - low).clip(max=FURTHEST), np.inf),
        )
        # A sum takes in many leaves, so boxes pay only if they hold several.
        batch = 32 if self.n_inputs > 4 else 8
        tree = tree._replace(first_untested=max(1, len(tree.blocks) // batch))
        weights = slot_weights(self.weights, order).astype(np.float64).reshape(-1, LEAF)
        factors = self.factors[order].astype(np.float64).reshape(-1, LEAF)
        a = 0.5 / factors**2
        with np.errstate(divide="ignore"):
            b = self.n_inputs * np.log(factors) - np.log(abs(weights))
        offset = b.min()
        sides = np.isfinite(self.limits).sum(axis=0)
        images = np.where(self.periodic, 1, sides).sum() * math.log(2)
        masses = over_nodes(np.logaddexp, np.logaddexp.reduce(offset - b, axis=1)) + images
        bounds = over_nodes(np.minimum, a.min(axis=1)), -masses, over_nodes(np.add, np.ones(len(a)))
        volume = np.log(self.bandwidths * math.sqrt(2 * math.pi)).sum()
        return PackedKernels(
            tree,
            np.array([origin, scales, low, high]),
            np.flatnonzero(sides),
            np.stack([a, b - offset, np.sign(weights)], axis=1, dtype=np.float32),
            np.stack(bounds, axis=1, dtype=np.float32),
            float(images + math.log(tree.size / (_FOR_KERNELS * self.tolerance))),
            float(-offset - volume - math.log(weights.sum())),
            float(self.tolerance),
            bool(weights.min() < 0),
        )

    def score(self, values: Float32s, out: Float64s) -> None:
        _score_events(self.packed, values, out)


def widest_kernels(limits: Float64s, periodic: Bools) -> Float64s:
    """Return the widths up to which the images that are summed hold all but 1e-5 of a kernel."""
    return (limits[1] - limits[0]) * np.where(periodic, 0.2, 0.4)


@inner
def _score_event(density: PackedKernels, event: Any, out: Float64s) -> None:
    x = stack_space(MAX_VARIABLES, np.float32)
    for j in range(density.axes.shape[1]):
        origin, scale, low, high = _axis(density, j)
        place = (event[j] - origin) * scale
        if density.tree.periods[j] < np.inf:
            place = low + (place - low) % (high - low)
        elif place < low or place > high:
            out[0] = -np.inf
            return
        x[j] = coordinate(place)
    out[0] = density.log_norm + _log_sum(density, x)


@inlined
def _axis(density: PackedKernels, j: int) -> tuple[float, float, float, float]:
    return density.axes[0, j], density.axes[1, j], density.axes[2, j], density.axes[3, j]


@inner
def _log_sum(density: PackedKernels, x: Any) -> float:
    """Sum near leaves first, in units of exp(-shift), the largest kernel so far."""
    tree, leaves = density.tree, len(density.terms)
    nodes, gaps = stack_space(WALK, np.int64), stack_space(WALK, np.float32)
    values = leaf_space()
    nodes[0], gaps[0], top = 1, 0, 1
    shift = float32(3e38)
    total = unsigned = skipped = done = 0.0
    allowance = _FOR_BOXES * density.tolerance / leaves
    while top:
        top -= 1
        node = nodes[top]
        if node < 2 * tree.first_untested:
            bound = density.bounds[node]
            most = exp32(shift - bound[0] * gaps[top] - bound[1])
            if skipped + most < allowance * (done + bound[2]) * unsigned:
                skipped += most
                done += bound[2]
                continue
        if node < leaves:
            top = push_children(tree, node, x, nodes, gaps, top)
            continue
        terms = density.terms[node - leaves]
        done += 1
        leaf_distances(tree, node - leaves, x, values)
        leaf_multiply(values, terms[0])
        leaf_add(values, terms[1])
        least = leaf_minimum(values)
        if least - shift > density.negligible:
            continue
        if least < shift:
            ratio = math.exp(np.float64(least) - shift)
            total *= ratio
            unsigned *= ratio
            skipped *= ratio
            shift = least
        leaf_decay(values, shift)
        for j in density.limited:
            _add_images(density, node - leaves, j, x[j], values)
        part = leaf_sum(values)
        unsigned += part
        if density.signed:
            leaf_multiply(values, terms[2])
            part = leaf_sum(values)
        total += part
    # Where signed weights cancel to less than the error, the error is all that is known.
    return math.log(max(total, density.tolerance * unsigned)) - shift


@inner
def _add_images(density: PackedKernels, leaf: int, j: int, x: float, values: Any) -> None:
    """Scale each kernel so that it includes its images beyond the limits of one variable."""
    row, a = density.tree.blocks[leaf, j], density.terms[leaf, 0]
    _, _, low, high = _axis(density, j)
    low, high, period = coordinate(low), coordinate(high), density.tree.periods[j]
    if period < np.inf:
        for i in range(LEAF):
            detour = abs(period - float32(2) * abs(x - row[i]))
            values[i] *= float32(1) + _image(a[i] * period * detour)
        return
    span = high - low
    for i in range(LEAF):
        steepness = float32(4) * a[i]
        below = _image(steepness * (x - low) * (row[i] - low))
        above = _image(steepness * (high - x) * (high - row[i]))
        both = _image(steepness * span * (span - abs(x - row[i])))
        values[i] *= float32(1) + below + above + both


@inner
def _image(excess: float) -> float:
    """Return an image's size beside its kernel's, from how much larger its exponent is."""
    return exp32(-max(excess, float32(0)))


@kernel
def _score_events(density: PackedKernels, values: Float32s, out: Float64s) -> None:
    for i in range(len(values)):
        _score_event(density, values[i], out[i])


scores_events(PackedKernels, _score_event)
