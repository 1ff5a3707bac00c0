"""How far apart signal and background lie in a variable or a score."""

import math
from collections.abc import Callable

import numpy as np

from pytmva._arrays import Array, Bools, Float32s, Float64s
from pytmva._jit import kernel
from pytmva._threads import serial_blas
from pytmva.data.subsets import some_rows
from pytmva.numerics.statistics import moments

_QUANTILES = 19  # of each class, which with its minimum makes 40 edges in all
_EVENTS_FOR_EDGES = 10_000


def separations(values: Array, is_signal: Bools, weights: Array) -> Float64s:
    """Return ½ Σ (s - b)² / (s + b) for each column: 0 for equal shapes, 1 for no overlap.

    The bins lie at quantiles of the two classes, so an outlier cannot crowd the rest into one.
    """
    return _separations(_shares(_counter(values, is_signal)(weights)))


def separations_with_errors(
    values: Array, is_signal: Bools, weights: Array
) -> tuple[Float64s, Float64s]:
    count = _counter(values, is_signal)
    weights = weights / np.abs(weights).max()  # their squares must fit a float32
    sums, squares = count(weights), count(np.square(weights))
    own = _shares(sums)
    other, both = own[::-1], own.sum(axis=0)
    slopes = (own - other) * (own + 3 * other) / (2 * np.where(both > 0, both, 1) ** 2)
    slopes -= (slopes * own).sum(axis=2, keepdims=True)
    variances = (squares * slopes**2).sum(axis=2) / sums.sum(axis=2) ** 2
    return _separations(own), np.sqrt(variances.sum(axis=0))


@serial_blas()
def significance(scores: Array, is_signal: Bools, weights: Array) -> tuple[float, float]:
    """Return the distance of the class means over their widths in quadrature, and its error."""
    classes: list[tuple[float, float, Float64s, Float64s]] = []
    for members in is_signal, ~is_signal:
        values, own = scores[members], weights[members]
        total, mean, covariance = moments(values[:, None], own)
        classes.append((mean.item(), covariance.item(), values - mean, own / np.float64(total)))
    distance, variance = classes[0][0] - classes[1][0], abs(classes[0][1] + classes[1][1])
    if variance == 0:
        return np.inf if distance else 0.0, 0.0
    spread = sum(
        np.square(shares * (sign * offsets - distance * (offsets**2 - own) / (2 * variance))).sum()
        for sign, (_, own, offsets, shares) in zip((1, -1), classes, strict=True)
    )
    return abs(distance) / math.sqrt(variance), math.sqrt(spread / variance)


def _counter(values: Array, is_signal: Bools) -> Callable[[Array], Float64s]:
    """Return the function that sums weights by class, column and bin."""
    values = np.ascontiguousarray(values, np.float32)
    edges = _edges(values, is_signal)

    def count(weights: Array) -> Float64s:
        counts = np.zeros((2, values.shape[1], edges.shape[1] + 1))
        _fill(values, is_signal, np.ascontiguousarray(weights, np.float32), edges, counts)
        return counts

    return count


def _shares(counts: Float64s) -> Float64s:
    counts = counts.clip(min=0)  # a density is not negative, whatever signed weights say
    return counts / counts.sum(axis=2, keepdims=True)


def _separations(shares: Float64s) -> Float64s:
    both = shares.sum(axis=0)
    return 0.5 * (np.square(shares[1] - shares[0]) / np.where(both > 0, both, 1)).sum(axis=1)


def _edges(values: Float32s, is_signal: Bools) -> Float32s:
    """Return ascending bin edges, one row for each column of `values`."""
    quantiles = []
    # The classes' levels interleave, so that equal shapes do not give every edge twice.
    for members, start in (is_signal, 0.25), (~is_signal, 0.75):
        ordered = np.sort(values[some_rows(members, _EVENTS_FOR_EDGES)].T)
        levels = np.append(0, np.arange(_QUANTILES) + start) / _QUANTILES
        quantiles.append(ordered[:, (levels * ordered.shape[1]).astype(int)])
    edges = np.sort(np.hstack(quantiles))
    # A value that many events share gets a bin to itself.
    np.nextafter(edges[:, 1:], np.inf, out=edges[:, 1:], where=edges[:, 1:] == edges[:, :-1])
    return np.ascontiguousarray(edges)


@kernel
def _fill(
    values: Float32s, is_signal: Bools, weights: Float32s, edges: Float32s, counts: Float64s
) -> None:
    for i in range(len(values)):
        for j in range(len(edges)):
            x = values[i, j]
            place = np.int32(0)
            for k in range(edges.shape[1]):  # counting is vectorised, and beats a binary search
                place = np.int32(place + np.int32(edges[j, k] <= x))
            counts[np.uint8(is_signal[i]), j, np.uint32(place)] += weights[i]
