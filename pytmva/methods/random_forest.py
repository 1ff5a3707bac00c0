"""A random forest: deep, randomised trees on resamples, which vote or average their purities."""

from dataclasses import dataclass

from pytmva.data.sample import TrainingData
from pytmva.methods.base import Fit, Method
from pytmva.methods.bdt_options import MAX_BAG_FRACTION
from pytmva.methods.trees.classification import independent_trees
from pytmva.methods.trees.options import TreeOptions
from pytmva.methods.trees.problem import Problem
from pytmva.methods.trees.stopping import collect, seeds
from pytmva.options import option

_DEPTH = 40


@dataclass(frozen=True, kw_only=True)
class RandomForestOptions(TreeOptions):
    n_trees: int = option("NTrees", 500, "The number of trees.", at_least=1)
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
    options = options.sized(events, variables, _DEPTH, least_events=events**0.3)
    problem = Problem.of(data, options, options.pruning_hold_out)
    source = independent_trees(
        problem, seeds(options.seed, options.n_trees), options.bag_fraction, weight_counts=False
    )
    return problem.fit(collect(source, options.n_trees), "mean")


RANDOM_FOREST = Method(RandomForestOptions, fit, robust=True)
