"""Boosted decision trees."""

from collections.abc import Generator
from dataclasses import replace
from functools import partial

import numpy as np

from pytmva import log
from pytmva._arrays import Bools, Float32s, Float64s
from pytmva.data.sample import Task, TrainingData
from pytmva.methods.base import Fit, Method, Twin
from pytmva.methods.bdt_options import BDTOptions
from pytmva.methods.several_tasks import ALL_TASKS
from pytmva.methods.trees.adaboost import Costs, adaboost_trees
from pytmva.methods.trees.adaboost_r2 import adaboost_r2_trees
from pytmva.methods.trees.gradient import gradient_trees, softmax_trees
from pytmva.methods.trees.independent import independent_trees
from pytmva.methods.trees.problem import Problem
from pytmva.methods.trees.regression import residual_trees
from pytmva.methods.trees.stopping import Monitor, collect, seeds
from pytmva.methods.trees.tree import Tree
from pytmva.numerics.binning import Binned
from pytmva.predictors.forest import Link

_History = dict[str, Float64s]

_MOST_VALUES_KEPT = 2**24  # as bins, for a calibration that may never be asked for
_GRADIENT_LINKS: dict[Task, Link] = {
    "Classification": "tanh",
    "Multiclass": "softmax",
    "Regression": "sum",
}


def fit(data: TrainingData, options: BDTOptions) -> Fit:
    options = options.for_task(data.task).fitted_to(data)
    assert options.n_trees is not None
    link = _link(options)
    problem = Problem.of(data, options, options.validation_fraction or options.hold_out)
    grown = [_watched(part, options, link) for part in _parts(problem, link)]
    forests, history = [trees for trees, _ in grown], _joined([own for _, own in grown], data)
    twin_options = options.stopped_at(len(forests[0])) if options.early_stopping else None
    twin = _twin(data, twin_options or options, problem.binned)
    finished = partial(replace, history=history, twin_options=twin_options, twin=twin)
    if not options.refit:
        return finished(problem.fit(forests, link))

    assert options.validation_fraction is not None
    held_out, refitted = problem.held_out(forests, link), []
    problem = Problem.of(data, options, options.hold_out, problem.binned)
    for part, trees in zip(_parts(problem, link), forests, strict=True):
        count = round(len(trees) / part.n_outputs / (1 - options.validation_fraction))
        count = min(count, options.n_trees)
        log.info(f"Training again on all training events, with {count} trees.")
        refitted.append(collect(_trees(part, options, count), count, None, part.n_outputs))
    return finished(problem.fit(refitted, link), held_out=held_out)


def _twin(data: TrainingData, options: BDTOptions, binned: Binned) -> Twin | None:
    """Gradient boosting scores events of no weight as it goes, so its twins need no forest."""
    sample, is_plain = data.training, not (options.preselect or options.fisher_cuts)
    if not (_link(options) == "tanh" and is_plain and sample.values.size <= _MOST_VALUES_KEPT):
        return None

    def scores_without(rows: Bools) -> Float64s:
        assert options.n_trees is not None
        rest = replace(data, training=replace(sample, weights=sample.weights * ~rows))
        problem, sums = Problem.of(rest, options, None, binned), np.zeros(len(rows), np.float32)
        collect(_trees(problem, options, options.n_trees, sums), options.n_trees)
        return np.tanh(sums[rows], dtype=np.float64)

    return scores_without


def _link(options: BDTOptions) -> Link:
    if options.boost_type == "Grad":
        assert options.task is not None
        return _GRADIENT_LINKS[options.task]
    return "median" if options.boost_type == "AdaBoostR2" else "mean"


def _parts(problem: Problem, link: Link) -> list[Problem]:
    """Only a softmax ties the outputs together."""
    return [problem] if link == "softmax" else problem.by_output()


def _watched(problem: Problem, options: BDTOptions, link: Link) -> tuple[list[Tree], _History]:
    assert options.n_trees is not None
    source, outputs = _trees(problem, options, options.n_trees), problem.n_outputs
    if not (options.early_stopping or options.monitor):
        return collect(source, options.n_trees, None, outputs), {}
    squares = link != "sum" or options.regression_loss == "LeastSquares"
    patience = options.patience if options.early_stopping else None
    monitor = Monitor(problem, link, squares, patience, options.monitor)
    trees = collect(source, options.n_trees, monitor, outputs)
    if options.early_stopping:
        best = monitor.best_count
        log.info(f"The validation loss is lowest at {best} of {len(trees) // outputs} trees.")
        trees = trees[: best * outputs]
    return trees, monitor.history


def _joined(histories: list[_History], data: TrainingData) -> _History:
    """Name each output's curves. Those that stopped sooner stay level."""
    if len(histories) == 1 or not histories[0]:
        return histories[0]
    labels = [target.label for target in data.targets]
    names = labels if data.task == "Regression" else data.class_names
    steps = max((history["trees"] for history in histories), key=len)
    return {"trees": steps} | {
        f"{quantity} of {name}": np.pad(curve, (0, len(steps) - len(curve)), "edge")
        for name, history in zip(names, histories, strict=True)
        for quantity, curve in history.items()
        if quantity != "trees"
    }


def _trees(
    problem: Problem, options: BDTOptions, count: int, sums: Float32s | None = None
) -> Generator[Tree, None, None]:
    common = problem, seeds(options.seed, count), options.bag_fraction if options.bagged else None
    if options.boost_type == "Grad":
        assert options.shrinkage is not None
        assert options.regularisation is not None
        assert options.regression_loss is not None
        steps = options.shrinkage, options.regularisation
        if options.task == "Regression":
            return residual_trees(*common, *steps, options.regression_loss, options.huber_quantile)
        if options.task == "Multiclass":
            return softmax_trees(*common, *steps)
        return gradient_trees(*common, *steps, sums)
    if options.boost_type == "Bagging":
        return independent_trees(*common, weight_counts=True)
    if options.boost_type == "AdaBoostR2":
        return adaboost_r2_trees(*common, options.r2_loss)
    costs = Costs()
    if options.boost_type == "AdaCost":
        costs = Costs(*(getattr(options, outcome) for outcome in Costs._fields))
    return adaboost_trees(*common, options.beta, costs)


BDT = Method(BDTOptions, fit, robust=True, tasks=ALL_TASKS)
