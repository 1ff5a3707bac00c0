"""AdaBoost, with leaves that vote or give their purity, and with costs."""

import math
from collections.abc import Generator, Iterable
from typing import NamedTuple

import numpy as np
from numba import float32, uint32, uint64

from pytmva import log
from pytmva._arrays import Array, Bools, Float32s, Float64s, Integers
from pytmva._jit import inner, kernel
from pytmva.methods.overshoot import overshoots
from pytmva.methods.trees.classification import Classifier
from pytmva.methods.trees.leaves import BLOCK, Events, find_leaves, leaves_of
from pytmva.methods.trees.negative_weights import cancel_negative_weights
from pytmva.methods.trees.problem import Labelled, Problem
from pytmva.methods.trees.sums import Sizes
from pytmva.methods.trees.tree import Tree
from pytmva.numerics.intrinsics import stack_space
from pytmva.numerics.team import portion, share

_SMALLEST_WEIGHT = 1e-15  # keeps clear of denormal numbers, which are slow


class Costs(NamedTuple):
    """AdaCost's factors on an event's margin, by its class and by the tree's verdict."""

    background_rejected: float = 1.0
    background_kept: float = 1.0
    signal_lost: float = 1.0
    signal_kept: float = 1.0


class _State(NamedTuple):
    team: Integers
    events: Events
    is_signal: Bools
    weights: Float32s
    leaves: Integers
    sums: Float64s
    """Three for each block of events, so that they add up alike for any number of threads."""


def adaboost_trees(
    problem: Problem, seeds: Iterable[int], bag_fraction: float | None, beta: float, costs: Costs
) -> Generator[Tree, None, None]:
    """Yield a tree for each seed, each grown with more weight on what the last one got wrong."""
    options, validation = problem.options, problem.validation
    weights, votes = problem.training.weights.copy(), options.yes_no_leaves
    sizes, count = Sizes.of(weights), np.count_nonzero(weights)
    initial_balance, warned = _balance(weights), False
    with problem.grower(bag_fraction, weight_counts=True) as grower:
        classifier = Classifier(problem, grower)
        state = _State(
            grower.team,
            problem.events,
            problem.training.truth,
            weights,
            leaves=np.empty(len(weights), np.uint32),
            sums=np.empty((math.ceil(len(weights) / BLOCK), 3)),
        )
        for seed in seeds:
            tree = classifier.tree(seed, weights, sizes, validation)
            margins = _margins(tree, votes, costs)
            # On all events, since a tree is too sure of those in its own bag. For votes this is
            # beta ln((1 - e) / e), kept finite for a perfect tree.
            edge = _mean_margin(state, tree.nodes, tree.planes, margins.astype(np.float32))
            strength = 2 * beta * math.atanh(min(max(edge, 0), count / (count + 1)))

            # A vote moves right and wrong events apart by the strength; a purity, by twice that.
            growth = np.exp((-strength / (2 if votes else 1) * margins).clip(-10, 10))
            factors = np.stack([growth, growth], axis=-1)
            if options.negative_weights == "InverseBoostNegWeights":
                # With votes, the factor of the right events is common to all, and no boost.
                factors[..., 1] = (growth.min() ** 2 if votes else 1) / growth
            sizes = Sizes(*_reweight(state, (factors * count / sizes.total).astype(np.float32)))
            warned = warned or overshoots("AdaBoostBeta", beta, votes, sizes.total / count)
            if initial_balance < 1 - 1e-6 and _balance(weights) < initial_balance / 2:
                _cancel(weights, problem.training)
                sizes, initial_balance = Sizes.of(weights), 1.0
            if validation is not None and options.prunes:
                leaves = leaves_of(tree.nodes, tree.planes, validation.values)
                boosted = validation.weights * growth[leaves, validation.truth.view(np.uint8)]
                validation = validation._replace(weights=boosted / np.abs(boosted).mean())
            yield tree._replace(weight=strength)


def _balance(weights: Float32s) -> float:
    return float(weights.sum(dtype=np.float64) / np.abs(weights).sum(dtype=np.float64))


def _cancel(boosted: Float32s, events: Labelled) -> None:
    """Boosting rewards getting a negative event wrong, so such weights would grow without end."""
    log.info("Boosting is blowing up the negative weights: cancelling them against neighbours.")
    np.divide(boosted, events.weights, out=boosted, where=events.weights != 0)
    boosted *= cancel_negative_weights(*events)


def _margins(tree: Tree, votes: bool, costs: Costs) -> Float64s:
    """Return how right each node is, from -1 to 1, about (background, signal), times the cost."""
    verdict = tree.values.astype(np.float64) if votes else 2 * tree.values.astype(np.float64) - 1
    rejected = -costs.background_rejected, costs.signal_lost
    kept = -costs.background_kept, costs.signal_kept
    return verdict[:, None] * np.where(verdict[:, None] > 0, kept, rejected)


@kernel
def _mean_margin(state: _State, nodes: Array, planes: Float64s | None, margins: Float32s) -> float:
    """Find each event's leaf, and return the weighted mean of `margins[leaf, is signal]`."""
    share(state.team, len(state.sums) > 1, _sum_margins, (state, nodes, planes, margins))
    margin = weight = 0.0
    for block in range(len(state.sums)):
        margin += state.sums[block, 0]
        weight += state.sums[block, 1]
    return margin / weight if weight > 0 else 0.0


@inner
def _sum_margins(
    part: int, state: _State, nodes: Array, planes: Float64s | None, margins: Float32s
) -> None:
    leaves = stack_space(BLOCK, uint32)
    start, stop = portion(len(state.sums), part, len(state.team))
    for block in range(start, stop):
        first, last = block * BLOCK, min((block + 1) * BLOCK, len(state.weights))
        find_leaves(nodes, planes, state.events, first, last, leaves)
        margin = weight = float32(0)
        for row in range(uint64(first), uint64(last)):
            state.leaves[row] = leaf = leaves[row - uint64(first)]
            margin += state.weights[row] * margins[leaf, uint32(state.is_signal[row])]
            weight += state.weights[row]
        state.sums[block, 0], state.sums[block, 1] = margin, weight


@kernel
def _reweight(state: _State, factors: Float32s) -> tuple[float, float, float]:
    """Multiply each weight by `factors[leaf, is signal, is negative]`, and return their `Sizes`."""
    share(state.team, len(state.sums) > 1, _reweight_part, (state, factors))
    total = squares = largest = 0.0
    for block in range(len(state.sums)):
        total += state.sums[block, 0]
        squares += state.sums[block, 1]
        largest = max(largest, state.sums[block, 2])
    return total, squares, largest


@inner
def _reweight_part(part: int, state: _State, factors: Float32s) -> None:
    weights, leaves, is_signal = state.weights, state.leaves, state.is_signal
    start, stop = portion(len(state.sums), part, len(state.team))
    for block in range(start, stop):
        total = squares = largest = float32(0)
        for row in range(uint64(block * BLOCK), uint64(min((block + 1) * BLOCK, len(weights)))):
            old = weights[row]
            new = old * factors[leaves[row], uint32(is_signal[row]), uint32(old < 0)]
            weights[row] = new if abs(new) > _SMALLEST_WEIGHT else old
            size = abs(weights[row])
            total, squares, largest = total + size, squares + size * size, max(largest, size)
        state.sums[block, 0], state.sums[block, 1], state.sums[block, 2] = total, squares, largest
