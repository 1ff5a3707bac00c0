"""Trees that fit one target: alone, and under gradient boosting."""

from collections.abc import Generator, Iterable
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

GradientLoss = Literal["Huber", "AbsoluteDeviation", "LeastSquares"]

_LEAST_LIMIT = 2.0**-100  # of a residual: Huber's loss is then the absolute deviation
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
        steps = (
            _MeanSteps(state, grower)
            if loss == "LeastSquares"
            else _MedianSteps(state, grower, core_share if loss == "Huber" else None)
        )
        set_gradients = compiled_for(residuals.set_gradients, state, 1.0)
        start, extra = float(offset), regularisation * state.hessian_scale
        for seed in seeds:
            limit = max(steps.limit(), _LEAST_LIMIT)
            squares = set_gradients(state, limit)
            nodes, _ = grower.grow(seed, _criterion(grower, state, sizes, squares, extra))
            values = np.zeros(len(nodes), np.float32)
            steps.take(nodes, values, shrinkage, extra, limit)
            yield Tree(nodes, None, values * unit, 1.0, start, _gain_unit(state, limit))


class _MeanSteps:
    """For least squares. No residual is cut off, so the largest one fills the fixed point."""

    def __init__(self, state: Residuals, grower: Grower) -> None:
        self._state, self._largest = state, float(np.abs(state.values).max())
        examples = state, grower.work.nodes, state.values, 1.0, 1.0
        self._step = compiled_for(residuals.step_by_means, *examples)

    def limit(self) -> float:
        return self._largest

    def take(self, nodes: Array, values: Float32s, rate: float, extra: float, limit: float) -> None:
        factor = rate * limit * self._state.hessian_scale / self._state.gradient_scale
        self._largest = self._step(self._state, nodes, values, factor, extra)


class _MedianSteps:
    """For Huber's loss, with this share of the residuals in its core; None for no core."""

    def __init__(self, state: Residuals, grower: Grower, core_share: float | None) -> None:
        count, parts, nodes = len(state.values), len(state.team), grower.work.nodes
        piles = Piles(
            leaves=np.empty(count, np.uint32),
            items=np.empty(count + 16 * parts, np.int64),
            scratch=np.empty(count, np.int64),
            places=np.empty((parts, len(nodes) + 16), np.int64),
        )
        self._core_share, self._rows = core_share, some_rows(state.weights != 0, _QUANTILE_EVENTS)
        self._arguments = state, piles
        self._quantile = compiled_for(residuals.size_quantile, state, piles, self._rows, 1.0)
        examples = state, piles, nodes, state.values, 1.0, 1.0, 1.0
        self._step = compiled_for(residuals.step_by_medians, *examples)

    def limit(self) -> float:
        if self._core_share is None:
            return 0.0
        return float(self._quantile(*self._arguments, self._rows, self._core_share))

    def take(self, nodes: Array, values: Float32s, rate: float, extra: float, limit: float) -> None:
        self._step(*self._arguments, nodes, values, rate, extra, limit)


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
