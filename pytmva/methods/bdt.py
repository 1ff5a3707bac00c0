"""Boosted decision trees."""

from collections.abc import Generator
from dataclasses import replace

from pytmva import log
from pytmva.data.sample import TrainingData
from pytmva.methods.base import Fit, Method
from pytmva.methods.bdt_options import BDTOptions
from pytmva.methods.trees.adaboost import Costs, adaboost_trees
from pytmva.methods.trees.classification import independent_trees
from pytmva.methods.trees.gradient import gradient_trees
from pytmva.methods.trees.problem import Problem
from pytmva.methods.trees.stopping import Monitor, collect, seeds
from pytmva.methods.trees.tree import Tree
from pytmva.predictors.forest import Link


def fit(data: TrainingData, options: BDTOptions) -> Fit:
    has_validation = len(data.validation) > 0
    events, variables = data.training.values.shape
    options = options.fitted_to(events, variables, has_validation)
    assert options.n_trees is not None
    gradient = options.boost_type == "Grad"
    problem = Problem.of(data, options, options.validation_fraction or options.pruning_hold_out)

    monitor = None
    if options.early_stopping or options.monitor:
        patience = options.patience if options.early_stopping else None
        monitor = Monitor(
            problem.validation or problem.training, gradient, patience, options.monitor
        )
    trees = collect(_trees(problem, options, options.n_trees), options.n_trees, monitor)
    if monitor is not None and options.early_stopping:
        log.info(f"The validation loss is lowest at {monitor.best_count} of {len(trees)} trees.")
        trees = trees[: monitor.best_count]
    link: Link = "tanh" if gradient else "mean"
    fitted = problem.fit(trees, link)
    if options.refit:
        assert options.validation_fraction is not None
        count = min(round(len(trees) / (1 - options.validation_fraction)), options.n_trees)
        log.info(f"Training again on all training events, with {count} trees.")
        problem = Problem.of(data, options, options.pruning_hold_out, problem.binned)
        trees = collect(_trees(problem, options, count), count)
        fitted = replace(problem.fit(trees, link), held_out=fitted.held_out)
    return replace(fitted, history=monitor.history if monitor else {})


def _trees(problem: Problem, options: BDTOptions, count: int) -> Generator[Tree, None, None]:
    common = problem, seeds(options.seed, count), options.bag_fraction if options.bagged else None
    if options.boost_type == "Grad":
        assert options.shrinkage is not None
        assert options.regularisation is not None
        return gradient_trees(*common, options.shrinkage, options.regularisation)
    if options.boost_type == "Bagging":
        return independent_trees(*common, weight_counts=True)
    costs = Costs()
    if options.boost_type == "AdaCost":
        costs = Costs(*(getattr(options, outcome) for outcome in Costs._fields))
    return adaboost_trees(*common, options.beta, costs)


BDT = Method(BDTOptions, fit, robust=True)
