"""Trees that fit one target: alone, and under gradient boosting."""

from collections.abc import Callable, Generator, Iterable
from typing import Literal

import numpy as np

from pytmva._arrays import Array, Float32s, Float64s
from pytmva._jit import compiled_for
from pytmva.data.subsets import some_rows
from pytmva.methods.trees import residuals
from pytmva.methods.trees.grower import Grower
from pytmva.methods.trees.leaves import leaves_of
from pytmva.methods.trees.problem import Labelled, Problem
from pytmva.methods.trees.pruning import prune, sum_over_leaves
from pytmva.methods.trees.residuals import Piles, Residuals
from pytmva.methods.trees.separation import NEWTON, Criterion
from pytmva.methods.trees.sums import Sizes
from pytmva.methods.trees.tree import Tree
from pytmva.methods.trees.workspace import NODE

GradientLoss = Literal["Huber", "AbsoluteDeviation", "LeastSquares"]

_QUANTILE_EVENTS = 1024
_OUTLIER = 1024  # times the 99% quantile: further out, the rest would be lost in rounding


class Regressor:
    """Grows and prunes trees whose leaves give the mean target, under any weights."""

    def __init__(self, problem: Problem, grower: Grower) -> None:
        self._problem, self._grower = problem, grower
        _, targets, weights = problem.training
        used = targets[weights != 0]
        self._range = used.min(), used.max()
        self._centred, _ = _standardised(problem.training, np.median(used))
        distances = np.abs(self._centred[self._centred != 0])
        distances = distances if len(distances) else np.ones(1)
        usual = float(np.quantile(distances, 0.99, method="lower"))
        self._limit = min(float(distances.max()), _OUTLIER * usual)
        self.leaves = np.empty(len(targets), np.uint32)
        """Of every training event, in the latest tree."""

    def tree(self, seed: int, weights: Float32s, sizes: Sizes, validation: Labelled | None) -> Tree:
        options, grower = self._problem.options, self._grower
        state = _state(self._problem, grower, self._centred, weights, sizes, signed=True)
        squares = residuals.set_gradients(state, self._limit) * bool(sizes.squares)
        nodes, _ = grower.grow(seed, _criterion(grower, state, sizes, squares))
        means = self._means(state, nodes)
        if options.prunes:
            losses = None
            if options.prune_strength < 0 and validation is not None:
                losses = _losses_as_leaves(nodes, means, validation)
            nodes = prune(nodes, "CostComplexity", options.prune_strength, 0, 0, losses)
            means = self._means(state, nodes)
        return Tree(nodes, None, means.astype(np.float32), gain_unit=_gain_unit(state, self._limit))

    def _means(self, state: Residuals, nodes: Array) -> Float64s:
        """Of the targets themselves, since the sums that chose the cuts lose the smallest."""
        sums = np.zeros(len(nodes))
        residuals.sum_in_leaves(state, nodes, self._problem.training.truth, self.leaves, sums)
        if self._problem.options.prunes:
            sums = sum_over_leaves(nodes, sums)
        if nodes["hessian"][0] <= 0:  # the resample is empty
            _, targets, weights = self._problem.training
            return np.full(len(nodes), weighted_mean(targets, weights))
        return (sums / np.maximum(nodes["hessian"], 1)).clip(*self._range)


