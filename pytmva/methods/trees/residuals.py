"""The kernels of regression: residuals become gradients, and leaves get their values."""

from typing import NamedTuple

import numpy as np
from numba import float32, int32, int64, uint32, uint64

from pytmva._arrays import Array, Float32s, Float64s, Integers
from pytmva._jit import inner, kernel
from pytmva.methods.trees.leaves import BLOCK, Events, find_leaves
from pytmva.methods.trees.medians import item_of, pull, summed_pulls, total_weight, value_at
from pytmva.methods.trees.sums import rounded
from pytmva.numerics.intrinsics import either, stack_space
from pytmva.numerics.team import WORTH_SHARING, portion, share

_LEAST_LIMIT = 2.0**-100  # of a residual: Huber's loss is then the absolute deviation
_DROPPED_BITS = 14  # of a gradient, so that the squares add up within an int64


class Residuals(NamedTuple):
    team: Integers
    events: Events
    values: Float32s
    weights: Float32s
    gradient_scale: float
    hessian_scale: float
    signed: bool
    """Whether a hessian keeps its weight's sign."""
    pairs: Integers
    reports: Integers
    """A padded row for each part of the team."""


class Piles(NamedTuple):
    """Room to gather the residuals of each leaf."""

    leaves: Integers
    items: Integers
    scratch: Integers
    places: Integers
    """Shape (parts, nodes): where a part puts its items of a leaf."""
    sampled: Integers
    """The rows whose residuals set the limit of Huber's core; none for no core."""
    core_share: float


@kernel
def set_gradients(state: Residuals, limit: float) -> float:
    """Fill `pairs`, with residuals cut off at `limit`. Return the gradients' summed squares."""
    share(state.team, len(state.values) > WORTH_SHARING, _set_gradients, (state, 1 / limit))
    squares = 0
    for part in range(len(state.team)):
        squares += state.reports[part, 0]
    return squares * 4.0**_DROPPED_BITS


@inner
def _set_gradients(part: int, state: Residuals, inverse_limit: float) -> None:
    values, weights, pairs, squares = state.values, state.weights, state.pairs, 0
    start, stop = portion(len(values), part, len(state.team))
    for row in range(uint64(start), uint64(stop)):
        weight = weights[row]
        force = weight * float32(state.gradient_scale) * pull(values[row], inverse_limit)
        size = (weight if state.signed else abs(weight)) * float32(state.hessian_scale)
        pairs[uint64(2) * row] = gradient = rounded(force, row)
        pairs[uint64(2) * row + uint64(1)] = rounded(size, row)
        coarse = int64(int32(abs(gradient)) >> _DROPPED_BITS)
        squares += coarse * coarse
    state.reports[part, 0] = squares


@kernel
def step_by_means(
    state: Residuals,
    nodes: Array,
    values: Float32s,
    shrinkage: float,
    regularisation: float,
    limit: float,
) -> tuple[float, float]:
    """Set the tree's `values`, take them from the residuals, and set the next gradients.

    Return their limit and summed squares. No residual is cut off: the largest one is the limit.
    """
    factor = shrinkage * limit * state.hessian_scale / state.gradient_scale
    for i in range(len(nodes)):
        values[i] = factor * nodes[i].gradient / max(nodes[i].hessian + regularisation, 1)
    share(state.team, len(state.values) > WORTH_SHARING, _subtract, (state, nodes, values))
    largest = 0
    for part in range(len(state.team)):
        largest = max(largest, state.reports[part, 0])
    limit = max(np.float64(np.int32(largest).view(np.float32)), _LEAST_LIMIT)
    return limit, set_gradients(state, limit)


@inner
def _subtract(part: int, state: Residuals, nodes: Array, values: Float32s) -> None:
    leaves, largest = stack_space(BLOCK, uint32), int32(0)
    start, stop = portion(len(state.values), part, len(state.team))
    for first in range(start, stop, BLOCK):
        last = min(first + BLOCK, stop)
        find_leaves(nodes, None, state.events, first, last, leaves)
        residuals, weights = state.values[first:last], state.weights[first:last]
        for i in range(len(residuals)):
            residuals[i] -= values[leaves[i]]
        for i in range(len(residuals)):  # as integers, since their maximum vectorises
            size = np.float32(abs(residuals[i])).view(np.int32)
            largest = max(largest, size if weights[i] != 0 else int32(0))
    state.reports[part, 0] = largest


