"""The probability density estimator with a range search: counting events in a box."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from pytmva.data.sample import Task, TrainingData
from pytmva.errors import OptionError
from pytmva.methods.base import Fit, Method
from pytmva.methods.densities.merging import MERGED_FROM, merged
from pytmva.methods.densities.search import best_factor
from pytmva.methods.densities.trials import Events, LocalOptions, Trials
from pytmva.methods.several_tasks import ALL_TASKS
from pytmva.numerics.search_tree import MAX_NEIGHBOURS
from pytmva.options import given_or, option, tidy
from pytmva.predictors.range_search import MAX_ITERATIONS, Kernel, Mode, RangeSearch, spreads_of

_USUAL_SIZES = {"Unscaled": 3.0, "MinMax": 0.5, "RMS": 4.0, "Adaptive": 3.0, "kNN": 3.0}
_MERGING = 0.07  # about half the usual Gaussian's width


@dataclass(frozen=True, kw_only=True)
class PDERSOptions(LocalOptions):
    mode: Mode = option(
        "VolumeRangeMode",
        "RMS",
        "The box's sides are DeltaFrac times 1, the range or the RMS; or they adapt until the box "
        "holds enough weight, or (kNN) enough events. With NEventsMin or NEventsMax the default "
        "is Adaptive, and Unscaled makes None the default VarTransform.",
        tmva="Adaptive",
    )
    kernel: Kernel = option(
        "KernelEstimator", "Gauss", "How an event's part falls with its distance.", tmva="Box"
    )
    size: float | None = option(
        "DeltaFrac",
        None,
        "The size of the box, or its first size if it adapts. By default, a fixed box has the "
        "best on held-out events.",
        above=0,
        below=1e30,
        tmva=3.0,
    )
    fewest: float | None = option(
        "NEventsMin",
        None,
        "The least that an adapting box holds. By default, half of NEventsMax, or the best on "
        "held-out events.",
        at_least=1,
        below=1e29,
        tmva=100.0,
    )
    most: float | None = option(
        "NEventsMax",
        None,
        "The most that an adapting box holds. By default, twice NEventsMin.",
        at_least=1,
        below=1e29,
        tmva=200.0,
    )
    iterations: int = option(
        "MaxVIterations", 150, "The most steps of adaptation.", at_least=1, at_most=MAX_ITERATIONS
    )
    initial_scale: float = option(
        "InitialScale", 0.99, "The factor of Adaptive's first step.", above=0, below=1e30
    )
    sigma: float | None = option(
        "GaussSigma",
        None,
        "The Gaussian's width, where the box's corners lie at 1.",
        above=0,
        below=1e30,
        tmva=0.1,
    )
    merging: float | None = option(
        "MergeWithin",
        None,
        "Store a class's events in a cell, this share of the first box's sides, as one. 0, or 0.07 "
        "from 50,000 events in a fixed box unless DeltaFrac or GaussSigma is given.",
        at_least=0,
        at_most=1,
    )
    without_effect = ("NormTree",)

    def __post_init__(self) -> None:
        if self.fewest and self.most and self.fewest > self.most:
            raise OptionError(f"NEventsMin={self.fewest:g} is above NEventsMax={self.most:g}.")
        if self.mode == "kNN" and (self.fewest or (self.most or 0) / 2) > MAX_NEIGHBOURS:
            raise OptionError(f"VolumeRangeMode=kNN takes NEventsMin up to {MAX_NEIGHBOURS}.")

    @classmethod
    def from_given(cls, given: Mapping[str, Any], tmva_defaults: bool = False) -> Self:
        implied = {}
        if {"fewest", "most", "iterations", "initial_scale"} & set(given):
            implied["mode"] = "Adaptive"
        if given.get("mode") == "Unscaled":
            implied["transformations"] = "None"
        return super().from_given({**implied, **given}, tmva_defaults)

    @property
    def adapts(self) -> bool:
        return self.mode in ("Adaptive", "kNN")

    def for_share(self, share: float) -> Self:
        fewest, most = (count and max(1, count * share) for count in (self.fewest, self.most))
        return replace(self, fewest=fewest, most=most)


def fit(data: TrainingData, options: PDERSOptions) -> Fit:
    options = options.for_task(data.task)
    trials = Trials(data, options.seed)
    build = partial(_build, data.task)

    def merit(factor: float) -> float:
        return trials.merit(lambda events: build(events, _completed(options, events, factor)))

    is_open = not (options.fewest or options.most) if options.adapts else options.size is None
    factor = best_factor(merit, 1 / 16, 16) if is_open else 1.0
    chosen = _completed(options, trials.events, factor)
    available = _content(trials.events, options)
    if options.adapts and chosen.fewest and chosen.fewest > available:
        raise OptionError(
            f"NEventsMin={chosen.fewest:g} is more than the {available:g} training events."
        )
    ranking = trials.ranking(lambda events: build(events, chosen))
    return Fit(build(trials.events, chosen), chosen, ranking)


def _completed(options: PDERSOptions, events: Events, factor: float) -> PDERSOptions:
    """Fill in what was not given, with `factor` times the usual box."""
    dimensions = int(np.count_nonzero(np.less(*events.box)))
    size, fewest, most = _USUAL_SIZES[options.mode], options.fewest, options.most
    if options.adapts:
        content = _content(events, options)
        usual = np.clip(round(2 * factor * content**0.5), 1, min(content / 2, MAX_NEIGHBOURS))
        fewest = fewest or max(1.0, most / 2 if most else float(usual))
        most = most or 2 * fewest
    else:
        size *= factor * (1000 / len(events.values)) ** (1 / (dimensions + 4))
    # A side's middle lies at 1 / sqrt(dimensions), and the Gaussian should have faded by then.
    sigma = options.sigma or round(0.3 / max(dimensions, 1) ** 0.5, 3)
    size = options.size or tidy(size)
    is_usual = not (options.adapts or options.size or options.sigma)
    merging = given_or(options.merging, _MERGING * (is_usual and len(events.values) >= MERGED_FROM))
    return replace(options, size=size, fewest=fewest, most=most, sigma=sigma, merging=merging)


def _content(events: Events, options: PDERSOptions) -> float:
    weight = events.weights.sum(dtype=np.float64)
    return float(len(events.values) if options.mode == "kNN" else weight)


def _build(task: Task, events: Events, options: PDERSOptions) -> RangeSearch:
    assert options.size is not None
    assert options.sigma is not None
    classifies, totals = task == "Classification", events.class_weights
    spreads = spreads_of(events.values, events.weights, events.members, options.mode)
    if options.merging:
        events = merged(events, options.merging * options.size * spreads.astype(np.float64))
    fewest = min(options.fewest or 1, _content(events, options))  # a fold has fewer events
    return RangeSearch(
        events.values.shape[1],
        events.values,
        events.weights,
        events.is_signal,
        spreads,
        options.size,
        options.mode,
        options.kernel,
        fewest,
        options.most or 1.0,
        options.iterations,
        options.initial_scale,
        options.sigma,
        float(totals[0] / totals[1]) if classifies else 1.0,
        None if classifies else events.truth,
        task == "Multiclass",
    )


PDERS = Method(PDERSOptions, fit, tasks=ALL_TASKS)
