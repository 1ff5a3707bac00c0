"""Gradient boosting of the logistic loss, in TMVA's convention: the output is tanh(F)."""

from collections.abc import Generator, Iterable
from typing import NamedTuple

import numpy as np
from numba import float32, uint32, uint64

from pytmva._arrays import Array, Bools, Float32s, Float64s, Integers
from pytmva._jit import compiled_for, inner, kernel
from pytmva.methods.trees.leaves import BLOCK, Events, find_leaves
from pytmva.methods.trees.problem import Problem
from pytmva.methods.trees.separation import NEWTON
from pytmva.methods.trees.sums import Sizes, rounded
from pytmva.methods.trees.tree import Tree
from pytmva.numerics.intrinsics import stack_space
from pytmva.numerics.team import WORTH_SHARING, portion, share
from pytmva.numerics.vector_math import exp32

_LARGEST_STEP = 4.0  # in log-odds: where a leaf's hessian vanishes, Newton's step means nothing


class _State(NamedTuple):
    team: Integers
    events: Events
    is_signal: Bools
    weights: Float32s
    scale: float
    scores: Float32s
    pairs: Integers


def gradient_trees(
    problem: Problem,
    seeds: Iterable[int],
    bag_fraction: float | None,
    shrinkage: float,
    regularisation: float,
) -> Generator[Tree, None, None]:
    """Yield a tree for each seed, each one Newton step on what the earlier ones left."""
    _, is_signal, weights = problem.training
    with problem.grower(bag_fraction, weight_counts=False) as grower:
        sizes = Sizes.of(weights)
        scale = grower.scale_for(sizes)
        criterion = grower.criterion(NEWTON, scale, scale * sizes.noise, regularisation * scale)
        scores = np.zeros(len(weights), np.float32)
        state = _State(grower.team, problem.events, is_signal, weights, scale, scores, grower.pairs)
        _first_gradients(state)
        take_step = None
        for seed in seeds:
            nodes, planes = grower.grow(seed, criterion)
            values = np.empty(len(nodes), np.float32)
            arguments = state, nodes, planes, values, shrinkage, criterion.regularisation
            take_step = take_step or compiled_for(_take_step, *arguments)
            take_step(*arguments)
            yield Tree(nodes, planes, values)


@kernel
def _first_gradients(state: _State) -> None:
    _gradients(state, 0, len(state.scores))


@kernel
def _take_step(
    state: _State,
    nodes: Array,
    planes: Float64s | None,
    values: Float32s,
    shrinkage: float,
    regularisation: float,
) -> None:
    """Set the tree's `values`, add them to the scores, and find the next gradients."""
    for i in range(len(nodes)):
        step = nodes[i].gradient / max(nodes[i].hessian + regularisation, 1)
        values[i] = shrinkage * min(max(step, -_LARGEST_STEP), _LARGEST_STEP) / 2
    share(state.team, len(state.scores) > WORTH_SHARING, _advance, (state, nodes, planes, values))


@inner
def _advance(
    part: int, state: _State, nodes: Array, planes: Float64s | None, values: Float32s
) -> None:
    leaves = stack_space(BLOCK, uint32)
    start, stop = portion(len(state.scores), part, len(state.team))
    for first in range(start, stop, BLOCK):
        last = min(first + BLOCK, stop)
        find_leaves(nodes, planes, state.events, first, last, leaves)
        scores = state.scores[first:last]
        for i in range(len(scores)):
            scores[i] += values[leaves[i]]
        _gradients(state, first, last)


@inner
def _gradients(state: _State, start: int, stop: int) -> None:
    """The hessian takes the weight's size: it stays positive, and the same scores are the best."""
    is_signal, weights, scores, pairs = state.is_signal, state.weights, state.scores, state.pairs
    for row in range(uint64(start), uint64(stop)):
        sign = float32(1) if is_signal[row] else float32(-1)
        odds = exp32(float32(-2) * sign * scores[row])
        right = float32(1) / (float32(1) + odds)
        wrong, weight = odds * right, weights[row] * float32(state.scale)
        pairs[uint64(2) * row] = rounded(sign * weight * wrong, row)
        pairs[uint64(2) * row + uint64(1)] = rounded(abs(weight) * wrong * right, row)
