"""The kernels of gradient boosting for several classes, whose outputs are a softmax."""

from typing import NamedTuple

from numba import float32, uint32, uint64

from pytmva._arrays import Array, Float32s, Integers
from pytmva._jit import inner, kernel
from pytmva.methods.trees.leaves import BLOCK, Events, find_leaves, newton_steps
from pytmva.methods.trees.sums import rounded
from pytmva.numerics.intrinsics import stack_space
from pytmva.numerics.team import WORTH_SHARING, portion, share
from pytmva.numerics.vector_math import exp32


class Softmax(NamedTuple):
    team: Integers
    events: Events
    classes: Integers
    weights: Float32s
    scale: float
    scores: Float32s
    """Shape (classes, events)."""
    tops: Float32s
    norms: Float32s
    """When the round began, a class had the probability exp(score - top) * norm."""
    pairs: Integers


@kernel
def first_gradients(state: Softmax) -> None:
    _prepare(state, 0, 0, len(state.weights))


@kernel
def take_step(
    state: Softmax, own: int, nodes: Array, values: Float32s, rate: float, regularisation: float
) -> None:
    """Set the `values` of a class's tree, add them to its scores, and prepare the next class."""
    newton_steps(nodes, values, rate, regularisation)
    share(state.team, len(state.weights) > WORTH_SHARING, _advance, (state, own, nodes, values))


@inner
def _advance(part: int, state: Softmax, own: int, nodes: Array, values: Float32s) -> None:
    leaves = stack_space(BLOCK, uint32)
    start, stop = portion(len(state.weights), part, len(state.team))
    for first in range(start, stop, BLOCK):
        last = min(first + BLOCK, stop)
        find_leaves(nodes, None, state.events, first, last, leaves)
        scores = state.scores[own][first:last]
        for i in range(len(scores)):
            scores[i] += values[leaves[i]]
        _prepare(state, (own + 1) % len(state.scores), first, last)


@inner
def _prepare(state: Softmax, own: int, start: int, stop: int) -> None:
    if own == 0:
        _normalise(state, start, stop)
    scores, tops, norms, pairs = state.scores[own], state.tops, state.norms, state.pairs
    classes, weights = state.classes, state.weights
    for row in range(uint64(start), uint64(stop)):
        chance = min(_relative(scores[row], tops[row]) * norms[row], float32(1))
        weight, rest = weights[row] * float32(state.scale), float32(1) - chance
        pairs[uint64(2) * row] = rounded(weight * (rest if classes[row] == own else -chance), row)
        pairs[uint64(2) * row + uint64(1)] = rounded(abs(weight) * chance * rest, row)


@inner
def _normalise(state: Softmax, start: int, stop: int) -> None:
    tops, norms = state.tops[start:stop], state.norms[start:stop]
    for i in range(len(tops)):
        tops[i], norms[i] = float32(-3e38), 0
    for k in range(len(state.scores)):
        scores = state.scores[k][start:stop]
        for i in range(len(tops)):
            tops[i] = max(tops[i], scores[i])
    for k in range(len(state.scores)):
        scores = state.scores[k][start:stop]
        for i in range(len(tops)):
            norms[i] += _relative(scores[i], tops[i])
    for i in range(len(tops)):
        norms[i] = float32(1) / norms[i]


@inner
def _relative(score: float, top: float) -> float:
    return exp32(max(score - top, float32(-40)))  # clear of denormal numbers, which are slow
