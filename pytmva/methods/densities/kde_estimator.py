"""`pytmva.KDE`."""

import math
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from pytmva._arrays import Float32s, Float64s
from pytmva.errors import DataError, OptionError
from pytmva.methods.densities.estimator import DensityEstimator, held_out_likelihood
from pytmva.methods.densities.kernels import (
    Domain,
    adapted,
    fixed_density,
    markers,
    part_of,
    plug_in_factor,
)
from pytmva.methods.densities.search import best_factors
from pytmva.methods.scoring import scores
from pytmva.predictors.kernel_density import LEAST_TOLERANCE, KernelDensity, widest_kernels

Ranges = Mapping[int, tuple[float | None, float | None]]

_RULES = ("cross-validation", "plug-in")
_DRAWN_FOR_PROJECTION = 200_000


class KDE(DensityEstimator[KernelDensity]):
    """A kernel density estimate, with a product of Gaussians on each event.

    `bandwidth` is "cross-validation", "plug-in", or numbers in the variables' units. Without
    `per_variable`, cross-validation keeps the bandwidths in proportion to the variables' spreads.
    `adaptive` widens kernels in sparse regions, and is on unless the bandwidth is a number.
    `limits` and `periodic` give ranges by the variable's index, as in `{0: (20, None)}`.
    `tolerance` is the most relative error of a density.
    """

    def __init__(
        self,
        bandwidth: str | ArrayLike = "cross-validation",
        *,
        per_variable: bool = True,
        adaptive: bool | None = None,
        limits: Ranges | None = None,
        periodic: Ranges | None = None,
        tolerance: float = 1e-3,
        seed: int = 1,
    ) -> None:
        is_rule = isinstance(bandwidth, str) and bandwidth in _RULES
        numbers = np.asarray(bandwidth)
        if not (
            is_rule or (numbers.dtype.kind in "iuf" and ((numbers > 0) & (numbers < np.inf)).all())
        ):
            raise OptionError(
                f"The bandwidth is {' or '.join(map(repr, _RULES))} or positive numbers, "
                f"not {bandwidth!r}."
            )
        if not LEAST_TOLERANCE <= tolerance < 1:
            raise OptionError(
                f"The tolerance is from {LEAST_TOLERANCE} to below 1, not {tolerance}."
            )
        self.bandwidth, self.per_variable = bandwidth, per_variable
        self.adaptive = is_rule if adaptive is None else adaptive
        self.limits, self.periodic = dict(limits or {}), dict(periodic or {})
        self.tolerance, self.seed = tolerance, seed

    @property
    def bandwidths(self) -> Float64s:
        """The fitted width of a typical kernel in each variable."""
        return self._density.bandwidths * self._units

    def _measure(self, table: Float64s, weights: Float32s) -> None:
        super()._measure(table, weights)
        count = table.shape[1]
        limits = np.repeat([[-np.inf], [np.inf]], count, axis=1)
        for index, ends in [*self.limits.items(), *self.periodic.items()]:
            if index not in range(count) or (index in self.limits and index in self.periodic):
                raise OptionError(
                    f"A range is given for {index!r}, which has two, or is not the index of one of "
                    f"the {count} variables."
                )
            limits[:, index] = _range(index, ends, finite=index in self.periodic)
        # Rounded as the events are, so that one on a limit stays inside.
        limits = ((limits - self._origin) / self._units).astype(np.float32).astype(np.float64)
        self._domain = Domain(limits, np.isin(np.arange(count), list(self.periodic)))

    def _standardised(self, table: Float64s, must_fit: bool = False) -> Float32s:
        points, (limits, periodic) = super()._standardised(table), self._domain
        low, high = limits[:, periodic]
        points[:, periodic] = low + (points[:, periodic] - low) % (high - low)
        if must_fit and (outside := (points < limits[0]) | (points > limits[1])).any():
            index = outside.any(axis=0).argmax()
            raise DataError(
                f"{outside[:, index].sum()} events lie outside the limits of variable {index}."
            )
        return points

    def _fit(self, points: Float32s, weights: Float32s) -> KernelDensity:
        return self._build(points, weights, self._choose(points, weights))

    def _fit_pair(
        self, points: Float32s, weights: Float32s, part: Float32s, part_weights: Float32s
    ) -> tuple[KernelDensity, KernelDensity]:
        """An event has the same kernel in both, so the ratio is the tagged share nearby."""
        bandwidths = self._choose(part, part_weights)
        whole = fixed_density(points, weights, bandwidths, self._domain, self.tolerance)
        some = fixed_density(part, part_weights, bandwidths, self._domain, self.tolerance)
        return (adapted(whole), adapted(some, whole)) if self.adaptive else (whole, some)

    def _build(self, points: Float32s, weights: Float32s, bandwidths: Float64s) -> KernelDensity:
        density = fixed_density(points, weights, bandwidths, self._domain, self.tolerance)
        return adapted(density) if self.adaptive else density

    def _choose(self, points: Float32s, weights: Float32s) -> Float64s:
        count = points.shape[1]
        if not isinstance(self.bandwidth, str):
            return self._given(count)
        self._require_spread()
        ordinary = ~markers(points).any(axis=1)  # at a marker, the narrowest kernel always wins
        if ordinary.mean() > 0.1 and weights[ordinary].sum() > 0:
            points, weights = points[ordinary], weights[ordinary]

        def merit(factors: Float64s) -> float:
            def fit(points: Float32s, weights: Float32s) -> KernelDensity:
                return self._build(points, weights, factors * plug_in_factor(weights, count))

            return held_out_likelihood(points, weights, self.seed, fit)

        factors = np.ones(count)
        if self.bandwidth == "cross-validation":
            factors = best_factors(merit, count, self.per_variable, 1e-3 + 2 / len(points))
        return factors * plug_in_factor(weights, count)

    def _given(self, count: int) -> Float64s:
        if np.shape(self.bandwidth) not in ((), (1,), (count,)):
            raise OptionError(
                f"There are {np.size(self.bandwidth)} bandwidths for {count} variables."
            )
        bandwidths, widest = np.asarray(self.bandwidth) / self._units, widest_kernels(*self._domain)
        for index in np.flatnonzero(bandwidths > widest * (1 + 1e-6)):
            raise OptionError(
                f"The range of variable {index} allows a bandwidth of at most "
                f"{widest[index] * self._units[index]:g}."
            )
        return bandwidths

    def _draw(self, count: int, random: np.random.Generator) -> Float64s:
        """Draw from the kernels of positive weight, and reject as many as the others cancel."""
        density = self._density
        positive = part_of(density, density.weights > 0)
        share = density.weights.sum(dtype=np.float64) / positive.weights.sum(dtype=np.float64)
        drawn = np.empty((0, density.n_inputs))
        while len(drawn) < count:
            more = _draw_kernels(positive, count, random)
            if len(positive.points) < len(density.points):
                rounded = more.astype(np.float32)
                chances = share * np.exp(scores(density, rounded) - scores(positive, rounded))
                more = more[random.random(count) < chances]
            drawn = np.concatenate([drawn, more])
        return drawn[:count]

    def projection(self, direction: int | ArrayLike) -> "KDE":
        result = super().projection(direction)
        result._domain = Domain(result._density.limits, result._density.periodic)
        return result

    def _project(self, ray: Float64s) -> KernelDensity:
        density, used = self._density, np.flatnonzero(ray)
        domain = Domain(np.array([[-np.inf], [np.inf]]), np.zeros(1, bool))
        width = np.array([math.hypot(*(ray * density.bandwidths))])
        if len(used) == 1:
            limits = np.sort(density.limits[:, used] * ray[used], axis=0)
            domain = Domain(limits, density.periodic[used])
        elif np.isfinite(density.limits[:, used]).any():  # a folded kernel has no closed form
            drawn = self._draw(_DRAWN_FOR_PROJECTION, np.random.default_rng(self.seed)) @ ray
            ones = np.ones(len(drawn), np.float32)
            return fixed_density(
                drawn[:, None].astype(np.float32), ones, width / 3, domain, self.tolerance
            )
        return msgspec.structs.replace(
            density,
            n_inputs=1,
            points=(density.points @ ray[:, None]).astype(np.float32),
            bandwidths=width,
            **domain._asdict(),
        )


def _range(index: int, ends: Any, finite: bool) -> tuple[float, float]:
    try:
        low, high = ends
        low, high = (
            float(-math.inf if low is None else low),
            float(math.inf if high is None else high),
        )
    except (TypeError, ValueError):
        low = high = math.nan
    if not low < high or (finite and math.isinf(high - low)):
        kind = "finite numbers" if finite else "numbers or None"
        raise OptionError(f"The range of variable {index} is {ends!r}, not two rising {kind}.")
    return low, high


def _draw_kernels(density: KernelDensity, count: int, random: np.random.Generator) -> Float64s:
    weights = density.weights.astype(np.float64)
    rows = random.choice(len(weights), count, p=weights / weights.sum())
    widths = density.factors[rows, None] * density.bandwidths
    drawn = density.points[rows] + random.normal(scale=widths)
    for x, (low, high), periodic in zip(drawn.T, density.limits.T, density.periodic, strict=True):
        if periodic:
            x[:] = low + (x - low) % (high - low)
        while (outside := (x < low) | (x > high)).any():
            x[outside] = 2 * x[outside].clip(low, high) - x[outside]
    return drawn
