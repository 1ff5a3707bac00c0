"""The kernels of gradient boosting for two classes. As in TMVA, the output is tanh(score)."""

from typing import NamedTuple

from numba import float32, uint32, uint64

from pytmva._arrays import Array, Bools, Float32s, Float64s, Integers
from pytmva._jit import inner, kernel
from pytmva.methods.trees.leaves import BLOCK, Events, find_leaves, newton_steps
from pytmva.methods.trees.sums import rounded
from pytmva.numerics.intrinsics import stack_space
from pytmva.numerics.team import WORTH_SHARING, portion, share
from pytmva.numerics.vector_math import exp32


class Logistic(NamedTuple):
    team: Integers
    events: Events
    is_signal: Bools
    weights: Float32s
    scale: float
    scores: Float32s
    pairs: Integers


@kernel
def take_step(
    state: Logistic,
    nodes: Array,
    planes: Float64s | None,
    values: Float32s,
    shrinkage: float,
    regularisation: float,
) -> None:
    """Set the tree's `values`, add them to the scores, and find the next gradients."""
    newton_steps(nodes, values, shrinkage / 2, regularisation)
    share(state.team, len(state.scores) > WORTH_SHARING, _advance, (state, nodes, planes, values))


@inner
def _advance(
    part: int, state: Logistic, nodes: Array, planes: Float64s | None, values: Float32s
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
def _gradients(state: Logistic, start: int, stop: int) -> None:
    """The hessian takes the weight's size: it stays positive, and the same scores are the best."""
    is_signal, weights, scores, pairs = state.is_signal, state.weights, state.scores, state.pairs
    for row in range(uint64(start), uint64(stop)):
        sign = float32(1) if is_signal[row] else float32(-1)
        odds = exp32(float32(-2) * sign * scores[row])
        right = float32(1) / (float32(1) + odds)
        wrong, weight = odds * right, weights[row] * float32(state.scale)
        pairs[uint64(2) * row] = rounded(sign * weight * wrong, row)
        pairs[uint64(2) * row + uint64(1)] = rounded(abs(weight) * wrong * right, row)
