"""AdaBoost, with leaves that vote or give their purity, and with costs."""

import math
from collections.abc import Generator, Iterable
from typing import NamedTuple

import numpy as np
from numba import float32, uint32

from pytmva._arrays import Array, Bools, Float32s, Float64s, Integers
from pytmva._jit import inner, kernel
from pytmva.methods.trees.classification import Classifier, leaves_of
from pytmva.methods.trees.leaves import BLOCK, Events, find_leaves
from pytmva.methods.trees.problem import Problem
from pytmva.methods.trees.tree import Tree, class_weights, is_fork
from pytmva.numerics.intrinsics import stack_space
from pytmva.numerics.team import portion, share

_SMALLEST_WEIGHT = 1e-20  # keeps clear of denormal numbers, which are slow
_SUM, _SIZE, _LARGEST = range(3)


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
    totals: Float64s
    """For each block of events, so that they add up alike for any number of threads."""


def adaboost_trees(
    problem: Problem, seeds: Iterable[int], bag_fraction: float | None, beta: float, costs: Costs
) -> Generator[Tree, None, None]:
    """Yield a tree for each seed, each grown with more weight on what the last one got wrong."""
    options, validation = problem.options, problem.validation
    weights = problem.training.weights.copy()
    count = np.count_nonzero(weights)
    inverse = options.negative_weights == "InverseBoostNegWeights"
    with problem.grower(bag_fraction, weight_counts=True) as grower:
        classifier, scale, unit = Classifier(problem, grower), grower.scale_for(weights), 1.0
        totals = np.empty((math.ceil(len(weights) / BLOCK), 3))
        state = _State(grower.team, problem.events, problem.training.is_signal, weights, totals)
        for seed in seeds:
            tree = classifier.tree(seed, weights, scale, unit, validation)
            margins = _margins(tree, options.yes_no_leaves, costs)
            strength = beta * _log_odds_of_being_right(tree, margins)
            # A vote moves right and wrong events apart by the strength; a purity, by twice that.
            exponents = -strength * margins / (2 if options.yes_no_leaves else 1)
            growth = np.exp(exponents.clip(-30, 30))
            factors = np.stack(
                [growth, _negative_growth(growth, inverse, options.yes_no_leaves)], -1
            )
            _reweight(state, tree.nodes, tree.planes, (factors / unit).astype(np.float32))
            if validation is not None and options.prunes:
                leaves = leaves_of(tree.nodes, tree.planes, validation.values)
                boosted = validation.weights * growth[leaves, validation.is_signal.view(np.uint8)]
                validation = validation._replace(weights=boosted / np.abs(boosted).mean())
            size = totals[:, _SIZE].sum()
            scale, unit = grower.scale_within(totals[:, _LARGEST].max(), size), size / count
            yield tree._replace(weight=strength)


def _margins(tree: Tree, votes: bool, costs: Costs) -> Float64s:
    """Return how right each node is, from -1 to 1, about (background, signal), times the cost."""
    verdict = tree.values.astype(np.float64) if votes else 2 * tree.values.astype(np.float64) - 1
    rejected = -costs.background_rejected, costs.signal_lost
    kept = -costs.background_kept, costs.signal_kept
    return verdict[:, None] * np.where(verdict[:, None] > 0, kept, rejected)


def _log_odds_of_being_right(tree: Tree, margins: Float64s) -> float:
    """Return ln((1 - e) / e) for the tree's error e, finite even for a perfect tree."""
    leaves = ~is_fork(tree.nodes)
    signal, background = class_weights(tree.nodes[leaves])
    edge = background @ margins[leaves, 0] + signal @ margins[leaves, 1]
    edge /= max((signal + background).sum(), 1)
    events = int(tree.nodes["count"][0])
    return 2 * math.atanh(min(max(edge, 0), events / (events + 1)))


def _negative_growth(growth: Float64s, inverse: bool, votes: bool) -> Float64s:
    if not inverse:
        return growth
    # For votes, only wrong events count as boosted; the factor of the right ones is common to all.
    return growth.min() ** 2 / growth if votes else 1 / growth


@kernel
def _reweight(state: _State, nodes: Array, planes: Float64s | None, factors: Float32s) -> None:
    """Multiply each weight by `factors[leaf, is signal, is negative]`."""
    share(state.team, len(state.totals) > 1, _reweight_part, (state, nodes, planes, factors))


@inner
def _reweight_part(
    part: int, state: _State, nodes: Array, planes: Float64s | None, factors: Float32s
) -> None:
    leaves = stack_space(BLOCK, uint32)
    start, stop = portion(len(state.totals), part, len(state.team))
    for block in range(start, stop):
        first, last = block * BLOCK, min((block + 1) * BLOCK, len(state.weights))
        find_leaves(nodes, planes, state.events, first, last, leaves)
        weights, is_signal = state.weights[first:last], state.is_signal[first:last]
        total = size = largest = float32(0)
        for i in range(len(weights)):
            weight = weights[i] * factors[leaves[i], uint32(is_signal[i]), uint32(weights[i] < 0)]
            weights[i] = weight if abs(weight) > _SMALLEST_WEIGHT else weights[i]
            total += weight
            size += abs(weight)
            largest = max(largest, abs(weight))
        totals = state.totals[block]
        totals[_SUM], totals[_SIZE], totals[_LARGEST] = total, size, largest
