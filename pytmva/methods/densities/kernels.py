"""From events to a kernel density: the plug-in bandwidths, and their adaptation."""

from typing import NamedTuple

import msgspec
import numpy as np

from pytmva._arrays import Array, Bools, Float32s, Float64s
from pytmva.methods.scoring import scores
from pytmva.numerics.statistics import effective_count, moments
from pytmva.predictors.kernel_density import KernelDensity, widest_kernels

_MARKER_SHARE, _LEAST_ORDINARY = 0.1, 50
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
    each = sizes[:, None] * np.where(markers(values), 1e-9, 1)  # or they would set the spread
    low, high = np.quantile(values, [0.25, 0.75], axis=0, weights=each, method="inverted_cdf")
    implied = (high.astype(np.float64) - low) / _NORMAL_QUARTILE_RANGE
    return np.where(implied > 0, np.minimum(deviations, implied), deviations)


def markers(values: Array) -> Bools:
    """Flag values such as -999, which many events share in a variable that is otherwise smooth."""
    flags = np.zeros(values.shape, bool)
    for column, own in zip(values.T, flags.T, strict=True):
        _, places, counts = np.unique(column, return_inverse=True, return_counts=True)
        if len(counts) >= _LEAST_ORDINARY:
            own[:] = counts[places] > _MARKER_SHARE * len(column)
    return flags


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
    # A marker that many events share counts as one, or all other kernels would be widened.
    _, places, counts = np.unique(source.points, axis=0, return_inverse=True, return_counts=True)
    typical = np.average(logs, weights=sizes / counts[places.ravel()])
    logs = logs if source is density else scores(pilot, density.points)
    powers = np.minimum(typical - logs, 100) / max(2, density.n_inputs)
    room = (widest_kernels(density.limits, density.periodic) / density.bandwidths).min()
    factors = np.exp(powers).clip(1 / _MOST_ADAPTATION, min(_MOST_ADAPTATION, room))
    return msgspec.structs.replace(density, factors=factors.astype(np.float32))


def part_of(density: KernelDensity, rows: Bools) -> KernelDensity:
    """Return the density of some of the events, whose kernels stay as they are."""
    points, weights, factors = density.points[rows], density.weights[rows], density.factors[rows]
    return msgspec.structs.replace(density, points=points, weights=weights, factors=factors)