@kernel
def step_by_medians(
    state: Residuals,
    piles: Piles,
    nodes: Array,
    values: Float32s,
    shrinkage: float,
    regularisation: float,
    limit: float,
) -> tuple[float, float]:
    """Like `step_by_means`, but a leaf goes to its median, and one step on towards its mean."""
    worthwhile = len(state.values) > WORTH_SHARING
    share(state.team, worthwhile, _count, (state, piles, nodes))
    total = 0
    for index in range(len(nodes)):
        for part in range(len(state.team)):
            count, piles.places[part, index] = piles.places[part, index], total
            total += count
    piles.places[0, len(nodes)] = total
    share(state.team, worthwhile, _gather, (state, piles))
    settings = shrinkage, regularisation, limit, state.hessian_scale / state.gradient_scale
    share(state.team, worthwhile, _find_centres, (piles, nodes, values, settings))
    share(state.team, worthwhile, _subtract_found, (state, piles.leaves, values))
    limit = max(_core_limit(state, piles, limit), _LEAST_LIMIT)
    return limit, set_gradients(state, limit)


@inner
def _core_limit(state: Residuals, piles: Piles, previous: float) -> float:
    """Return the weighted quantile of the sampled residuals' sizes, which moves slowly."""
    rows, items = piles.sampled, piles.items[: len(piles.sampled)]
    if not len(rows):
        return 0.0
    for i in range(len(rows)):
        row = uint64(rows[i])
        weight = abs(state.weights[row]) * float32(state.gradient_scale)
        items[i] = item_of(abs(state.values[row]), int32(weight))
    wanted = piles.core_share * total_weight(items)
    return np.float64(value_at(items, wanted, 0.95 * previous, 1.02 * previous, piles.scratch))


@inner
def _count(part: int, state: Residuals, piles: Piles, nodes: Array) -> None:
    """Find each row's leaf, and leave in `scratch` how many of the part's came there before it."""
    counts, leaves, pairs = piles.places[part], stack_space(BLOCK, uint32), state.pairs
    counts[: len(nodes)] = 0
    start, stop = portion(len(state.values), part, len(state.team))
    for first in range(start, stop, BLOCK):
        last = min(first + BLOCK, stop)
        find_leaves(nodes, None, state.events, first, last, leaves)
        for row in range(uint64(first), uint64(last)):
            piles.leaves[row] = leaf = leaves[row - uint64(first)]
            piles.scratch[row] = count = counts[leaf]
            counts[leaf] = count + (pairs[uint64(2) * row + uint64(1)] != 0)


@inner
def _gather(part: int, state: Residuals, piles: Piles) -> None:
    """Events outside the resample go to a spare place at the end, which spares a branch."""
    places, leaves, items = piles.places[part], piles.leaves, piles.items
    spare = len(leaves) + 16 * part
    start, stop = portion(len(leaves), part, len(state.team))
    for row in range(uint64(start), uint64(stop)):
        size = state.pairs[uint64(2) * row + uint64(1)]
        item = item_of(state.values[row], -size if state.weights[row] < 0 else size)
        items[uint64(either(size != 0, places[leaves[row]] + piles.scratch[row], spare))] = item


@inner
def _find_centres(
    part: int, piles: Piles, nodes: Array, values: Float32s, settings: tuple[float, ...]
) -> None:
    """A part takes the leaves whose middle item lies in its share."""
    shrinkage, regularisation, limit, to_pull = settings
    start, stop = portion(piles.places[0, len(nodes)], part, len(piles.places))
    for index in range(len(nodes)):
        begin, end = piles.places[0, index], piles.places[0, index + 1]
        if begin < end and start <= (begin + end) // 2 < stop:
            items = piles.items[begin:end]
            total, size = total_weight(items), nodes[index].hessian
            if total > 0:
                guess = limit * to_pull * nodes[index].gradient / size
                error = 1.5 * limit / np.sqrt(len(items))
                scratch = piles.scratch[begin:end]
                centre = value_at(items, total / 2, guess - error, guess + error, scratch)
                further = limit * summed_pulls(items, centre, 1 / limit) / total
                values[index] = shrinkage * (centre + further) * total / (size + regularisation)


@inner
def _subtract_found(part: int, state: Residuals, leaves: Integers, values: Float32s) -> None:
    start, stop = portion(len(leaves), part, len(state.team))
    for row in range(uint64(start), uint64(stop)):
        state.values[row] -= values[leaves[row]]


@kernel
def sum_in_leaves(
    state: Residuals, nodes: Array, targets: Float32s, leaves: Integers, sums: Float64s
) -> None:
    """Fill `leaves`, and add each target, weighted as in the tree's resample, to its leaf's sum."""
    found = stack_space(BLOCK, uint32)
    for first in range(0, len(leaves), BLOCK):
        last = min(first + BLOCK, len(leaves))
        find_leaves(nodes, None, state.events, first, last, found)
        for row in range(uint64(first), uint64(last)):
            leaves[row] = leaf = found[row - uint64(first)]
            sums[leaf] += np.float64(targets[row]) * state.pairs[uint64(2) * row + uint64(1)]
