"""Trees that sort weighted signal from background: the base of all but gradient boosting."""

from collections.abc import Generator, Iterable
from itertools import islice

import numpy as np
from numba import float32, uint64

from pytmva._arrays import Array, Bools, Float32s, Float64s, Integers
from pytmva._jit import inner, kernel
from pytmva._threads import parallel_map, thread_count
from pytmva.methods.trees.grower import Grower
from pytmva.methods.trees.leaves import walk_all
from pytmva.methods.trees.options import TreeOptions
from pytmva.methods.trees.problem import Labelled, Problem
from pytmva.methods.trees.pruning import prune, sum_over_leaves
from pytmva.methods.trees.separation import GINI, NEWTON, SEPARATION_TYPES
from pytmva.methods.trees.sums import Sizes, rounded
from pytmva.methods.trees.tree import Tree, purities
from pytmva.numerics.team import WORTH_SHARING, portion, share

_VALUES_PER_TASK = 5_000_000  # events times variables times trees: some tens of milliseconds


class Classifier:
    """Grows and prunes trees on a problem's events, under any weights."""

    def __init__(self, problem: Problem, grower: Grower) -> None:
        self._options, self._grower = problem.options, grower
        self._is_signal = problem.training.is_signal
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


def independent_trees(
    problem: Problem, seeds: Iterable[int], bag_fraction: float | None, weight_counts: bool
) -> Generator[Tree, None, None]:
    """Yield a tree for each seed. Threads grow whole trees, unless there is only one to grow."""
    weights, pending = problem.training.weights, iter(seeds)
    sizes = Sizes.of(weights)
    if bag_fraction is None:  # a lone tree has no others to even out a cut that is not the best
        sizes = sizes._replace(squares=0.0)

    def grow(seeds: list[int]) -> list[Tree]:
        threads = 1 if len(batches) > 1 else None
        with problem.grower(bag_fraction, weight_counts, threads) as grower:
            classifier = Classifier(problem, grower)
            return [classifier.tree(seed, weights, sizes, problem.validation) for seed in seeds]

    size = 4 + _VALUES_PER_TASK // problem.training.values.size
    while wave := list(islice(pending, size * thread_count())):
        count = min(thread_count(), len(wave))
        batches = [
            wave[len(wave) * i // count : len(wave) * (i + 1) // count] for i in range(count)
        ]
        for trees in parallel_map(grow, batches):
            yield from trees


def leaves_of(nodes: Array, planes: Float64s | None, values: Float32s) -> Integers:
    leaves = np.empty(len(values), np.uint32)
    walk_all(nodes, planes, values, leaves)
    return leaves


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
        for members in (validation.is_signal, ~validation.is_signal)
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
