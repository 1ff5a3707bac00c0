"""Collecting a forest's trees, while watching how it does on the validation sample."""

import random
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import islice

import numpy as np

from pytmva import log
from pytmva._arrays import Float64s
from pytmva._memory import require_memory
from pytmva.errors import OptionError
from pytmva.methods.trees.problem import Problem
from pytmva.methods.trees.tree import Tree, as_forest
from pytmva.numerics.roc import RocCurve
from pytmva.predictors.forest import Link

_TREES_PER_CHECK = 16
_LARGEST_RESPONSE = 1e37  # near the end of float32
_BYTES_PER_TREE = 300  # for Python's objects


def seeds(seed: int, count: int) -> Iterator[int]:
    generator = random.Random(seed)
    return (generator.getrandbits(62) for _ in range(count))


class Monitor:
    """Follows the responses of a growing forest on a problem's validation or training events."""

    def __init__(
        self, problem: Problem, link: Link, squares: bool, patience: int | None, with_area: bool
    ) -> None:
        """With no `patience`, it never says stop.

        If the link gives probabilities, the loss is their squared error, which unlike the
        cross-entropy is bounded under negative weights; for other classifiers it is 1 - ROC area.
        In regression it is the mean size of the errors, or of their `squares`.
        """
        self._events, self._link = problem.validation or problem.training, link
        self._regresses = problem.options.task == "Regression"
        self._squares, self.patience = squares, patience
        self._sums = np.zeros((len(self._events.weights), problem.n_outputs))
        self._weight = 0.0
        self._curves: dict[str, list[float]] = {"trees": [], "loss": []}
        if with_area and not self._regresses:
            self._curves["ROC area"] = []

    def add(self, trees: list[Tree], total: int) -> None:
        values, added = self._events.values, np.empty_like(self._sums)
        forest = as_forest(trees, values.shape[1], "sum", added.shape[1])
        forest.score(values, added)
        if self._weight:
            added -= forest.offsets
        self._sums += added * any(tree.weight for tree in trees)
        self._weight += sum(tree.weight for tree in trees)
        self._curves["trees"].append(total)
        self._curves["loss"].append(self._loss())
        if "ROC area" in self._curves:
            self._curves["ROC area"].append(self._area())

    def _loss(self) -> float:
        _, truth, weights = self._events
        if self._regresses:  # a median is followed through the mean, which needs no earlier tree
            errors = self._sums[:, 0] / (1 if self._link == "sum" else self._weight) - truth
            losses = np.square(errors) if self._squares else np.abs(errors)
        elif self._link == "tanh":
            losses = np.square((1 + np.tanh(self._sums[:, 0])) / 2 - truth)
        elif self._link == "softmax":
            errors = self._probabilities()
            errors[truth, np.arange(len(truth))] -= 1
            losses = np.square(errors).sum(axis=0)
        else:
            return 1 - self._area()
        return float(np.average(losses, weights=weights))

    def _area(self) -> float:
        """For several classes, the mean of each one's against the rest."""
        _, truth, weights = self._events
        if self._link != "softmax":
            return RocCurve.of(self._sums[:, 0], truth, weights).area()
        rows = enumerate(self._probabilities())
        return float(np.mean([RocCurve.of(row, truth == k, weights).area() for k, row in rows]))

    def _probabilities(self) -> Float64s:
        """A row for each class, since numpy is slow along short rows."""
        rows = self._sums.T.copy()
        np.exp(rows - rows.max(axis=0), out=rows)
        return np.divide(rows, rows.sum(axis=0), out=rows)

    @property
    def best_count(self) -> int:
        return int(self._curves["trees"][int(np.argmin(self._curves["loss"]))])

    @property
    def should_stop(self) -> bool:
        if self.patience is None:
            return False
        # The longer it took to get here, the flatter the minimum, and the longer noise can hide it.
        return self._curves["trees"][-1] >= 1.1 * self.best_count + self.patience

    @property
    def history(self) -> dict[str, Float64s]:
        return {name: np.array(curve, np.float64) for name, curve in self._curves.items()}


def collect(
    source: Generator[Tree, None, None], most: int, monitor: Monitor | None = None, outputs: int = 1
) -> list[Tree]:
    """Take trees from a source until it ends or the monitor says stop. Counts are per output."""
    trees: list[Tree] = []
    size, may_stop = 0, monitor is not None and monitor.patience is not None
    with closing(source), log.progress("Growing trees", most * outputs) as advance:
        while batch := list(islice(source, _TREES_PER_CHECK * outputs)):
            trees += batch
            _refuse_overflow(batch)
            size += sum(tree.nodes.nbytes + _BYTES_PER_TREE for tree in batch)
            count = len(trees) if may_stop else most * outputs
            way_out = "Lower NTrees or MaxDepth, or raise MinNodeSize."
            require_memory(size / len(trees) * count, f"{count:,} trees", way_out)
            advance(len(batch))
            if monitor is not None:
                monitor.add(batch, len(trees) // outputs)
                if monitor.should_stop:
                    break
    return trees


def _refuse_overflow(trees: list[Tree]) -> None:
    """The latest tree shows it, as boosting never recovers."""
    if not float(trees[-1].weight) * float(abs(trees[-1].values).max()) < _LARGEST_RESPONSE:
        raise OptionError("The trees' responses overflow. Lower Shrinkage or AdaBoostBeta.")
