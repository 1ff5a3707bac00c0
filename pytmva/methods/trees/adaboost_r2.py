"""AdaBoost for regression."""

import math
from collections.abc import Generator, Iterable
from typing import Literal

import numpy as np

from pytmva._arrays import Float32s
from pytmva.methods.trees.problem import Problem
from pytmva.methods.trees.regression import Regressor, weighted_mean
from pytmva.methods.trees.sums import Sizes
from pytmva.methods.trees.tree import Tree

AdaBoostLoss = Literal["Linear", "Quadratic", "Exponential"]
_LEAST_ERROR = 1e-6
_SMALLEST_WEIGHT = 1e-15
_NEGATIVE_GROWTH = 1.5  # of the negative events' share of all weight


def adaboost_r2_trees(
    problem: Problem, seeds: Iterable[int], bag_fraction: float | None, loss: AdaBoostLoss
) -> Generator[Tree, None, None]:
    """Yield a tree for each seed, each grown with more weight where the last was furthest off."""
    _, targets, initial = problem.training
    weights, used = initial, initial != 0
    inverts = problem.options.negative_weights == "InverseBoostNegWeights"
    with problem.grower(bag_fraction, weight_counts=True) as grower:
        regressor = Regressor(problem, grower)

        def attempt(seed: int) -> tuple[Tree, Float32s, float]:
            tree = regressor.tree(seed, weights, Sizes.of(weights), problem.validation)
            misses = np.abs(tree.values[regressor.leaves] - targets) * used
            misses /= misses.max() or 1
            losses = -np.expm1(-misses) if loss == "Exponential" else misses
            return (
                tree,
                misses,
                weighted_mean(losses * losses if loss == "Quadratic" else losses, weights),
            )

        for seed in seeds:
            tree, misses, error = attempt(seed)
            if not 0 <= error < 0.5 and weights is not initial:  # boosting has run its course
                weights = initial
                tree, misses, error = attempt(seed)
            error = min(max(error, _LEAST_ERROR), 0.5 - _LEAST_ERROR)
            strength = math.log((1 - error) / error)
            growth = np.exp(strength * (misses * np.sign(weights) if inverts else misses))
            weights = _renormalised(weights * growth, initial)
            yield tree._replace(weight=strength)


def _renormalised(weights: Float32s, initial: Float32s) -> Float32s:
    """Return weights of the initial sum, or the initial ones if negative weights are blowing up.

    A negative event pushes its leaf away, and boosting answers that miss with more weight.
    """
    sizes, signs = np.abs(weights), np.sign(initial)
    total = weights.sum(dtype=np.float64)
    negative, at_first = (weighted_mean(signs < 0, each) for each in (sizes, np.abs(initial)))
    if total <= 0 or negative > _NEGATIVE_GROWTH * at_first:
        return initial
    sizes *= initial.sum(dtype=np.float64) / total
    return np.maximum(sizes, _SMALLEST_WEIGHT) * signs
