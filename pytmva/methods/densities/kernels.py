"""From events to a kernel density: the plug-in bandwidths, and their adaptation."""

from typing import NamedTuple

import msgspec
import numpy as np

from pytmva._arrays import Array, Bools, Float32s, Float64s
from pytmva.methods.shuffling import scores
from pytmva.numerics.statistics import effective_count, moments
from pytmva.predictors.kernel_density import KernelDensity, widest_kernels

_NORMAL_QUARTILE_RANGE = 1.349
_PILOT_TOLERANCE = 0.1
_MOST_ADAPTATION = 5.0


class Domain(NamedTuple):
    limits: Float64s
    """Shape (2, variables), and infinite where there is none."""
    periodic: Bools


def spreads(values: Array, weights: Array) -> Float64s:
    """Return standard deviations, lowered to what the quartiles imply; 0 for a constant."""
    sizes = abs(weights)
    deviations = np.sqrt(moments(values, sizes).variance)
    low, high = np.quantile(values, [0.25, 0.75], axis=0, weights=sizes, method="inverted_cdf")
    implied = (high.astype(np.float64) - low) / _NORMAL_QUARTILE_RANGE
    return np.where(implied > 0, np.minimum(deviations, implied), deviations)


def plug_in_factor(weights: Array, dimensions: int) -> float:
    """Return the bandwidth of least squared error for a standard Gaussian."""
    return float((4 / ((dimensions + 2) * effective_count(weights))) ** (1 / (dimensions + 4)))


def fixed_density(
    values: Float32s, weights: Float32s, bandwidths: Float64s, domain: Domain, tolerance: float
) -> KernelDensity:
    bandwidths = np.minimum(bandwidths, widest_kernels(*domain))
    ones = np.ones(len(values), np.float32)
    return KernelDensity(values.shape[1], values, weights, bandwidths, ones, *domain, tolerance)


def adapted(density: KernelDensity, source: KernelDensity | None = None) -> KernelDensity:
    """Widen kernels where `source`, or else the density itself, is low; narrow them where high.

    Abramson's rule, the inverse square root of the density, serves up to two variables. In more,
    densities span so many decades that it would overshoot, so the volume follows the inverse.
    """
    source = source or density
    sizes = abs(source.weights)
    pilot = msgspec.structs.replace(source, weights=sizes, tolerance=_PILOT_TOLERANCE)
    logs = scores(pilot, source.points)
    typical = np.average(logs, weights=sizes)
    logs = logs if source is density else scores(pilot, density.points)
    powers = np.minimum(typical - logs, 100) / max(2, density.n_inputs)
    room = (widest_kernels(density.limits, density.periodic) / density.bandwidths).min()
    factors = np.exp(powers).clip(1 / _MOST_ADAPTATION, min(_MOST_ADAPTATION, room))
    return msgspec.structs.replace(density, factors=factors.astype(np.float32))


def part_of(density: KernelDensity, rows: Bools) -> KernelDensity:
    """Return the density of some of the events, whose kernels stay as they are."""
    points, weights, factors = density.points[rows], density.weights[rows], density.factors[rows]
    return msgspec.structs.replace(density, points=points, weights=weights, factors=factors)
