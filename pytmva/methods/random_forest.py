"""A random forest: deep, randomised trees on resamples, whose responses are averaged."""

import math
from dataclasses import dataclass, replace

from pytmva.data.sample import TrainingData
from pytmva.methods.base import Fit, Method
from pytmva.methods.bdt_options import MAX_BAG_FRACTION
from pytmva.methods.several_tasks import ALL_TASKS
from pytmva.methods.trees.independent import independent_trees
from pytmva.methods.trees.options import TreeOptions, events_for_a_mean
from pytmva.methods.trees.out_of_bag import can_score, out_of_bag
from pytmva.methods.trees.problem import Problem
from pytmva.methods.trees.stopping import collect, seeds
from pytmva.options import option

_DEPTH = 40


@dataclass(frozen=True, kw_only=True)
class RandomForestOptions(TreeOptions):
    n_trees: int = option("NTrees", 500, "The number of trees for each output.", at_least=1)
    randomised: bool = option(
        "UseRandomisedTrees", True, "Each node tries only a random subset of the variables."
    )
    bag_fraction: float = option(
        "BaggedSampleFraction",
        1.0,
        "How often a tree's resample holds each event, on average.",
        above=0,
        at_most=MAX_BAG_FRACTION,
    )


def fit(data: TrainingData, options: RandomForestOptions) -> Fit:
    events, variables = data.training.values.shape
    options, least_events = options.for_task(data.task), events**0.3
    if data.task == "Regression":
        candidates = options.n_candidates or math.ceil(0.75 * variables)
        options = replace(options, n_candidates=candidates)
        least_events = events_for_a_mean(data.training.weights)
    scores_itself = (
        data.task == "Classification"
        and options.calibration_fraction is None
        and not (len(data.validation) or options.preselect or options.pruning_hold_out)
        and can_score(data.training, options.n_trees, options.bag_fraction)
    )
    if scores_itself:
        options = replace(options, calibration_fraction=0.0)
    options = options.sized(data, _DEPTH, least_events)
    problem, forests = Problem.of(data, options, options.hold_out), []
    for part in problem.by_output():
        source = independent_trees(
            part, seeds(options.seed, options.n_trees), options.bag_fraction, weight_counts=False
        )
        forests.append(collect(source, options.n_trees))
    result = problem.fit(forests, "mean")
    if not scores_itself:
        return result
    used = seeds(options.seed, options.n_trees)
    return replace(
        result, held_out=out_of_bag(data.training, forests[0], used, options.bag_fraction)
    )


RANDOM_FOREST = Method(RandomForestOptions, fit, robust=True, tasks=ALL_TASKS)
