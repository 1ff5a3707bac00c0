"""s / (s + b), or each class's share, from a kernel density estimate of each class."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from pytmva._arrays import Bools, Float64s
from pytmva.data.sample import TrainingData
from pytmva.errors import OptionError, warn
from pytmva.methods.base import Fit, Method
from pytmva.methods.densities.kernels import (
    Domain,
    adapted,
    fixed_density,
    part_of,
    plug_in_factor,
    spreads,
)
from pytmva.methods.densities.merging import MERGED_FROM, merged
from pytmva.methods.densities.search import best_factors
from pytmva.methods.densities.trials import Events, LocalOptions, Trials
from pytmva.options import given_or, option, tidy
from pytmva.predictors.density_ratio import DensityRatio
from pytmva.predictors.kernel_density import LEAST_TOLERANCE, widest_kernels
from pytmva.transforms.requests import parse_chain

_MERGING = 0.5


@dataclass(frozen=True, kw_only=True)
class KDEOptions(LocalOptions):
    bandwidth: str = option(
        "Bandwidth",
        "CV",
        "In units of each variable's spread: one number, or a list with one for each variable. "
        "PlugIn takes the rule for a Gaussian, and CV the best on held-out events.",
    )
    sharing: Literal["PerVariable", "Common"] = option(
        "BandwidthMode", "PerVariable", "Whether CV may give the variables different bandwidths."
    )
    adaptive: bool = option("Adaptive", False, "Widen the kernels where events are sparse.")
    reflect: bool = option(
        "Reflect", False, "Reflect kernels at the ends of each variable's range. On with Periodic."
    )
    periodic: str = option(
        "Periodic",
        "",
        "The variables, such as phi1,phi2, whose range closes into a circle. With any, "
        "VarTransform is U unless given.",
    )
    tolerance: float = option(
        "Tolerance",
        1e-3,
        "The most relative error of a density.",
        at_least=LEAST_TOLERANCE,
        below=1,
    )
    merging: float | None = option(
        "MergeWithin",
        None,
        "Store a class's events in a cell, so many bandwidths wide, as one. 0, or 0.5 from 50,000 "
        "events unless Tolerance or numbers for Bandwidth are given.",
        at_least=0,
        at_most=10,
    )

    def __post_init__(self) -> None:
        self.given_bandwidths()

    @classmethod
    def from_given(cls, given: Mapping[str, Any], tmva_defaults: bool = False) -> Self:
        circles = {"transformations": "U", "reflect": True} if given.get("periodic") else {}
        exact = {"merging": 0.0} if "tolerance" in given else {}
        return super().from_given({**circles, **exact, **given}, tmva_defaults)

    def given_bandwidths(self) -> Float64s | None:
        if self.bandwidth.casefold() in ("cv", "plugin"):
            return None
        try:
            numbers = np.array(self.bandwidth.strip("[]()").split(","), object).astype(np.float64)
        except ValueError:
            numbers = np.zeros(1)
        if not ((numbers >= 1e-6) & (numbers <= 1e6)).all():
            raise OptionError(
                f"The option Bandwidth cannot be {self.bandwidth!r}: it takes CV, PlugIn, or "
                "numbers from 1e-6 to 1e6 with commas between them."
            )
        return numbers


def fit(data: TrainingData, options: KDEOptions) -> Fit:
    options = options.for_task(data.task)
    trials = Trials(data, options.seed, most_fitted=10_000)
    events, box, count = trials.events, trials.events.box, len(data.variables)
    domain, units = _domain(data, events, options), spreads(events.values, events.weights)
    dimensions = int(np.count_nonzero(units))
    units[units == 0] = 1

    def build(events: Events, bandwidths: Float64s) -> DensityRatio:
        # Where the classes have the same kernels, most of the smearing cancels in their ratio.
        both = fixed_density(
            events.values, events.weights, bandwidths * units, domain, options.tolerance
        )
        both = adapted(both) if options.adaptive else both
        return trials.ratio([part_of(both, rows) for rows in events.members.T], box)

    def plug_in(events: Events) -> float:
        return max(plug_in_factor(part.weights, dimensions) for part in events.classes)

    def merit(factors: Float64s) -> float:
        return trials.merit(lambda events: build(events, factors * plug_in(events)))

    bandwidths = options.given_bandwidths()
    if bandwidths is None:
        factors = np.ones(count)
        if options.bandwidth.casefold() == "cv":
            factors = best_factors(merit, count, options.sharing != "Common", trials.least_gain)
        bandwidths = np.array([tidy(factor * plug_in(events)) for factor in factors])
    elif len(bandwidths) not in (1, count):
        raise OptionError(f"Bandwidth has {len(bandwidths)} numbers, for {count} variables.")
    widest = widest_kernels(*domain) / units
    if options.given_bandwidths() is not None and (bandwidths > widest).any():
        warn("A Bandwidth is too wide for its variable's range, so the widest that fits is used.")
    chosen = np.minimum(bandwidths, widest)
    merges = options.given_bandwidths() is None and len(events.values) >= MERGED_FROM
    merging = given_or(options.merging, _MERGING * merges)
    return Fit(
        build(merged(events, merging * chosen * units) if merging else events, chosen),
        replace(options, bandwidth=",".join(map(str, chosen.tolist())), merging=merging),
        trials.ranking(lambda events: build(events, chosen)),
    )


def _domain(data: TrainingData, events: Events, options: KDEOptions) -> Domain:
    low, high = events.box.astype(np.float64)
    periodic = _periodic_columns(data, options) & (low < high)
    for j in np.flatnonzero(periodic):  # the ends are neighbours, one typical step apart
        margin = (high[j] - low[j]) / (len(np.unique(events.values[:, j])) - 1) / 2
        low[j], high[j] = low[j] - margin, high[j] + margin
    limited = periodic | options.reflect & (low < high)
    return Domain(np.where(limited, [low, high], [[-math.inf], [math.inf]]), periodic)


def _periodic_columns(data: TrainingData, options: KDEOptions) -> Bools:
    labels = [variable.label for variable in data.variables]
    periodic = np.zeros(len(labels), bool)
    if options.periodic:
        (request,) = parse_chain(f"N({options.periodic})")
        periodic[list(request._replace(text=f"Periodic={options.periodic}").columns(labels))] = True
    for step in parse_chain(options.transformations):
        if step.kind in "GDP" and periodic[list(step.columns(labels))].any():
            raise OptionError(
                f"The transformation '{step.text}' would break the circle of a Periodic variable. "
                f"Use U or N, or name the other variables, as in {step.kind}(pt,eta)."
            )
    return periodic


KDE = Method(KDEOptions, fit, tasks=("Classification", "Multiclass"))