def residual_trees(
    problem: Problem,
    seeds: Iterable[int],
    bag_fraction: float | None,
    shrinkage: float,
    regularisation: float,
    loss: GradientLoss,
    core_share: float,
) -> Generator[Tree, None, None]:
    """Yield a tree for each seed, each fitted to what the earlier ones left of the target."""
    _, targets, weights = problem.training
    offset = np.float32(
        weighted_mean(targets, weights) if loss == "LeastSquares" else _median(problem)
    )
    remainder, unit = _standardised(problem.training, offset)
    sizes = Sizes.of(weights)
    with problem.grower(bag_fraction, weight_counts=False) as grower:
        state = _state(problem, grower, remainder, weights, sizes, signed=False)
        step: Callable[..., tuple[float, float]] = residuals.step_by_means
        fixed: tuple[Residuals | Piles, ...] = (state,)
        if loss != "LeastSquares":
            step = residuals.step_by_medians
            fixed = state, _piles(state, grower, loss, core_share)
        start, extra = float(offset), regularisation * state.hessian_scale
        # A step of nothing finds the first gradients.
        arguments = *fixed, np.zeros(1, NODE), np.zeros(1, np.float32), 0.0, extra, 1.0
        step = compiled_for(step, *arguments)
        limit, squares = step(*arguments)
        for seed in seeds:
            nodes, _ = grower.grow(seed, _criterion(grower, state, sizes, squares, extra))
            values, gain_unit = np.zeros(len(nodes), np.float32), _gain_unit(state, limit)
            limit, squares = step(*fixed, nodes, values, shrinkage, extra, limit)
            yield Tree(nodes, None, values * unit, 1.0, start, gain_unit)


def _piles(state: Residuals, grower: Grower, loss: GradientLoss, core_share: float) -> Piles:
    count, parts = len(state.values), len(state.team)
    sampled = some_rows(state.weights != 0, _QUANTILE_EVENTS)
    return Piles(
        leaves=np.empty(count, np.uint32),
        items=np.empty(count + 16 * parts, np.int64),
        scratch=np.empty(count, np.int64),
        places=np.empty((parts, len(grower.work.nodes) + 16), np.int64),
        sampled=sampled if loss == "Huber" else sampled[:0],
        core_share=float(core_share),
    )


def weighted_mean(values: Array, weights: Float32s) -> float:
    return float(np.einsum("i,i", values, weights, dtype=np.float64) / weights.sum(dtype=float))


def _median(problem: Problem) -> float:
    """It only starts the boosting, so that of some events will do."""
    _, targets, weights = problem.training
    rows = some_rows(weights != 0, 16 * _QUANTILE_EVENTS)
    sizes = np.abs(weights[rows])
    return float(np.quantile(targets[rows], 0.5, weights=sizes, method="inverted_cdf"))


def _standardised(events: Labelled, centre: np.float32) -> tuple[Float32s, np.float32]:
    """Return the targets' distances from `centre` in units of their mean size, and that unit."""
    distances = (events.truth - centre) * (events.weights != 0)
    unit = np.float32(weighted_mean(np.abs(distances), np.abs(events.weights))) or np.float32(1)
    return distances / unit, unit


def _state(
    problem: Problem,
    grower: Grower,
    values: Float32s,
    weights: Float32s,
    sizes: Sizes,
    signed: bool,
) -> Residuals:
    scales = grower.scale_for(sizes, gradients_only=True), grower.scale_for(sizes)
    reports = np.zeros((len(grower.team), 16), np.int64)
    arrays = grower.team, problem.events, values, weights
    return Residuals(*arrays, *scales, signed, grower.pairs, reports)


def _criterion(
    grower: Grower, state: Residuals, sizes: Sizes, squares: float, regularisation: float = 0.0
) -> Criterion:
    noise = squares / (state.hessian_scale * sizes.total)
    return grower.criterion(NEWTON, state.hessian_scale, noise, regularisation)


def _gain_unit(state: Residuals, limit: float) -> float:
    return (limit / state.gradient_scale) ** 2 * state.hessian_scale


def _losses_as_leaves(nodes: Array, means: Float64s, validation: Labelled) -> Float64s:
    """Return each node's squared error, less the part that no pruning changes."""
    leaves = leaves_of(nodes, None, validation.values)
    weight, pull = (
        sum_over_leaves(nodes, np.bincount(leaves, validation.weights * factor, len(nodes)))
        for factor in (1.0, validation.truth - means[0])
    )
    return (means - means[0]) * ((means - means[0]) * weight - 2 * pull)
