"""Trees that do not depend on each other, as in bagging and random forests."""

from collections.abc import Generator, Iterable
from itertools import islice

from pytmva._threads import parallel_map, thread_count
from pytmva.methods.trees.classification import Classifier
from pytmva.methods.trees.problem import Problem
from pytmva.methods.trees.regression import Regressor
from pytmva.methods.trees.sums import Sizes
from pytmva.methods.trees.tree import Tree

_VALUES_PER_TASK = 5_000_000  # events times variables times trees: some tens of milliseconds
_MANY_EVENTS = 20_000


def independent_trees(
    problem: Problem, seeds: Iterable[int], bag_fraction: float | None, weight_counts: bool
) -> Generator[Tree, None, None]:
    """Yield a tree for each seed. Threads grow whole trees, unless there is only one to grow."""
    weights, pending = problem.training.weights, iter(seeds)
    sizes = Sizes.of(weights)
    kind = Regressor if problem.options.task == "Regression" else Classifier
    if kind is Regressor and weights.min() < 0:  # a mean means little where weights all but cancel
        weight_counts = True
    if bag_fraction is None:  # a lone tree has no others to even out a cut that is not the best
        sizes = sizes._replace(squares=0.0)
    elif kind is Classifier and _is_random_enough(problem):
        sizes = sizes._replace(squares=sizes.squares / 3)

    def grow(seeds: list[int]) -> list[Tree]:
        threads = 1 if len(batches) > 1 else None
        with problem.grower(bag_fraction, weight_counts, threads) as grower:
            learner = kind(problem, grower)
            return [learner.tree(seed, weights, sizes, problem.validation) for seed in seeds]

    size = 4 + _VALUES_PER_TASK // problem.training.values.size
    while wave := list(islice(pending, size * thread_count())):
        count = min(thread_count(), len(wave))
        batches = [
            wave[len(wave) * i // count : len(wave) * (i + 1) // count] for i in range(count)
        ]
        for trees in parallel_map(grow, batches):
            yield from trees


def _is_random_enough(problem: Problem) -> bool:
    """With many events and few of the variables at each node, random cuts lose more than luck."""
    options, (events, variables) = problem.options, problem.training.values.shape
    candidates = options.n_candidates if options.randomised else None
    return events >= _MANY_EVENTS and 2 * (candidates or variables) <= variables
