"""Trees that sort weighted signal from background: the base of all but gradient boosting."""

import numpy as np
from numba import float32, uint64

from pytmva._arrays import Array, Bools, Float32s, Float64s, Integers
from pytmva._jit import inner, kernel
from pytmva.methods.trees.grower import Grower
from pytmva.methods.trees.leaves import leaves_of
from pytmva.methods.trees.options import TreeOptions
from pytmva.methods.trees.problem import Labelled, Problem
from pytmva.methods.trees.pruning import prune, sum_over_leaves
from pytmva.methods.trees.separation import GINI, NEWTON, SEPARATION_TYPES
from pytmva.methods.trees.sums import Sizes, rounded
from pytmva.methods.trees.tree import Tree, purities
from pytmva.numerics.team import WORTH_SHARING, portion, share


class Classifier:
    """Grows and prunes trees on a problem's events, under any weights."""

    def __init__(self, problem: Problem, grower: Grower) -> None:
        self._options, self._grower = problem.options, grower
        self._is_signal = problem.training.truth
        self._count = np.count_nonzero(problem.training.weights)
        self._kind = SEPARATION_TYPES[self._options.separation]
        if self._kind == GINI and problem.training.weights.min() >= 0:
            self._kind = NEWTON

    def tree(self, seed: int, weights: Float32s, sizes: Sizes, validation: Labelled | None) -> Tree:
        options, grower = self._options, self._grower
        scale = grower.scale_for(sizes)
        unit = scale * sizes.total / self._count
        _weigh(grower.team, self._is_signal, weights, scale, grower.pairs)
        nodes, planes = grower.grow(seed, grower.criterion(self._kind, unit, scale * sizes.noise))
        nodes["gain"] /= unit
        if options.prunes:
            losses = None
            if options.prune_strength < 0 and validation is not None:
                losses = _losses_as_leaves(nodes, planes, validation, options)
            settings = options.prune_method, options.prune_strength, options.purity_limit
            nodes = prune(nodes, *settings, unit, losses)
        return Tree(nodes, planes, _responses(nodes, options))


def _responses(nodes: Array, options: TreeOptions) -> Float32s:
    purity = purities(nodes)
    if options.yes_no_leaves:
        return np.where(purity > options.purity_limit, np.float32(1), np.float32(-1))
    return purity.astype(np.float32)


def _losses_as_leaves(
    nodes: Array, planes: Float64s | None, validation: Labelled, options: TreeOptions
) -> Float64s:
    """Return each node's squared error, which for a vote is the weight that it gets wrong."""
    leaves = leaves_of(nodes, planes, validation.values)
    signal, background = (
        sum_over_leaves(nodes, np.bincount(leaves, validation.weights * members, len(nodes)))
        for members in (validation.truth, ~validation.truth)
    )
    guess = _responses(nodes, options).clip(0, 1)
    return signal * (1 - guess) ** 2 + background * guess**2


@kernel
def _weigh(
    team: Integers, is_signal: Bools, weights: Float32s, scale: float, pairs: Integers
) -> None:
    share(
        team,
        len(weights) > WORTH_SHARING,
        _weigh_part,
        (len(team), is_signal, weights, scale, pairs),
    )


@inner
def _weigh_part(
    part: int, parts: int, is_signal: Bools, weights: Float32s, scale: float, pairs: Integers
) -> None:
    start, stop = portion(len(weights), part, parts)
    for row in range(uint64(start), uint64(stop)):
        weight = rounded(weights[row] * float32(scale), row)
        pairs[uint64(2) * row] = weight if is_signal[row] else -weight
        pairs[uint64(2) * row + uint64(1)] = weight
