"""The events as a tree method sees them: weighted, preselected, held out and binned."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pytmva import log
from pytmva._arrays import Array, Bools, Float32s, Float64s
from pytmva._threads import thread_count
from pytmva.data.sample import Sample, TrainingData
from pytmva.data.splits import held_out
from pytmva.errors import DataError
from pytmva.methods.base import Fit, HeldOut
from pytmva.methods.trees.fisher_cuts import FisherGrower
from pytmva.methods.trees.grower import Grower, Shape
from pytmva.methods.trees.histograms import DENSE_BINS
from pytmva.methods.trees.leaves import Events
from pytmva.methods.trees.negative_weights import cancel_negative_weights
from pytmva.methods.trees.options import TreeOptions
from pytmva.methods.trees.preselection import find_preselections, preselected
from pytmva.methods.trees.tree import Tree, as_forest, rank_variables, side_by_side
from pytmva.numerics.binning import Binned, quantile_bins
from pytmva.numerics.team import assemble
from pytmva.predictors.forest import Forest, Link, Preselection
from pytmva.predictors.trees import MAX_DEPTH

_VALUES_PER_THREAD = 25_000
_LARGEST_TARGET = 1e30  # which leaves room to add up the trees in float32
_FAVOURED_SHARE = 0.3  # of nCuts: about as many of TMVA's equal steps lie where the events are


class Labelled(NamedTuple):
    values: Float32s
    truth: Array
    """Whether each event is signal, or its class number, or its targets."""
    weights: Float32s


@dataclass(frozen=True)
class Problem:
    options: TreeOptions
    training: Labelled
    """Events that take no part stay in place with no weight, which saves copying the others."""
    validation: Labelled | None
    n_outputs: int
    binned: Binned
    preselections: tuple[Preselection, ...]
    held: Bools | None = None
    """The training events that were taken for validation."""

    @classmethod
    def of(
        cls,
        data: TrainingData,
        options: TreeOptions,
        hold_out: float | None = None,
        binned: Binned | None = None,
    ) -> "Problem":
        """Unless the user set a validation sample aside, `hold_out` is the share that makes one."""
        sample = data.training
        training, validation, held = _labelled(sample, data), None, None
        if len(data.validation):
            validation = _labelled(data.validation, data)
        elif hold_out:
            held = held_out(sample, hold_out, options.seed)
            validation = Labelled._make(column[held] for column in training)
            training = training._replace(weights=training.weights * ~held)
            log.info(f"{np.count_nonzero(held)} training events are held out for validation.")

        factors = _class_factors(training, data, options, "training")
        if validation is not None:
            _class_factors(validation, data, options, "validation")  # only to check it
            validation = _scaled(validation, factors)
        preselections = find_preselections(*training) if options.preselect else ()
        if preselections:
            removed = preselected(preselections, sample.values)
            log.info(f"The preselection decides {np.count_nonzero(removed)} training events.")
            rest = training._replace(weights=training.weights * ~removed)
            if (_class_totals(rest, 2) > 0).all():
                training, factors = rest, _class_factors(rest, data, options, "training")
        if options.negative_weights == "PairNegWeightsGlobal":
            training = training._replace(weights=_cancelled(training))
        if binned is None:
            most = max(options.n_cuts, DENSE_BINS - 1) if options.n_cuts > 0 else None
            binned = quantile_bins(sample.values, sample.classes, most)
        training = _scaled(training, factors)
        return cls(options, training, validation, data.n_outputs, binned, preselections, held)

    def by_output(self) -> list["Problem"]:
        """Return a problem for each target, or for each class against the rest."""

        def part(events: Labelled, index: int) -> Labelled:
            truth = events.truth
            own = truth[:, index].copy() if truth.ndim > 1 else truth == index
            return events._replace(truth=own)

        if self.options.task == "Classification":
            return [self]
        return [
            replace(
                self,
                training=part(self.training, index),
                validation=self.validation and part(self.validation, index),
                n_outputs=1,
            )
            for index in range(self.n_outputs)
        ]

    @property
    def events(self) -> Events:
        return Events(self.training.values, self.binned.by_column)

    def fit(self, parts: list[list[Tree]], link: Link) -> Fit:
        """`parts` has the trees of the whole problem, or those of each of `by_output`."""
        trees, forest = self._joined(parts, link)
        ranking = rank_variables(trees, forest, self.training.values)
        return Fit(forest, self.options, ranking, held_out=self._unseen_by(forest))

    def held_out(self, parts: list[list[Tree]], link: Link) -> HeldOut | None:
        """Return only that field of the `fit`."""
        return self._unseen_by(self._joined(parts, link)[1])

    def _joined(self, parts: list[list[Tree]], link: Link) -> tuple[list[Tree], Forest]:
        trees, n_inputs = parts[0], self.training.values.shape[1]
        if len(parts) > 1:
            trees = side_by_side(parts, averaged=link == "mean")
            if link == "mean":
                link = "shares" if self.options.task == "Multiclass" else "sum"
        return trees, as_forest(trees, n_inputs, link, self.n_outputs, self.preselections)

    def _unseen_by(self, forest: Forest) -> HeldOut | None:
        """Events that chose how each tree was pruned are no longer unseen."""
        if self.held is None or self.options.pruning_hold_out:
            return None
        return HeldOut(self.held, forest)

    @contextmanager
    def grower(
        self, bag_fraction: float | None, weight_counts: bool, threads: int | None = None
    ) -> Iterator[Grower]:
        """If `weight_counts`, MinNodeSize bounds a leaf's share of weight as well as of events."""
        options, (values, is_signal, weights) = self.options, self.training
        assert options.max_depth is not None
        assert options.min_node_size is not None
        shape = Shape(
            min(options.max_depth, MAX_DEPTH),
            options.min_node_size / 100,
            options.min_node_size / 100 * weight_counts,
            options.n_candidates if options.randomised else None,
            options.poisson_candidates and options.randomised,
            _FAVOURED_SHARE * options.n_cuts if options.n_cuts > 0 else math.inf,
            bag_fraction,
        )
        if options.fisher_cuts:
            settings = options.fisher_correlation, options.fisher_exclusive
            yield FisherGrower(self.binned, weights != 0, shape, values, is_signal, *settings)
            return
        with assemble(
            min(threads or thread_count(), 1 + values.size // _VALUES_PER_THREAD)
        ) as team:
            yield Grower(self.binned, weights != 0, shape, team)


def _labelled(sample: Sample, data: TrainingData) -> Labelled:
    if data.task == "Classification":
        return Labelled(sample.values, sample.classes == data.signal_class, sample.weights)
    if data.task == "Multiclass":
        return Labelled(sample.values, sample.classes, sample.weights)
    for target, column in zip(data.targets, sample.targets.T, strict=True):
        if (largest := np.abs(column).max()) > _LARGEST_TARGET:
            raise DataError(
                f"The target {target.label!r} reaches a size of {largest:g}, and trees take at "
                f"most {_LARGEST_TARGET:g}. Change its units, or fit its logarithm."
            )
    return Labelled(sample.values, sample.targets, sample.weights)


def _classes(events: Labelled) -> Array:
    """For two classes, background comes first. In regression, all events are of one class."""
    truth = events.truth
    return np.zeros(len(truth), np.uint8) if truth.ndim > 1 else truth.view(np.uint8)


def _class_totals(events: Labelled, count: int) -> Float64s:
    classes = _classes(events)
    return np.array([(events.weights * (classes == k)).sum(dtype=float) for k in range(count)])


def _class_factors(
    events: Labelled, data: TrainingData, options: TreeOptions, sample: str
) -> Float32s:
    """Return what scales the classes to their ratios, and to a mean weight of 1."""
    names, shares = ["the events"], np.ones(1)
    if data.task == "Classification":
        names = ["the background", "the signal"]
        shares = np.array([1, options.signal_to_background])
    elif data.task == "Multiclass":
        names, shares = [f"the class {name}" for name in data.class_names], np.ones(data.n_outputs)
    totals = _class_totals(events, len(names))
    for name, total in zip(names, totals, strict=True):
        if total <= 0:
            raise DataError(
                f"The weights of {name} in the {sample} sample add up to {total:g}, with the "
                "validation events set aside. Give more events, or options that need no validation."
            )
    shares = totals if options.keep_class_weights else shares
    return (np.count_nonzero(events.weights) * shares / shares.sum() / totals).astype(np.float32)


def _scaled(events: Labelled, factors: Float32s) -> Labelled:
    weights = factors[_classes(events)]
    return events._replace(weights=np.multiply(weights, events.weights, out=weights))


def _cancelled(events: Labelled) -> Float32s:
    """In regression, neighbours must be alike in their targets too."""
    values, truth, weights = events
    places = np.hstack([values, truth]) if truth.ndim > 1 else values
    return cancel_negative_weights(places, _classes(events), weights)
