"""Verifying a density or a discriminant against events that it was not fitted to."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pytmva._arrays import Bools, Float64s
from pytmva.errors import DataError, OptionError
from pytmva.evaluation.closure import Closure, Comparison, closure
from pytmva.evaluation.given import (
    Labelled,
    event_weights,
    is_booked,
    numbers,
    on_test_sample,
    probabilities,
    whole_number,
)
from pytmva.evaluation.two_sample import TwoSample, two_sample
from pytmva.model import Model
from pytmva.numerics.statistics import effective_count

_LEAST_EVENTS = 20
_MOST_RAYS = 1000
_DRAWS_PER_EVENT = 5
_MOST_EXTRA_DRAWS = 500_000


class Verification:
    """Two tests, each run on first use. For a true model, their p-values are uniform."""

    def __init__(
        self,
        comparison: Comparison,
        is_observed: Bools,
        labels: Sequence[str] | None,
        rays: int,
        seed: int,
    ) -> None:
        width = comparison.values.shape[1]
        self._labels = [f"x{j}" for j in range(width)] if labels is None else list(labels)
        if not len(set(self._labels)) == len(self._labels) == width:
            raise OptionError(f"Give a distinct label for each of {width} variables, not {labels}.")
        if not comparison.events >= _LEAST_EVENTS:
            raise DataError(
                f"Where the two sides overlap, the events are worth {comparison.events:.1f} "
                f"unweighted ones. A verification needs {_LEAST_EVENTS}."
            )
        self._comparison, self._is_observed = comparison, is_observed
        self._rays = whole_number(rays, "rays", 0, _MOST_RAYS)
        self._seed = whole_number(seed, "seed", 0, 2**63 - 1)

    @cached_property
    def closure(self) -> Closure:
        return closure(self._comparison, self._labels, self._rays, self._seed)

    @cached_property
    def two_sample(self) -> TwoSample:
        return two_sample(self._comparison, self._is_observed, self._seed)

    def __repr__(self) -> str:
        return (
            f"Closure in {len(self.closure.projections)} projections: "
            f"p = {self.closure.p_value:.2g}, worst along {self.closure.worst.label}\n"
            f"Classifier two-sample test: p = {self.two_sample.p_value:.2g}, "
            f"ROC area {self.two_sample.roc_area:.3f}"
        )


def verify_density(
    density: Any,
    events: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    labels: Sequence[str] | None = None,
    rays: int = 20,
    seed: int = 0,
) -> Verification:
    """Compare events with a density: a `KDE`, a `GaussianMixture`, or an array of draws from any.

    Draws with weights are given as `(draws, weights)`.
    """
    observed = numbers(events, "the events", dimensions=2)
    own, drawn_weights = event_weights(weights, len(observed)), None
    if hasattr(density, "sample") and not hasattr(density, "__array__"):  # a data frame has both
        count = min(_DRAWS_PER_EVENT * len(observed), len(observed) + _MOST_EXTRA_DRAWS)
        # A stream of its own, in case the events were drawn from the density with the same seed.
        density = density.sample(count, seed=int(np.random.default_rng(seed).integers(2**62)))
    elif isinstance(density, tuple) and len(density) == 2:
        density, drawn_weights = density
    drawn = numbers(density, "the draws from the density", dimensions=2)
    if drawn.shape[1] != observed.shape[1]:
        raise DataError(
            f"The density has {drawn.shape[1]} variables, but the events have {observed.shape[1]}."
        )
    both = Labelled(
        np.concatenate([observed, drawn]),
        np.arange(len(observed) + len(drawn)) < len(observed),
        np.append(own, event_weights(drawn_weights, len(drawn))),
    )
    for name, members in zip(("events", "draws"), both.classes, strict=True):
        if not (total := both.weights[members].sum()) > 0:
            raise DataError(f"The weights of the {name} add up to {total:g}.")
    shares = both.shares
    found, expected = (shares * members * own.sum() for members in both.classes)
    comparison = Comparison(
        both.values, found, expected, both.classes, shares, shares, both.worth / 4
    )
    return Verification(comparison, both.is_signal, labels, rays, seed)


def verify_discriminant(
    discriminant: Any,
    events: ArrayLike | None = None,
    is_signal: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    *,
    equal_priors: bool = True,
    labels: Sequence[str] | None = None,
    rays: int = 20,
    seed: int = 0,
) -> Verification:
    """Check that all events, weighted by the probability of signal, look like the signal.

    `discriminant` is a booked method, a model, or the probability for each event. A booked method
    needs no events, since it has its test sample. Without `equal_priors` the probability is for
    the classes as the events mix them, as a tagging rate is.
    """
    spectators = None
    if events is not None and is_signal is not None:
        known = Labelled.checked(numbers(events, "the events", dimensions=2), is_signal, weights)
    elif is_booked(discriminant) and events is is_signal is weights is None:
        test = discriminant.trained.dataset.test
        known, spectators = on_test_sample(discriminant, test.values), test.spectators
    else:
        raise OptionError("Give a booked method alone, or give both the events and is_signal.")
    if is_booked(discriminant):
        discriminant = discriminant.trained.model
    if isinstance(discriminant, Model):
        labels = labels or _labels_of(discriminant)
        fraction = 0.5 if equal_priors else np.average(known.is_signal, weights=known.weights)
        discriminant = discriminant.probability(
            known.values, spectators=spectators, signal_fraction=fraction
        )
    d = probabilities(discriminant, "the discriminant", len(known.values))

    groups = known.classes if equal_priors else (np.ones(len(d), bool),)
    shares = known.shares if equal_priors else known.weights / known.weights.sum()
    scaled = shares * known.weights[known.is_signal].sum() / shares[known.is_signal].sum()
    variances = shares * d * (1 - d)
    comparison = Comparison(
        known.values,
        scaled * known.is_signal,
        scaled * d,
        groups,
        shares,
        variances if variances.any() else shares,
        _worth(known, shares * (known.is_signal - d)),
    )
    return Verification(comparison, known.is_signal, labels, rays, seed)


def _labels_of(model: Model) -> list[str] | None:
    labels = [variable.label for variable in model.variables]
    return labels if len(set(labels)) == len(labels) else None


def _worth(events: Labelled, residuals: Float64s) -> float:
    """An event that the discriminant is rightly sure of says next to nothing."""
    parts = [residuals[members] for members in events.classes]
    if not all(part.any() for part in parts):
        return 0.0
    return 1 / sum(1 / effective_count(part) for part in parts)
