"""Gradient boosting of the cross-entropy, for two classes and for several."""

from collections.abc import Generator, Iterable

import numpy as np

from pytmva._arrays import Float32s
from pytmva._jit import compiled_for
from pytmva.methods.trees import logistic, softmax
from pytmva.methods.trees.grower import Grower
from pytmva.methods.trees.problem import Problem
from pytmva.methods.trees.separation import NEWTON, Criterion
from pytmva.methods.trees.sums import Sizes
from pytmva.methods.trees.tree import Tree
from pytmva.methods.trees.workspace import NODE


def gradient_trees(
    problem: Problem,
    seeds: Iterable[int],
    bag_fraction: float | None,
    shrinkage: float,
    regularisation: float,
    scores: Float32s | None = None,
) -> Generator[Tree, None, None]:
    """Yield a tree for each seed, each one Newton step on what the earlier ones left.

    Its responses are added to `scores`, also for events of no weight.
    """
    _, is_signal, weights = problem.training
    with problem.grower(bag_fraction, weight_counts=False) as grower:
        criterion = _criterion(problem, grower, regularisation)
        scores = np.zeros(len(weights), np.float32) if scores is None else scores
        state = logistic.Logistic(
            grower.team, problem.events, is_signal, weights, criterion.unit, scores, grower.pairs
        )
        bare = np.zeros(1, NODE)  # a step of nothing finds the first gradients
        logistic.take_step(state, bare, None, np.empty(1, np.float32), 0.0, 0.0)
        take_step = None
        for seed in seeds:
            nodes, planes = grower.grow(seed, criterion)
            values = np.empty(len(nodes), np.float32)
            arguments = state, nodes, planes, values, shrinkage, criterion.regularisation
            take_step = take_step or compiled_for(logistic.take_step, *arguments)
            take_step(*arguments)
            yield Tree(nodes, planes, values)


def softmax_trees(
    problem: Problem,
    seeds: Iterable[int],
    bag_fraction: float | None,
    shrinkage: float,
    regularisation: float,
) -> Generator[Tree, None, None]:
    """Yield for each seed a tree for each class, all from the same probabilities and resample."""
    _, classes, weights = problem.training
    count = problem.n_outputs
    totals = np.bincount(classes, weights, count)
    starts = np.log(totals / totals.max()).astype(np.float32)
    rate = shrinkage * (count - 1) / count  # the steps of a round overlap
    with problem.grower(bag_fraction, weight_counts=False) as grower:
        criterion = _criterion(problem, grower, regularisation)
        state = softmax.Softmax(
            grower.team,
            problem.events,
            classes,
            weights,
            criterion.unit,
            scores=np.repeat(starts[:, None], len(weights), axis=1),
            tops=np.empty_like(weights),
            norms=np.empty_like(weights),
            pairs=grower.pairs,
        )
        softmax.first_gradients(state)
        take_step = compiled_for(softmax.take_step, state, 0, grower.work.nodes, starts, 1.0, 1.0)
        for index, seed in enumerate(seeds):
            for own in range(count):
                nodes, _ = grower.grow(seed, criterion)
                values = np.empty(len(nodes), np.float32)
                take_step(state, own, nodes, values, rate, criterion.regularisation)
                # TMVA's XML has no place for where the scores start, but the first trees.
                yield Tree(nodes, None, values if index else values + starts[own])


def _criterion(problem: Problem, grower: Grower, regularisation: float) -> Criterion:
    sizes = Sizes.of(problem.training.weights)
    scale = grower.scale_for(sizes)
    return grower.criterion(NEWTON, scale, scale * sizes.noise, regularisation * scale)
