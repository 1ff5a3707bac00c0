"""Collecting a forest's trees, while watching how it does on the validation sample."""

import random
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import islice

import numpy as np

from pytmva import log
from pytmva._arrays import Float64s
from pytmva.methods.trees.problem import Labelled
from pytmva.methods.trees.tree import Tree, as_forest
from pytmva.numerics.roc import RocCurve

_TREES_PER_CHECK = 16


def seeds(seed: int, count: int) -> Iterator[int]:
    generator = random.Random(seed)
    return (generator.getrandbits(62) for _ in range(count))


class Monitor:
    """Follows the summed responses of a growing forest on some events."""

    def __init__(self, events: Labelled, calibrated: bool, patience: int | None, with_area: bool):
        """With no `patience`, it never says stop.

        If tanh of the sum is `calibrated`, the loss is the squared error of the probability, which
        unlike the logistic loss is bounded under negative weights. Otherwise it is 1 - ROC area.
        """
        self._events, self._calibrated, self._patience = events, calibrated, patience
        self._sums = np.zeros(len(events.weights))
        self._curves: dict[str, list[float]] = {"trees": [], "loss": []}
        if with_area:
            self._curves["ROC area"] = []

    def add(self, trees: list[Tree], total: int) -> None:
        values, is_signal, weights = self._events
        added = np.empty((len(values), 1))
        as_forest(trees, values.shape[1], "sum").score(values, added)
        self._sums += added[:, 0] * any(tree.weight for tree in trees)
        self._curves["trees"].append(total)
        if "ROC area" in self._curves or not self._calibrated:
            area = RocCurve.of(self._sums, is_signal, weights).area()
            self._curves.get("ROC area", []).append(area)
        if self._calibrated:
            losses = np.square((1 + np.tanh(self._sums)) / 2 - is_signal)
            self._curves["loss"].append(float(np.average(losses, weights=weights)))
        else:
            self._curves["loss"].append(1 - area)

    @property
    def best_count(self) -> int:
        return int(self._curves["trees"][int(np.argmin(self._curves["loss"]))])

    @property
    def should_stop(self) -> bool:
        if self._patience is None:
            return False
        # The longer it took to get here, the flatter the minimum, and the longer noise can hide it.
        return self._curves["trees"][-1] >= 1.1 * self.best_count + self._patience

    @property
    def history(self) -> dict[str, Float64s]:
        return {name: np.array(curve, np.float64) for name, curve in self._curves.items()}


def collect(
    source: Generator[Tree, None, None], most: int, monitor: Monitor | None = None
) -> list[Tree]:
    """Take the trees from a source, until it ends or the monitor says stop."""
    trees: list[Tree] = []
    with closing(source), log.progress("Growing trees", most) as advance:
        while batch := list(islice(source, _TREES_PER_CHECK)):
            trees += batch
            advance(len(batch))
            if monitor is not None:
                monitor.add(batch, len(trees))
                if monitor.should_stop:
                    break
    return trees
