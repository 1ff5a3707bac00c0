"""The events as a tree method sees them: weighted, preselected, held out and binned."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pytmva import log
from pytmva._arrays import Bools, Float32s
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
from pytmva.methods.trees.options import TreeOptions, tidy
from pytmva.methods.trees.preselection import find_preselections, preselected
from pytmva.methods.trees.tree import Tree, as_forest, rank_variables
from pytmva.numerics.binning import Binned, quantile_bins
from pytmva.numerics.statistics import balanced_count
from pytmva.numerics.team import assemble
from pytmva.predictors.forest import Link, Preselection
from pytmva.predictors.trees import MAX_DEPTH

_VALUES_PER_THREAD = 25_000
_FAVOURED_SHARE = 0.3  # of nCuts: about as many of TMVA's equal steps lie where the events are


class Labelled(NamedTuple):
    values: Float32s
    is_signal: Bools
    weights: Float32s


@dataclass(frozen=True)
class Problem:
    options: TreeOptions
    training: Labelled
    """Events that take no part stay in place with no weight, which saves copying the others."""
    validation: Labelled | None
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
        if not (hold_out or len(data.validation) or "calibration_fraction" in options.unused()):
            hold_out = options.calibration_fraction
            hold_out = _calibration_share(data) if hold_out is None else hold_out
            options = replace(options, calibration_fraction=hold_out)
        training, validation, held = _labelled(sample, data.signal_class), None, None
        if len(data.validation):
            validation = _labelled(data.validation, data.signal_class)
        elif hold_out:
            held = held_out(sample, hold_out, options.seed)
            validation = Labelled._make(column[held] for column in training)
            training = training._replace(weights=training.weights * ~held)
            log.info(f"{np.count_nonzero(held)} training events are held out for validation.")

        factors = _class_factors(training, options, "the training sample")
        if validation is not None:
            _class_factors(validation, options, "the validation sample")  # only to check it
            validation = _scaled(validation, factors)
        preselections = find_preselections(*training) if options.preselect else ()
        if preselections:
            removed = preselected(preselections, sample.values)
            log.info(f"The preselection decides {np.count_nonzero(removed)} training events.")
            rest = training._replace(weights=training.weights * ~removed)
            if all(total > 0 for total in _class_totals(rest)):
                training, factors = rest, _class_factors(rest, options, "the training sample")
        if options.negative_weights == "PairNegWeightsGlobal":
            training = training._replace(weights=cancel_negative_weights(*training))
        if binned is None:
            most = max(options.n_cuts, DENSE_BINS - 1) if options.n_cuts > 0 else None
            binned = quantile_bins(sample.values, sample.classes, most)
        return cls(options, _scaled(training, factors), validation, binned, preselections, held)

    @property
    def events(self) -> Events:
        return Events(self.training.values, self.binned.by_column)

    def fit(self, trees: list[Tree], link: Link) -> Fit:
        values = self.training.values
        forest = as_forest(trees, values.shape[1], link, self.preselections)
        # Events that chose how each tree was pruned are no longer unseen.
        unseen = None if self.options.pruning_hold_out else self.held
        held_out = None if unseen is None else HeldOut(unseen, forest)
        return Fit(forest, self.options, rank_variables(trees, forest, values), held_out=held_out)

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


def _calibration_share(data: TrainingData) -> float:
    """A large sample does not miss a few events, whereas a twin would double the training time."""
    _, is_signal, weights = _labelled(data.training, data.signal_class)
    worth = balanced_count(is_signal, weights)
    return tidy(min(0.05, 5000 / worth)) if round(worth) >= 20_000 else 0.0


def _labelled(sample: Sample, signal_class: int) -> Labelled:
    return Labelled(sample.values, sample.classes == signal_class, sample.weights)


def _class_totals(events: Labelled) -> tuple[float, float]:
    background, signal = (
        float(events.weights.sum(where=members, dtype=np.float64))
        for members in (~events.is_signal, events.is_signal)
    )
    return background, signal


def _class_factors(events: Labelled, options: TreeOptions, name: str) -> Float32s:
    """Return what scales background and signal to their ratio, and to a mean weight of 1."""
    totals = np.array(_class_totals(events))
    for kind, total in zip(("background", "signal"), totals, strict=True):
        if total <= 0:
            raise DataError(
                f"The weights of the {kind} in {name} add up to {total:g}, with the validation "
                "events set aside. Give more events, or options that need no validation."
            )
    shares = totals if options.keep_class_weights else np.array([1, options.signal_to_background])
    return (np.count_nonzero(events.weights) * shares / shares.sum() / totals).astype(np.float32)


def _scaled(events: Labelled, factors: Float32s) -> Labelled:
    weights = np.where(events.is_signal, factors[1], factors[0])
    return events._replace(weights=np.multiply(weights, events.weights, out=weights))
